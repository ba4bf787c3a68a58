/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <signal.h>
#include <string.h>

#include "config/quantity.h"
#include "config/values.h"

/* Without "SIG". */
static Words signal_names(void) {
        Words names = { 0 };

        for (int signal = 1; sigabbrev_np(signal); signal++)
                words_add(&names, sigabbrev_np(signal));
        return names;
}

/* RTMIN, RTMIN+N, RTMAX-N or RTMAX; 0 for anything else. */
static int realtime_signal(const char *name) {
        bool from_min = strncasecmp(name, "RTMIN", strlen("RTMIN")) == 0;
        unsigned offset = 0;

        if (!from_min && strncasecmp(name, "RTMAX", strlen("RTMAX")) != 0)
                return 0;
        const char *sign = name + strlen("RTMIN");
        sign += strspn(sign, BLANKS);
        if (*sign && (*sign != (from_min ? '+' : '-') ||
                      !count_parse(sign + 1 + strspn(sign + 1, BLANKS), 0, SIGRTMAX - SIGRTMIN, &offset)))
                return 0;
        return from_min ? SIGRTMIN + (int)offset : SIGRTMAX - (int)offset;
}

static void parse_signal(Parser *parser, char *text, void *field) {
        int *signal = field;
        Words names = signal_names();
        const char *name = text + (strncasecmp(text, "SIG", 3) == 0 ? 3 : 0);
        unsigned number;

        if (count_parse(text, 1, SIGRTMAX, &number)) {
                *signal = (int)number;
                return;
        }
        /* glibc knows SIGIO as SIGPOLL. */
        *signal = strcasecmp(name, "IO") == 0 ? SIGIO : words_find(&names, name) + 1 ?: realtime_signal(name);
        if (*signal != 0)
                return;

        if (isalpha((unsigned char)*text) && words_nearest(&names, name))
                parser_refuse(parser, "unknown signal '%s'; did you mean 'SIG%s'?", text,
                              words_nearest(&names, name));
        else
                parser_refuse(
                        parser,
                        "unknown signal '%s'; expected a name such as SIGTERM or SIGRTMIN+3, or 1 to %d",
                        text, SIGRTMAX);
}

static void clear_signal(Parser *parser, void *field) {
        (void)parser;
        *(int *)field = 0;
}

static void print_signal(Printer *printer, const void *field) {
        int signal = *(const int *)field;

        if (signal > 0 && sigabbrev_np(signal))
                printer_add(printer, "SIG%s", sigabbrev_np(signal));
        else if (signal >= SIGRTMIN)
                printer_add(printer, "SIGRTMIN+%d", signal - SIGRTMIN);
        else if (signal > 0)
                printer_add(printer, "%d", signal);
}

const ValueType value_signal = { .parse = parse_signal, .clear = clear_signal, .print = print_signal };
