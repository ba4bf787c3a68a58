/* SPDX-License-Identifier: MIT */

/* libinih splits long lines and cuts long section names without a word, joins indented lines to the key
 * above, hides empty sections, knows no quotes and reports only one bad line. So it is fed from a line
 * reader that settles all of that first, and only ever sees a tidy "key=value". */

#include "config/reader.h"

#include <ini.h>
#include <string.h>

#include "config/words.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define UTF8_NO_BREAK_SPACE "\xc2\xa0"
/* Carries a quoted ";" past libinih, which would start a comment there. No accepted line holds this byte. */
#define SEMICOLON_STAND_IN '\x01'

typedef struct Reader {
        char *rest;
        Origin origin;
        SectionList *list;
        Messages *messages;
        Section *section; /* NULL before the first header and after a bad one */
        bool saw_header;
        bool value_refused; /* on this line: its key is still passed on, so as not to be reported missing */
} Reader;

static void replace_bytes(char *text, char from, char to) {
        for (char *at = strchr(text, from); at; at = strchr(at + 1, from))
                *at = to;
}

static char *take_line(Reader *reader) {
        char *line = reader->rest;
        char *end = line + strcspn(line, "\r\n");

        reader->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        reader->origin.line++;
        *end = '\0';

        /* Files joined with cat have a BOM in the middle; text copied from a web page has odd spaces. */
        if (strncmp(line, UTF8_BOM, strlen(UTF8_BOM)) == 0)
                line += strlen(UTF8_BOM);
        for (char *at = line; *at; at++)
                if (at[0] == UTF8_NO_BREAK_SPACE[0] && at[1] == UTF8_NO_BREAK_SPACE[1])
                        at[0] = at[1] = ' ';
        return line;
}

static char *strip_comment(char *line) {
        for (char *at = line; *at; at++) {
                char *closing = strchr(QUOTES, *at) ? strchr(at + 1, *at) : NULL;

                if (closing) {
                        at = closing;
                } else if (strchr(";#", *at) &&
                           (at == line || strchr(BLANKS, at[-1]) || (at[-1] == ']' && line[0] == '['))) {
                        *at = '\0';
                        break;
                }
        }
        return text_trim(line);
}

static bool check_section_name(Reader *reader, SectionKind kind, const char *name) {
        const char *word = section_kind_names[kind];
        const char *problem = *name ? name_problem(name) : NULL;

        if (*name && !section_kind_is_named(kind))
                error_at(reader->messages, reader->origin, "[%s] takes no name", word);
        else if (!*name && section_kind_is_named(kind))
                error_at(reader->messages, reader->origin, "[%s] needs a name, as in [%s NAME]", word, word);
        else if (problem)
                error_at(reader->messages, reader->origin, "'%.60s' %s", name, problem);
        else
                return true;
        return false;
}

static Section *read_header(Reader *reader, char *line) {
        char *closing = strchr(line, ']');

        if (!closing || closing[1]) {
                error_at(reader->messages, reader->origin, "'%.60s' %s", line,
                         closing ? "has text after the ']'" : "lacks its closing ']'");
                return NULL;
        }
        *closing = '\0';
        char *word = text_fold(text_trim(line + 1));
        const char *name = text_unquote(text_cut(word, BLANKS));

        Words kinds = words_of(section_kind_names, SECTION_KIND_COUNT);
        int kind = words_find(&kinds, word);
        if (kind < 0) {
                error_at(reader->messages, reader->origin, "unknown section '%.60s'; %s", word,
                         words_hint(&kinds, word).text);
                return NULL;
        }
        if (!check_section_name(reader, kind, name))
                return NULL;

        Section *section = arena_alloc(reader->messages->arena, sizeof(*section));
        if (section) {
                *section = (Section){ .origin = reader->origin, .kind = kind };
                snprintf(section->name, sizeof(section->name), "%s", name);
                section_list_append(reader->list, section, section);
        }
        return section;
}

/* Leaves the buffer alone if the line is no setting. */
static void pass_setting(Reader *reader, char *line, char *buffer, size_t size) {
        if (!strpbrk(line, "=:") || strchr("=:+", *line)) {
                error_at(
                        reader->messages, reader->origin,
                        "'%.60s' is not 'key = value' or '[section]'; to continue a list, write 'key += more'",
                        line);
                return;
        }
        const char *value = text_trim(text_cut(line, "=:"));
        char *key = text_trim(line);
        bool appends = text_has_suffix(key, "+");
        if (appends)
                key[strlen(key) - 1] = '\0';
        key = text_trim(key);

        size_t most = min_u64(LINE_BYTES_MAX, size - 1), key_length = strlen(key) + appends + strlen("=");
        reader->value_refused = key_length + strlen(value) > most;
        if (reader->value_refused) {
                error_at(reader->messages, reader->origin,
                         "the line is too long: at most %d characters; split a list with 'key += more'",
                         LINE_BYTES_MAX);
                if (key_length > most)
                        return;
                value = "";
        }
        snprintf(buffer, size, "%s%s=%s", key, appends ? "+" : "", value);
        replace_bytes(buffer, ';', SEMICOLON_STAND_IN);
}

static char find_control_byte(const char *line) {
        for (; *line; line++)
                if (((unsigned char)*line < ' ' && *line != '\t') || *line == 0x7f)
                        break;
        return *line;
}

static char *next_line(char *buffer, int size, void *stream) {
        Reader *reader = stream;

        if (!*reader->rest)
                return NULL;
        char *line = strip_comment(text_trim(take_line(reader)));
        char control = find_control_byte(line);

        buffer[0] = '\0';
        if (*line == '[') {
                reader->section = read_header(reader, line);
                reader->saw_header = true;
        } else if (control) {
                error_at(reader->messages, reader->origin, "the line holds the control character %c",
                         control);
        } else if (*line) {
                pass_setting(reader, line, buffer, size);
        }
        return buffer;
}

static int add_setting(void *user, const char *section, const char *typed_key, const char *typed_value) {
        Reader *reader = user;
        Arena *arena = reader->messages->arena;
        Setting *setting = arena_alloc(arena, sizeof(*setting));
        char *key = arena_strdup(arena, typed_key);
        char *value = arena_strdup(arena, typed_value);

        (void)section;
        if (!setting || !key || !value)
                return true;
        replace_bytes(key, SEMICOLON_STAND_IN, ';');
        replace_bytes(key, '_', '-');
        replace_bytes(value, SEMICOLON_STAND_IN, ';');
        setting->origin = reader->origin;
        setting->failed = reader->value_refused;
        setting->appends = text_has_suffix(key, "+");
        if (setting->appends)
                key[strlen(key) - 1] = '\0';
        setting->key = text_fold(key);
        setting->value = text_unquote(value);

        if (reader->section)
                section_append(reader->section, setting, setting);
        else if (!reader->saw_header)
                error_at(reader->messages, reader->origin,
                         "'%.60s' is outside any section; put a header such as [daemon] above it", key);
        return true;
}

static bool check_encoding(const char *text, size_t size, Origin origin, Messages *messages) {
        const char *nul = memchr(text, '\0', size);

        origin.line = 1;
        if (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0)) {
                error_at(messages, origin, "the file is UTF-16; save it as UTF-8");
                return false;
        }
        if (!nul)
                return true;
        for (const char *at = text; at < nul; at++)
                origin.line += *at == '\n';
        error_at(messages, origin, "a NUL byte: the file is binary or UTF-16; save it as UTF-8 text");
        return false;
}

void read_sections(const char *text, size_t size, Origin file, SectionList *list, Messages *messages) {
        Reader reader = { .origin = file, .list = list, .messages = messages };

        if (!check_encoding(text, size, file, messages))
                return;
        reader.rest = arena_alloc(messages->arena, size + 1);
        if (!reader.rest)
                return;
        memcpy(reader.rest, text, size);

        int bad_line = ini_parse_stream(next_line, &reader, add_setting, &reader);
        if (bad_line != 0) {
                file.line = bad_line > 0 ? bad_line : 0;
                error_at(messages, file, "libinih cannot parse this");
        }
}
