/* SPDX-License-Identifier: MIT */

/* URLs. Whoever knows a webhook's can post to it, and the secret may be any part, even the host's name.
 * So no message repeats any of one, and only a fingerprint sees it printed. */

#include <stdlib.h>
#include <string.h>

#include "config/file.h"
#include "config/values.h"

#define HIDDEN_URL "https://hidden.invalid"
#define KUBERNETES_API_BYTES_MAX 511 /* the gateway adds as long a path */
#define SERVICE_CREDENTIALS "/run/credentials/reliefd.service"

static const char *url_problem(const char *text) {
        size_t scheme_length = strncasecmp(text, "http://", 7) == 0    ? 7
                               : strncasecmp(text, "https://", 8) == 0 ? 8
                                                                       : 0;

        if (scheme_length == 0 || strcspn(text + scheme_length, "/:") == 0)
                return "is not an http:// or https:// URL";
        if (strpbrk(text, BLANKS QUOTES) || text_find_control(text))
                return "must be one word, with no quotes in it";
        return NULL;
}

static bool accept_url(Parser *parser, const char *subject, const char *text, size_t most_bytes,
                       const char **ret_url) {
        const char *problem = url_problem(text);

        if (problem)
                parser_refuse(parser, "%s %s", subject, problem);
        else if (strlen(text) > most_bytes)
                parser_refuse(parser, "%s is too long: at most %zu bytes", subject, most_bytes);
        else
                *ret_url = arena_strdup(&parser->store->strings, text);
        return !parser->setting->failed;
}

static void note_url_place(Parser *parser, const char *file, unsigned line) {
        Store *store = parser->store;
        UrlPlace place = { store->config.url_places, arena_strdup(&store->strings, file), line };

        store->config.url_places = arena_copy(&store->strings, &place, sizeof(place));
}

static void parse_api_url(Parser *parser, char *text, void *field) {
        accept_url(parser, "the value", text, KUBERNETES_API_BYTES_MAX, field);
}

static void print_api_url(Printer *printer, const void *field) {
        const char *url = *(const char *const *)field;

        if (url)
                printer_add(printer, "%s", printer->shown_urls == SHOW_NO_URL ? HIDDEN_URL : url);
}

static void parse_webhook_url(Parser *parser, char *text, void *field) {
        Origin origin = parser->setting->origin;

        if (!accept_url(parser, "the value", text, VALUE_BYTES_MAX, field) || parser->is_merged)
                return;
        if (strcmp(text, HIDDEN_URL) == 0)
                parser_warn(parser,
                            "--check prints this in place of the URL; give the real one in a 'url-file'");
        else
                note_url_place(parser, origin.file, origin.line);
}

static void print_webhook_url(Printer *printer, const void *field) {
        const char *url = *(const char *const *)field;

        if (url)
                printer_add(printer, "%s", printer->shown_urls == SHOW_EVERY_URL ? url : HIDDEN_URL);
}

static void parse_url_file(Parser *parser, char *text, void *field) {
        if (strstr(text, "//") || (*text != '/' && strpbrk(text, "/:?@")))
                parser_refuse(
                        parser,
                        "expected the absolute path of a file that holds the URL, or the name of a credential");
        else if (strpbrk(text, BLANKS QUOTES) || strchr(";#", *text))
                parser_refuse(parser, "the value must be one word, with no quotes in it");
        else
                ((UrlFile *)field)->name = arena_strdup(&parser->store->strings, text);
}

static void clear_url_file(Parser *parser, void *field) {
        (void)parser;
        *(UrlFile *)field = (UrlFile){ 0 };
}

static void print_url_file(Printer *printer, const void *field) {
        const UrlFile *file = field;

        if (file->name)
                printer_add(printer, "%s", file->name);
        if (file->url && printer->shown_urls == SHOW_EVERY_URL)
                printer_add(printer, "%s", file->url);
}

/* Outside the service, as for --check and the doctor, its credentials are where systemd shows them. */
static char *path_of_url_file(const char *name, Arena *arena) {
        const char *folder = *name == '/' ? "" : getenv("CREDENTIALS_DIRECTORY") ?: SERVICE_CREDENTIALS;
        size_t size = strlen(folder) + strlen("/") + strlen(name) + 1;
        char *path = arena_alloc(arena, size);

        if (path)
                snprintf(path, size, "%s%s%s", folder, *name == '/' ? "" : "/", name);
        return path;
}

/* Not errors: the file may be checked on another host, and the host must be guarded without its alerts. */
static void warn_of_unread_file(Parser *parser, const char *name, const char *path, int error) {
        if (error == -ENOENT && *name == '/')
                parser_warn(parser, "'%s' does not exist on this host, so the webhook is not called", name);
        else if (error == -ENOENT)
                parser_warn(parser,
                            "the credential '%s' does not exist on this host, so the webhook is not called; "
                            "reliefd.service gets it from LoadCredential= when it starts",
                            name);
        else if (error != -EACCES || geteuid() == 0)
                parser_warn(parser, "cannot read '%s', so the webhook is not called: %s", path,
                            error == -ENODATA ? "it is empty" : config_file_error_text(error));
}

void url_file_read(Parser *parser, UrlFile *file) {
        char *path = path_of_url_file(file->name, parser->messages->arena), *text = NULL;
        size_t size = 0;

        parser->setting = section_find(parser->section, "url-file");
        if (!path)
                return;
        int r = config_file_read(path, parser->messages->arena, &text, &size);
        if (r < 0 || strspn(text, BLANKS "\r\n") == size) {
                warn_of_unread_file(parser, file->name, path, r < 0 ? r : -ENODATA);
                return;
        }
        note_url_place(parser, path, 0);
        while (size > 0 && strchr(BLANKS "\r\n", text[size - 1]))
                text[--size] = '\0';
        if (strlen(text) < size)
                parser_refuse(parser, "the file is binary or UTF-16; save it as UTF-8 text");
        else
                accept_url(parser, "the file's text", text + strspn(text, UTF8_BOM BLANKS "\r\n"),
                           VALUE_BYTES_MAX, &file->url);
}

const ValueType value_api_url = {
        .parse = parse_api_url,
        .clear = value_clear_text,
        .print = print_api_url,
        .keeps_urls_secret = true,
};
const ValueType value_webhook_url = {
        .parse = parse_webhook_url,
        .clear = value_clear_text,
        .print = print_webhook_url,
        .keeps_urls_secret = true,
};
const ValueType value_url_file = {
        .parse = parse_url_file,
        .clear = clear_url_file,
        .print = print_url_file,
        .keeps_urls_secret = true,
};
