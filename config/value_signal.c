/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <signal.h>
#include <string.h>

#include "config/quantity.h"
#include "config/values.h"

#define NAMED(signal)                                                                                        \
        { #signal, signal }

static const struct {
        const char *name;
        int number;
} signals[] = {
        /* clang-format off */
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),   NAMED(SIGABRT),
        NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1), NAMED(SIGSEGV),   NAMED(SIGUSR2),
        NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM), NAMED(SIGCHLD), NAMED(SIGCONT),   NAMED(SIGSTOP),
        NAMED(SIGTSTP), NAMED(SIGTTIN), NAMED(SIGTTOU), NAMED(SIGURG),  NAMED(SIGXCPU),   NAMED(SIGXFSZ),
        NAMED(SIGPROF), NAMED(SIGIO),   NAMED(SIGPWR),  NAMED(SIGSYS),  NAMED(SIGVTALRM), NAMED(SIGWINCH),
        /* clang-format on */
};

/* SIGRTMIN, SIGRTMIN+N, SIGRTMAX-N or SIGRTMAX; 0 for anything else. */
static int realtime_signal(const char *name) {
        bool from_min = strncasecmp(name, "SIGRTMIN", strlen("SIGRTMIN")) == 0;
        unsigned offset = 0;

        if (!from_min && strncasecmp(name, "SIGRTMAX", strlen("SIGRTMAX")) != 0)
                return 0;
        const char *sign = name + strlen("SIGRTMIN");
        sign += strspn(sign, BLANKS);
        if (*sign && (*sign != (from_min ? '+' : '-') ||
                      !count_parse(sign + 1 + strspn(sign + 1, BLANKS), 0, SIGRTMAX - SIGRTMIN, &offset)))
                return 0;
        return from_min ? SIGRTMIN + (int)offset : SIGRTMAX - (int)offset;
}

static void parse_signal(Parser *parser, char *text, void *field) {
        int *signal = field;
        Words names = { 0 };
        char name[CONFIG_NAME_MAX];
        unsigned number;

        if (count_parse(text, 1, SIGRTMAX, &number)) {
                *signal = (int)number;
                return;
        }
        snprintf(name, sizeof(name), "%s%s", strncasecmp(text, "SIG", 3) == 0 ? "" : "SIG", text);
        for (size_t i = 0; i < ELEMENTSOF(signals); i++)
                words_add(&names, signals[i].name);
        int index = words_find(&names, name);
        *signal = index >= 0 ? signals[index].number : realtime_signal(name);
        if (*signal != 0)
                return;

        if (isalpha((unsigned char)*text) && words_nearest(&names, name))
                parser_refuse(parser, "unknown signal '%s'; %s", text, words_hint(&names, name).text);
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

        for (size_t i = 0; i < ELEMENTSOF(signals); i++)
                if (signals[i].number == signal) {
                        printer_add(printer, "%s", signals[i].name);
                        return;
                }
        if (signal >= SIGRTMIN)
                printer_add(printer, "SIGRTMIN+%d", signal - SIGRTMIN);
        else if (signal > 0)
                printer_add(printer, "%d", signal);
}

const ValueType value_signal = { .parse = parse_signal, .clear = clear_signal, .print = print_signal };
