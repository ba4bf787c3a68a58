/* SPDX-License-Identifier: MIT */

/* inih tells settings, headers, comments and mistakes apart, and deals with white space and a BOM. It is
 * given each line as a file of its own, since it reports only a file's first mistake and would join an
 * indented line to the key above. A value is taken from the line itself: inih's buffer may be as small as
 * 200 bytes, and it knows neither quotes nor a comment that starts with "#" after a value.
 *
 * No message repeats a line that is not understood, since it may be a webhook's URL or a piece of one. */

#include "config/reader.h"

#include <ini.h>
#include <string.h>

#include "config/words.h"

#define UTF8_NO_BREAK_SPACE "\xc2\xa0"
#define LINE_START_BYTES 64 /* room for any header, and for any key with its "=" */

typedef struct Reader {
        Origin origin;
        SectionList *list;
        Messages *messages;
        Section *section; /* NULL before the first header and after a bad one */
        bool saw_header;
} Reader;

/* What inih found in a line. */
typedef struct Entry {
        bool is_found;
        char section[LINE_START_BYTES];
        char key[LINE_START_BYTES];
} Entry;

static int keep_entry(void *user, const char *section, const char *key, const char *value) {
        Entry *entry = user;

        /* Some builds of inih pass on a header with no key, and a line that lacks "=" with no value. */
        if (!value)
                return !key;
        entry->is_found = true;
        snprintf(entry->section, sizeof(entry->section), "%s", section);
        snprintf(entry->key, sizeof(entry->key), "%s", key);
        return true;
}

/* Returns whether inih accepts the line. It tells of a section only with a key, so a header gets one. */
static bool parse_line_start(const char *line, bool is_header, Entry *entry) {
        char start[LINE_START_BYTES + sizeof("\n=")];
        size_t length = 0;

        for (; *line && length < LINE_START_BYTES; line++)
                if (strspn(line, BLANKS) > 1)
                        line += strspn(line, BLANKS) - 2;
                else
                        start[length++] = *line;
        snprintf(start + length, sizeof(start) - length, "%s", is_header ? "\n=" : "");
        return ini_parse_string(start, keep_entry, entry) == 0;
}

/* Cuts the comment off what follows the separator, and returns that. */
static char *text_after(char *separator) {
        for (char *at = separator + 1; *at; at++) {
                if (strchr(";#", *at) && strchr(BLANKS, at[-1])) {
                        *at = '\0';
                        break;
                }
                if (strchr(QUOTES, *at))
                        at = strchr(at + 1, *at) ?: at;
        }
        return text_trim(separator + 1);
}

static Section *new_section(Reader *reader, char *header) {
        char *word = text_fold(text_trim(header));
        const char *name = text_cut(word, BLANKS);
        Words kinds = words_of(section_kind_names, SECTION_KIND_COUNT);
        int kind = words_find(&kinds, word);
        Section section = { .origin = reader->origin, .kind = kind };

        if (kind < 0) {
                error_at(reader->messages, reader->origin, "unknown section '%s'; %s",
                         words_shown(&kinds, word), words_hint(&kinds, word).text);
        } else if (*name && !section_kind_is_named(kind)) {
                error_at(reader->messages, reader->origin, "[%s] takes no name", word);
        } else if (!*name && section_kind_is_named(kind)) {
                error_at(reader->messages, reader->origin, "[%s] needs a name, as in [%s NAME]", word, word);
        } else if (*name && name_problem(name)) {
                error_at(reader->messages, reader->origin, "what follows '%s' %s", word, name_problem(name));
        } else {
                snprintf(section.name, sizeof(section.name), "%s", name);
                return arena_copy(reader->messages->arena, &section, sizeof(section));
        }
        return NULL;
}

static void read_header(Reader *reader, char *line) {
        char *closing = strchr(line, ']');
        Entry entry = { 0 };

        reader->saw_header = true;
        reader->section = NULL;
        if (!parse_line_start(line, true, &entry) || !closing)
                error_at(reader->messages, reader->origin,
                         "the header lacks its closing ']', or is too long");
        else if (*text_after(closing))
                error_at(reader->messages, reader->origin, "the header has text after the ']'");
        else
                reader->section = new_section(reader, entry.section);
        section_list_append(reader->list, reader->section, reader->section);
}

static bool check_value(Reader *reader, const char *value) {
        const char *control = text_find_control(value);

        if (strlen(value) > VALUE_BYTES_MAX)
                error_at(reader->messages, reader->origin,
                         "the value is too long: at most %d bytes; split a list with 'key += more'",
                         VALUE_BYTES_MAX);
        else if (control)
                error_at(reader->messages, reader->origin, "the value holds the control character %c",
                         *control);
        else if (strstr(value, UTF8_NO_BREAK_SPACE))
                error_at(reader->messages, reader->origin,
                         "the value holds a no-break space; type a plain one");
        else
                return true;
        return false;
}

static void add_setting(Reader *reader, char *key, char *value) {
        Arena *arena = reader->messages->arena;
        Setting *setting = arena_alloc(arena, sizeof(*setting));
        bool appends = text_has_suffix(key, "+");

        key[strlen(key) - appends] = '\0';
        key = arena_strdup(arena, text_fold(text_trim(key)));
        if (!setting || !key)
                return;
        /* A key with a bad value is kept, so that it is not reported as missing too. */
        *setting = (Setting){ .origin = reader->origin, .key = key, .appends = appends };
        setting->failed = !check_value(reader, value);
        setting->value = setting->failed ? "" : text_unquote(value);

        if (reader->section)
                section_append(reader->section, setting, setting);
        else if (!reader->saw_header)
                error_at(reader->messages, reader->origin,
                         "'%s' is outside any section; put a header such as [daemon] above it",
                         words_shown(&(Words){ 0 }, key));
}

static void read_line(Reader *reader, char *line) {
        Entry entry = { 0 };

        if (line[strspn(line, UTF8_BOM BLANKS "\f\v")] == '[')
                read_header(reader, line);
        else if (!parse_line_start(line, false, &entry) || (entry.is_found && strchr("+", *entry.key)))
                error_at(
                        reader->messages, reader->origin,
                        "the line is not 'key = value' or '[section]'; to continue a list, write 'key += more'");
        else if (entry.is_found)
                add_setting(reader, entry.key, text_after(strpbrk(line, "=:")));
}

void read_sections(const char *text, size_t size, Origin file, SectionList *list, Messages *messages) {
        Reader reader = { .origin = file, .list = list, .messages = messages };
        char *copy = arena_alloc(messages->arena, size + 1);

        if (!copy)
                return;
        memcpy(copy, text, size);
        for (char *line = copy, *next; line < copy + size; line = next) {
                char *end = line + strcspn(line, "\r\n");

                reader.origin.line++;
                if (!*end && end < copy + size) {
                        error_at(messages, reader.origin,
                                 "a NUL byte: the file is binary or UTF-16; save it as UTF-8 text");
                        return;
                }
                next = end + 1 + (end[0] == '\r' && end[1] == '\n');
                *end = '\0';
                read_line(&reader, line);
        }
}
