/* SPDX-License-Identifier: MIT */
#include <err.h>
#include <getopt.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sysexits.h>

#include "common/base/text.h"
#include "tools/reliefctl/client.h"
#include "tools/reliefctl/status.h"

static const char usage[] =
        "Usage: reliefctl [--json] COMMAND\n"
        "\n"
        "  status     What reliefd watches and holds, and what it cannot do (the default)\n"
        "  reload     Read the configuration again; fails if it has a mistake\n"
        "\n"
        "  --json     Print JSON\n"
        "  --version  Print the version\n"
        "  --help     Print this text\n";

int main(int argc, char *argv[]) {
        static const struct option options[] = {
                { "json", no_argument, NULL, 'j' },
                { "version", no_argument, NULL, 'V' },
                { "help", no_argument, NULL, 'h' },
                { 0 },
        };
        bool as_json = false;

        for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) >= 0;) {
                if (option == 'h' || option == 'V')
                        return fputs(option == 'h' ? usage : "reliefctl " RELIEFD_VERSION "\n", stdout) < 0;
                if (option == '?')
                        errx(EX_USAGE, "Try \"reliefctl --help\".");
                as_json = true;
        }
        const char *command = optind < argc ? argv[optind] : "status";
        bool is_status = strcmp(command, "status") == 0;
        if (!is_status && strcmp(command, "reload") != 0)
                errx(EX_USAGE, "There is no command \"%s\". Try \"reliefctl --help\".", ESCAPED(command));
        if (optind + 1 < argc)
                errx(EX_USAGE, "%s takes no argument.", command);

        signal(SIGPIPE, SIG_IGN);
        json_t *reply = client_ask(command);
        if (!reply)
                return EXIT_FAILURE;
        if (as_json) {
                json_dumpf(reply, stdout, JSON_INDENT(2));
                putchar('\n');
        } else if (is_status) {
                status_print(reply);
        }
        json_decref(reply);
        return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
