/* SPDX-License-Identifier: MIT */
#include <getopt.h>
#include <signal.h>
#include <sysexits.h>

#include "common/base/log.h"
#include "common/protocol/control.h"
#include "daemon/manager.h"
#include "daemon/realtime.h"
#include "daemon/reload.h"
#include "daemon/startup.h"
#include "systemd/journal.h"

static const char usage[] = "Usage: reliefd [OPTION...]\n"
                            "Keeps the work that matters responsive when memory, disk or CPU runs short.\n"
                            "\n"
                            "  --config FILE  Read FILE, and the roles/ and conf.d/ beside it\n"
                            "                 (default: " DEFAULT_CONFIG_PATH ")\n"
                            "  --dry-run      Force mode = observe: record, and change nothing\n"
                            "  --check        Print the merged configuration, or every mistake in it\n"
                            "  --undo         Undo whatever a daemon that has died left in force\n"
                            "  --no-commands  With --undo: leave the undo commands for a later run\n"
                            "  --version      Print the version\n"
                            "  --help         Print this text\n";

static int check(const ConfigSource *source) {
        Config *config = config_load(source, stderr);

        if (!config)
                return EXIT_FAILURE;
        config_print(config, stdout);
        config_free(config);
        return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int undo(UndoScope scope) {
        Cgroupfs fs;
        Ledger ledger;

        /* Without cgroup v2 or PSI, no daemon ever started. */
        if (cgroupfs_open(&fs) < 0 || access("/proc/pressure", F_OK) < 0)
                return EXIT_SUCCESS;
        /* systemd sets this for ExecStopPost=. */
        bool has_run = getenv("SERVICE_RESULT") || access(RUNTIME_DIR, F_OK) == 0;
        int r = startup_open_ledger(&ledger, true);
        if (r == -EBUSY)
                log_message(LOG_ERR, 0, "reliefd is running. Stopping it undoes everything.");
        if (r < 0)
                return EXIT_FAILURE;
        unsigned n_left = startup_undo(&fs, &ledger, scope, has_run);
        ledger_close(&ledger);
        return n_left > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* The loop takes these. The other processes ignore them, and leave when the daemon does. */
static void block_signals(void) {
        sigset_t signals;

        sigemptyset(&signals);
        sigaddset(&signals, SIGTERM);
        sigaddset(&signals, SIGINT);
        sigaddset(&signals, SIGHUP);
        sigprocmask(SIG_BLOCK, &signals, NULL);
        signal(SIGPIPE, SIG_IGN);
}

/* A dry run beside the service has a ledger in memory, which stays empty. */
static int take_ledger(Ledger *ledger, const Cgroupfs *fs, bool is_dry_run) {
        int r = startup_open_ledger(ledger, !is_dry_run);

        if (r == -EBUSY && is_dry_run)
                return ledger_open_in_memory(ledger);
        if (r == -EBUSY)
                log_message(LOG_ERR, 0, "Another reliefd is running. Only --dry-run can run beside it.");
        if (r == 0)
                startup_undo(fs, ledger, UNDO_EVERYTHING, false);
        return r;
}

static int serve(const ConfigSource *source) {
        static Cgroupfs fs;
        static Ledger ledger;
        static ManagerOptions options = { .fs = &fs, .ledger = &ledger };
        _cleanup_free_ char *messages = NULL;

        realtime_prepare();
        block_signals();
        /* Before the configuration is read: the undo must not depend on it. */
        int kernel = startup_check_kernel(&fs), r = kernel ?: take_ledger(&ledger, &fs, source->dry_run) ?: children_start(&options.children, &fs, &ledger);

        options.source = *source;
        options.config = load_with_messages(source, &messages);
        log_each_line(options.config ? LOG_WARNING : LOG_ERR, messages);
        if (!options.config)
                return EX_CONFIG;
        if (kernel < 0)
                return EX_UNAVAILABLE;
        return r < 0 || manager_run(&options) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char *argv[]) {
        static const struct option options[] = {
                { "config", required_argument, NULL, 'c' }, { "dry-run", no_argument, NULL, 'n' },
                { "check", no_argument, NULL, 'k' },        { "undo", no_argument, NULL, 'u' },
                { "no-commands", no_argument, NULL, 'C' },  { "version", no_argument, NULL, 'V' },
                { "help", no_argument, NULL, 'h' },         { 0 },
        };
        ConfigSource source = { .path = DEFAULT_CONFIG_PATH, .may_be_absent = true };
        bool checks = false, undoes = false, skips_commands = false;

        for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) >= 0;) {
                if (option == 'h' || option == 'V')
                        return fputs(option == 'h' ? usage : "reliefd " RELIEFD_VERSION "\n", stdout) < 0;
                if (option == '?') {
                        fputs("Try \"reliefd --help\".\n", stderr);
                        return EX_USAGE;
                }
                if (option == 'c') {
                        source.path = optarg;
                        source.may_be_absent = false;
                }
                source.dry_run |= option == 'n';
                checks |= option == 'k';
                undoes |= option == 'u';
                skips_commands |= option == 'C';
        }
        if (optind < argc || (undoes && (checks || source.dry_run))) {
                fputs(optind < argc ? "reliefd takes only options; a file is given with --config FILE.\n"
                                    : "--undo cannot be combined with --check or --dry-run.\n",
                      stderr);
                return EX_USAGE;
        }
        if (skips_commands && !undoes) {
                fputs("--no-commands goes only with --undo.\n", stderr);
                return EX_USAGE;
        }

        if (checks)
                return check(&source);
        realtime_raise_own_priority();
        log_defer();
        int status = undoes ? undo(skips_commands ? UNDO_ALL_BUT_COMMANDS : UNDO_EVERYTHING) : serve(&source);
        journal_send_deferred_lines(status);
        return status;
}
