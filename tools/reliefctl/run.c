/* SPDX-License-Identifier: MIT */

/* Moves into a scope of its own in batch.slice, and becomes the command. That keeps the terminal, the
 * environment and the exit status. */

#include <err.h>
#include <inttypes.h>
#include <string.h>
#include <systemd/sd-bus.h>

#include "common/base/clock.h"
#include "common/base/process.h"
#include "common/model/membership.h"
#include "tools/reliefctl/commands.h"
#include "tools/reliefctl/config_in_force.h"
#include "tools/reliefctl/output.h"

#define SYSTEMD "org.freedesktop.systemd1"
#define MOVE_TIMEOUT_USEC MINUTES(1)
#define MOVE_POLL_USEC MSEC(10)

/* As env and nice have them. */
enum {
        EXIT_NOT_STARTED = 125,
        EXIT_CANNOT_EXECUTE,
        EXIT_NOT_FOUND,
};

static void start_scope(const char *name, const char *program) {
        _cleanup_(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
        _cleanup_(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
        bool is_root = geteuid() == 0;
        int r = is_root ? sd_bus_open_system(&bus) : sd_bus_open_user(&bus);

        if (r < 0)
                errx(EXIT_NOT_STARTED, "Cannot reach %s: %s.%s", is_root ? "systemd" : "your own systemd",
                     strerror(-r), is_root ? "" : " Log in as this user directly, and not through su.");
        r = sd_bus_call_method(bus, SYSTEMD, "/org/freedesktop/systemd1", SYSTEMD ".Manager",
                               "StartTransientUnit", &error, NULL, "ssa(sv)a(sa(sv))", name, "fail", 4,
                               "Description", "s", FORMAT("Batch work: %.100s", ESCAPED(program)), "Slice",
                               "s", "batch.slice", "CollectMode", "s", "inactive-or-failed", "PIDs", "au", 1,
                               (uint32_t)getpid(), 0);
        if (r < 0)
                errx(EXIT_NOT_STARTED, "systemd did not make a scope for it: %s",
                     error.message ?: strerror(-r));
}

static void await_move(const char *name, char ret_path[CGROUP_PATH_MAX]) {
        uint64_t deadline_usec = clock_now_usec() + MOVE_TIMEOUT_USEC;

        while (process_read_cgroup(getpid(), ret_path) < 0 || strcmp(short_name(ret_path), name) != 0) {
                if (clock_now_usec() > deadline_usec)
                        errx(EXIT_NOT_STARTED, "systemd did not move it into %s. See \"journalctl -e\".",
                             name);
                usleep(MOVE_POLL_USEC);
        }
}

static void warn_unless_batch(const char *path) {
        _cleanup_(config_release) Config *config = config_in_force();

        if (config && !(membership_of(config, path, NULL, 0).groups & BIT(GROUP_BATCH)))
                warnx("The configuration does not count this as batch work. Add %s to [group batch].",
                      geteuid() == 0 ? "batch.slice/*" : "user.slice/**/relief-run-*.scope");
}

int command_run_as_batch(const Options *options) {
        char *const *argv = options->words;
        char name[96], path[CGROUP_PATH_MAX];
        char program[33];

        /* The journal and the reports then show what it is. */
        snprintf(program, sizeof(program), "%s", short_name(argv[0]));
        for (char *c = program; *c; c++)
                if (!strchr(PLAIN_NAME_CHARACTERS, *c))
                        *c = '_';
        snprintf(name, sizeof(name), "relief-run-%s-%d-%04" PRIx64 ".scope", program, getpid(),
                 clock_now_usec() & 0xffff);
        start_scope(name, argv[0]);
        await_move(name, path);
        warn_unless_batch(path);
        execvp(argv[0], argv);
        err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE, "%s", ESCAPED(argv[0]));
}
