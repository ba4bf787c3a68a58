/* SPDX-License-Identifier: MIT */
#include "config/messages.h"

#include <stdarg.h>
#include <string.h>

static bool comes_before(Origin a, Origin b) {
        return a.rank != b.rank ? a.rank < b.rank : a.line < b.line;
}

/* The start says where the mistake is, and the end what is wrong. */
static void cut_middle(char *text) {
        const size_t n_kept = MESSAGE_BYTES_MAX / 2 - strlen("..."), length = strlen(text);

        if (length >= MESSAGE_BYTES_MAX)
                memmove(stpcpy(text + n_kept, "..."), text + length - n_kept, n_kept + 1);
}

__attribute__((format(printf, 4, 0))) static void add(Messages *messages, Origin origin, bool is_warning,
                                                      const char *format, va_list arguments) {
        unsigned *count = is_warning ? &messages->n_warnings : &messages->n_errors;
        char text[UNCUT_MESSAGE_BYTES_MAX];

        if (++*count > MESSAGES_MAX)
                return;
        vsnprintf(text, sizeof(text), format, arguments);
        cut_middle(text);
        Message message = { origin, arena_strdup(messages->arena, text), is_warning };
        if (!message.text)
                return;

        unsigned i = messages->n_sorted++;
        for (; i > 0 && comes_before(origin, messages->sorted[i - 1].origin); i--)
                messages->sorted[i] = messages->sorted[i - 1];
        messages->sorted[i] = message;
}

void error_at(Messages *messages, Origin origin, const char *format, ...) {
        va_list arguments;

        va_start(arguments, format);
        add(messages, origin, false, format, arguments);
        va_end(arguments);
}

void warning_at(Messages *messages, Origin origin, const char *format, ...) {
        va_list arguments;

        va_start(arguments, format);
        add(messages, origin, true, format, arguments);
        va_end(arguments);
}

/* A file's name keeps its UTF-8, so that an editor can open it. In a value, escapes show the character
 * that only looks like a dash or a quote. */
static void print_escaped(const char *text, bool keep_utf8, FILE *out) {
        unsigned char previous = 0;

        for (const unsigned char *at = (const unsigned char *)text; *at; previous = *at++) {
                bool is_c1_control = *at < 0xa0 && (previous == 0xc2 || previous < 0x80);

                if (*at < ' ' || *at == 0x7f || (*at >= 0x80 && (!keep_utf8 || is_c1_control)))
                        fprintf(out, "\\x%02x", *at);
                else
                        fputc(*at, out);
        }
}

static void print_message(const Message *message, FILE *out) {
        print_escaped(message->origin.file, true, out);
        fprintf(out, ":%u: %s", message->origin.line, message->is_warning ? "warning: " : "");
        print_escaped(message->text, false, out);
        fputc('\n', out);
}

void messages_print(const Messages *messages, FILE *out) {
        for (unsigned i = 0; i < messages->n_sorted; i++)
                print_message(&messages->sorted[i], out);

        unsigned n_left_out = messages->n_errors + messages->n_warnings - messages->n_sorted;
        if (n_left_out > 0 && messages->n_sorted > 0) {
                char text[64];

                snprintf(text, sizeof(text), "%u more messages are not shown", n_left_out);
                Origin last = messages->sorted[messages->n_sorted - 1].origin;
                print_message(&(Message){ last, text, messages->n_errors == 0 }, out);
        }
}
