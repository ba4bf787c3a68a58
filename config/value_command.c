/* SPDX-License-Identifier: MIT */

/* A command is split at white space. Quotes group, and nothing else is special: there is no shell. */

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "config/values.h"

#define QUOTED_BYTES_MAX (3 * COMMAND_BYTES_MAX)

/* Appends the next word and its NUL. Returns the text after it, or NULL if a quote is left open. */
static const char *take_word(const char *text, char *words, size_t *size) {
        char quote = '\0';

        for (; *text && (quote || !strchr(BLANKS, *text)); text++) {
                if (*text == quote)
                        quote = '\0';
                else if (!quote && strchr(QUOTES, *text))
                        quote = *text;
                else
                        words[(*size)++] = *text;
        }
        words[(*size)++] = '\0';
        return quote ? NULL : text + strspn(text, BLANKS);
}

/* Needs at most three bytes for each of the word's, and two for an empty one. */
static char *append_quoted(char *end, const char *word) {
        if (*word && !strpbrk(word, BLANKS QUOTES) && !strchr(";#", *word))
                return stpcpy(end, word);

        /* With no escapes, a word that holds both kinds of quote is written in pieces. */
        do {
                const char *quote = strcspn(word, "\"") >= strcspn(word, "'") ? "\"" : "'";
                size_t length = strcspn(word, quote);

                *end++ = *quote;
                end = mempcpy(end, word, length);
                *end++ = *quote;
                word += length;
        } while (*word);
        return end;
}

/* The command as a value that loads to the same words. */
static const char *quote_command(Command command, char text[QUOTED_BYTES_MAX]) {
        const char *word = command.words;
        char *end = text;

        /* Quotes around a whole value are dropped, so a lone program keeps its slash outside them. */
        if (strlen(word) + 1 == command.size && word[1])
                *end++ = *word++;
        for (; word < command.words + command.size; word += strlen(word) + 1) {
                end = append_quoted(end, word);
                *end++ = ' ';
        }
        end[-1] = '\0';
        return text;
}

static void parse_command(Parser *parser, char *text, void *field) {
        char words[COMMAND_BYTES_MAX] = "", quoted[QUOTED_BYTES_MAX];
        size_t size = 0;

        for (const char *rest = text; *rest;) {
                rest = take_word(rest, words, &size);
                if (!rest) {
                        parser_refuse(parser, "a quote is not closed");
                        return;
                }
        }
        if (words[0] != '/' || strstr(words, "://")) {
                parser_refuse(parser,
                              "the program is not an absolute path; there is no shell to search for it");
                return;
        }
        /* Records hold the printed form, so that has to load too. */
        if (strlen(quote_command((Command){ words, size }, quoted)) > parser->key->most) {
                parser_refuse(parser, "it is too long: at most %u bytes, with its quotes; put it in a script",
                              parser->key->most);
                return;
        }
        /* Not an error: the file may be checked on another host, or as another user. */
        if (access(words, F_OK) < 0 && errno == ENOENT)
                parser_warn(parser, "'%s' does not exist on this host", words);
        *(Command *)field = (Command){ arena_copy(&parser->store->strings, words, size), size };
}

static void clear_command(Parser *parser, void *field) {
        (void)parser;
        *(Command *)field = (Command){ 0 };
}

static void print_command(Printer *printer, const void *field) {
        const Command *command = field;
        char text[QUOTED_BYTES_MAX];

        if (command->size > 0)
                printer_add(printer, "%s", quote_command(*command, text));
}

const ValueType value_command = {
        .parse = parse_command,
        .clear = clear_command,
        .print = print_command,
        .keeps_urls_secret = true,
};
