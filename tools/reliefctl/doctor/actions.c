/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/doctor/actions.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "actions/command.h"
#include "actions/executor.h"
#include "common/base/clock.h"
#include "common/base/controllers.h"
#include "common/base/file.h"
#include "sense/diskstats.h"

#define TIMEOUT_USEC SEC(10)
#define STILLNESS_USEC MSEC(100)

#define CONTROLLER_FIX                                                                                       \
        "Boot with systemd.unified_cgroup_hierarchy=1, or in a container have the controller delegated."
#define RIGHTS_FIX "Run on Linux 5.19 or later, with CAP_KILL and a writable cgroup file system."

typedef struct Trial {
        json_t *checks;
        Scratch *scratch;
        Cgroup cgroup;
        Frame frame;
        Decisions decisions;
        Result results[RESULTS_MAX];
        uint32_t last_token;
        Ledger ledger;
        Executor executor;
} Trial;

/* Gives the executor a moment, and returns the result of the latest token; STARTED until there is one. */
static Result turn(Trial *trial) {
        ActionContext *context = &trial->executor.context;
        struct pollfd fds[] = { { .fd = context->writer.event_fd, .events = POLLIN },
                                { .fd = context->reclaimer.event_fd, .events = POLLIN } };
        Result *results = trial->results, latest = { .outcome = OUTCOME_STARTED };

        executor_apply(&trial->executor, &trial->frame, &trial->decisions);
        trial->decisions.n_orders = 0;
        poll(fds, ELEMENTSOF(fds), 10);
        worker_collect(&context->writer);
        worker_collect(&context->reclaimer);
        for (unsigned i = 0, count = executor_take_results(&trial->executor, results); i < count; i++)
                if (results[i].token == trial->last_token)
                        latest = results[i];
        return latest;
}

static Result await_result(Trial *trial) {
        for (uint64_t deadline_usec = clock_now_usec() + TIMEOUT_USEC; clock_now_usec() < deadline_usec;) {
                Result result = turn(trial);

                if (result.outcome != OUTCOME_STARTED)
                        return result;
        }
        return result_of(-ETIMEDOUT);
}

static Result require(Result result, bool condition, const char *complaint) {
        return result.outcome != OUTCOME_DONE || condition
                       ? result
                       : result_with_detail(OUTCOME_FAILED, "%s", complaint);
}

static const char *complaint_in(const Result *result) {
        if (result->detail[0])
                return result->detail;
        if (result->outcome == OUTCOME_GONE)
                return "the kernel does not know the target";
        return result->error ? strerror(abs(result->error)) : reason_clauses[outcome_reason(result->outcome)];
}

static void conclude(Trial *trial, const char *check, Result result, const char *success, const char *fix) {
        if (result.outcome == OUTCOME_DONE)
                note(trial->checks, check, GRADE_OK, success, NULL);
        else
                note(trial->checks, check, GRADE_FAILED,
                     FORMAT("It does not work: %s.", ESCAPED(complaint_in(&result))), fix);
}

static bool knob_is_set(const Trial *trial, const Claim *claim) {
        KnobValue value;

        return knob_read(trial->scratch->fd, claim->knob, claim->device, &value) == 0 &&
               value.numbers[0] != (claim->knob == KNOB_FREEZE ? 0 : UINT64_MAX);
}

static Result try_claim(Trial *trial, Claim claim) {
        claim.token = ++trial->last_token;
        trial->decisions.claims[0] = claim;
        trial->decisions.n_claims = 1;
        Result result = await_result(trial);
        result = require(result, knob_is_set(trial, &claim), "the setting did not stay");
        if (claim.knob == KNOB_FREEZE)
                result =
                        require(result, !scratch_beats(trial->scratch, STILLNESS_USEC), "the process ran on");

        trial->decisions.n_claims = 0;
        for (uint64_t deadline_usec = clock_now_usec() + TIMEOUT_USEC;
             knob_is_set(trial, &claim) && clock_now_usec() < deadline_usec;)
                turn(trial);
        return require(result, !knob_is_set(trial, &claim) && scratch_beats(trial->scratch, TIMEOUT_USEC),
                       "it was not undone");
}

static Result try_order(Trial *trial, const Action *action) {
        trial->decisions.orders[0] =
                (Order){ .token = ++trial->last_token,
                         .action = action,
                         .scope = action->scope == SCOPE_AUTO ? SCOPE_CGROUP : action->scope,
                         .amount_bytes = MIB(1) };
        trial->decisions.n_orders = 1;
        return await_result(trial);
}

static void try_throttle(Trial *trial, const Action *action, Resource cause) {
        static const Claim claims[RESOURCE_COUNT] = {
                { .knob = KNOB_MEMORY_HIGH, .limit = { .amount = MIB(64) } },
                { .knob = KNOB_IO_MAX, .limit = { MIB(1), 100, MIB(1), 100 } },
                { .knob = KNOB_CPU_MAX, .limit = { .amount = MSEC(500) } },
        };
        const char *check = FORMAT("%s (%s)", action->name, resource_names[cause]);
        Claim claim = claims[cause];

        if (cause == RESOURCE_IO && trial->frame.host.n_disks == 0) {
                note(trial->checks, check, GRADE_WARNING, "There is no disk to try it on.",
                     "Nothing, unless this host has one: then make /proc/diskstats and /sys visible.");
                return;
        }
        claim.device = cause == RESOURCE_IO ? trial->frame.host.disks[0].family : 0;
        conclude(trial, check, try_claim(trial, claim),
                 FORMAT("Set %s, and put it back.", knob_file(claim.knob)), CONTROLLER_FIX);
}

/* Any signal takes the same way, and this one can be counted. */
static void try_signal(Trial *trial, const Action *action) {
        const Pulse *pulse = trial->scratch->pulse;
        uint64_t n_signals = pulse->n_signals;
        Result result = try_order(
                trial, &(Action){ .type = ACTION_SIGNAL, .signal = SIGUSR1, .scope = action->scope });

        scratch_beats(trial->scratch, TIMEOUT_USEC);
        scratch_beats(trial->scratch, TIMEOUT_USEC);
        conclude(trial, action->name, require(result, pulse->n_signals > n_signals, "no signal arrived"),
                 "A signal reached the process.", RIGHTS_FIX);
}

static void try_ending(Trial *trial, const Action *action) {
        Result result = try_order(trial, action);
        siginfo_t end = { 0 };

        waitid(P_PID, trial->scratch->pids[0], &end, WEXITED | WNOHANG | WNOWAIT);
        conclude(trial, action->name,
                 require(result, end.si_status == action->signal, "the process lived on"),
                 FORMAT("The process ended by SIG%s.", sigabbrev_np(action->signal)), RIGHTS_FIX);
}

static void look_up_commands(Trial *trial, const Action *action) {
        const char *missing = access(action->command.words, X_OK) < 0 ? action->command.words
                              : action->undo_command.size > 0 && access(action->undo_command.words, X_OK) < 0
                                      ? action->undo_command.words
                                      : NULL;

        if (missing)
                note(trial->checks, action->name, GRADE_FAILED, FORMAT("%s cannot be run.", ESCAPED(missing)),
                     "Install it, make it executable, or correct its path.");
        else
                note(trial->checks, action->name, GRADE_OK,
                     FORMAT("%s is there. It was not run.", ESCAPED(action->command.words)), NULL);
}

static void look_up_unit(Trial *trial, const Action *action) {
        const char *unit = action->unit ?: "init.scope";
        char words[COMMAND_BYTES_MAX], detail[RESULT_DETAIL_MAX] = "";
        Invocation invocation;
        int size = snprintf(words, sizeof(words), "/bin/systemctl%c%s%c--%c%s", 0,
                            action->unit ? "cat" : "is-active", 0, 0, unit);

        invocation_init(&invocation, (Command){ words, size + 1 }, TIMEOUT_USEC, &(Event){ 0 });
        if (command_run(&invocation, -EBADF, detail, sizeof(detail)) < 0)
                note(trial->checks, action->name, GRADE_FAILED,
                     FORMAT("Cannot find %s: %s", ESCAPED(unit), ESCAPED(detail)),
                     "Check the unit's name, and that systemd runs.");
        else
                note(trial->checks, action->name, GRADE_OK,
                     FORMAT("systemd knows %s. Nothing was started or stopped.", ESCAPED(unit)), NULL);
}

static void try_action(Trial *trial, const Action *action, unsigned causes) {
        switch (action->type) {
        case ACTION_THROTTLE:
                for (Resource cause = 0; cause < RESOURCE_COUNT; cause++)
                        if (causes & BIT(cause))
                                try_throttle(trial, action, cause);
                break;
        case ACTION_FREEZE:
                conclude(trial, action->name, try_claim(trial, (Claim){ .knob = KNOB_FREEZE }),
                         "The process stopped, and ran again.", RIGHTS_FIX);
                break;
        case ACTION_RECLAIM:
                controller_enable(&trial->scratch->fs, trial->scratch->path, "memory", NULL, NULL);
                conclude(trial, action->name, try_order(trial, action),
                         "The kernel took a request to reclaim.",
                         "Run on Linux 5.19 or later. " CONTROLLER_FIX);
                break;
        case ACTION_SIGNAL:
                try_signal(trial, action);
                break;
        case ACTION_TERMINATE:
        case ACTION_KILL:
                try_ending(trial, action);
                break;
        case ACTION_EXEC:
                look_up_commands(trial, action);
                break;
        case ACTION_UNIT:
                look_up_unit(trial, action);
                break;
        default:
                /* The daemon's own check covers its sockets and the gateway. */
                break;
        }
}

/* Of the rules that have it as a step; 0 if none does. */
static unsigned causes_for(const Config *config, unsigned action) {
        unsigned causes = 0;

        for (const Rule *rule = config->rules; rule < config->rules + config->n_rules; rule++)
                for (unsigned step = 0; step < rule->n_steps && rule->mode != MODE_OFF; step++)
                        causes |= rule->steps[step] == action ? rule->causes : 0;
        return causes;
}

void check_actions(json_t *checks, Scratch *scratch, const Config *config) {
        /* The operator's "never" has no say over the scratch cgroup. */
        static const Config no_groups;
        static Diskstats diskstats;
        static Trial trial;

        trial.checks = checks;
        trial.scratch = scratch;
        trial.cgroup =
                (Cgroup){ .id = cgroup_id_of(scratch->fd), .path = scratch->path, .parent = SLOT_NONE };
        trial.frame = (Frame){ .cgroups = &trial.cgroup, .n_slots = 1 };
        _cleanup_close_ int root_fd = open("/", O_PATH | O_CLOEXEC);
        diskstats_sample(&diskstats, root_fd, &trial.frame.host, 0);

        int r = ledger_open_in_memory(&trial.ledger)
                        ?: executor_start(&trial.executor, &scratch->fs, &trial.ledger, &no_groups, -EBADF);
        for (unsigned a = 0; a < config->n_actions && r >= 0; a++) {
                if (causes_for(config, a) != 0 && (r = scratch_spawn(scratch, false)) >= 0)
                        try_action(&trial, &config->actions[a], causes_for(config, a));
                scratch_empty(scratch);
        }
        if (r < 0)
                note(checks, "actions", GRADE_FAILED,
                     FORMAT("Cannot start a process to try them on: %s.", strerror(-r)),
                     "Check the limits on tasks and memory.");
}
