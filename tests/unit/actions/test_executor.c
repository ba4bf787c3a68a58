/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "actions/executor.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "tests/unit/folder.h"
#include "tests/unit/need_root.h"

/* Folders stand in for cgroups, and hold only children of this test. The test plays the helper process. */

#define PATIENCE_USEC SEC(30)
#define PARENT MEMBERS_MAX /* the slot after the members' */
#define TOKENS_MAX (4 * MEMBERS_MAX)

typedef struct Child {
        pid_t pid;
        Slot slot;
} Child;

static struct {
        char folder[40];
        Cgroupfs fs;
        Ledger ledger;
        Executor executor;
        char paths[PARENT + 1][32];
        Cgroup cgroups[PARENT + 1];
        Frame frame;
        Decisions decisions;
        Child children[MEMBERS_MAX];
        unsigned n_children;
        pid_t sheltered_pid;

        int helper_fds[2];
        bool helper_is_busy;
        unsigned n_requests[HELPER_UNIT_VERB + 1];

        Result frame_results[RESULTS_MAX];
        unsigned n_frames;
        unsigned n_results;
        unsigned n_final_results;
        Result results[TOKENS_MAX]; /* the latest of each token */
} t;

int __wrap_process_read_cgroup(pid_t pid, char ret[CGROUP_PATH_MAX]);
int __wrap_process_read_oom_score_adj(pid_t pid, int *ret);

int __wrap_process_read_oom_score_adj(pid_t pid, int *ret) {
        *ret = pid == t.sheltered_pid ? -1000 : 0;
        return 0;
}

int __wrap_process_read_cgroup(pid_t pid, char ret[CGROUP_PATH_MAX]) {
        const char *path = "/elsewhere";

        for (unsigned i = 0; i < t.n_children; i++)
                if (t.children[i].pid == pid)
                        path = t.paths[t.children[i].slot];
        snprintf(ret, CGROUP_PATH_MAX, "%s", path);
        return 0;
}

static int open_file(Slot slot, const char *name, int flags) {
        _cleanup_close_ int dir_fd = cgroup_open(&t.fs, t.paths[slot]);

        return openat(dir_fd, name, flags | O_CLOEXEC, 0600);
}

/* In one step, since the writer may be reading it. */
static void put(Slot slot, const char *name, const char *text) {
        _cleanup_close_ int dir_fd = cgroup_open(&t.fs, t.paths[slot]);
        _cleanup_close_ int fd = open_file(slot, "new", O_WRONLY | O_CREAT);

        assert_int_equal(write(fd, text, strlen(text)), strlen(text));
        assert_int_equal(renameat(dir_fd, "new", dir_fd, name), 0);
}

static bool holds(Slot slot, const char *name, const char *expected) {
        _cleanup_close_ int fd = open_file(slot, name, O_RDONLY);
        char text[128];

        return file_reread(fd, text, sizeof(text)) >= 0 && strcmp(text, expected) == 0;
}

static int set_up(void **state) {
        static const Config no_groups;

        (void)state;
        memset(&t, 0, sizeof(t));
        snprintf(t.folder, sizeof(t.folder), "/tmp/reliefd-executor-XXXXXX");
        t.fs.fd = open(mkdtemp(t.folder) ?: "", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        for (Slot slot = PARENT + 1; slot-- > 0;) {
                Text path = TEXT_IN(t.paths[slot]);
                struct stat info;

                text_add(&path, "/batch.slice");
                if (slot != PARENT)
                        text_add(&path, "/job%u.service", slot);
                if (mkdirat(t.fs.fd, path.buffer + 1, 0700) < 0 ||
                    fstatat(t.fs.fd, path.buffer + 1, &info, 0) < 0)
                        return -1;
                t.cgroups[slot] =
                        (Cgroup){ .id = info.st_ino, .path = path.buffer, .memory.private_bytes = GIB(1) };
        }
        t.frame = (Frame){ .cgroups = t.cgroups, .n_slots = PARENT + 1 };
        return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, t.helper_fds) ?: ledger_open_in_memory(&t.ledger) ?: executor_start(&t.executor, &t.fs, &t.ledger, &no_groups, t.helper_fds[0]);
}

static int tear_down(void **state) {
        (void)state;
        assert_true(executor_stop(&t.executor));
        for (const Child *child = t.children; child < t.children + t.n_children; child++)
                if (kill(child->pid, SIGKILL) == 0)
                        waitpid(child->pid, NULL, 0);
        ledger_close(&t.ledger);
        close(t.helper_fds[0]);
        close(t.helper_fds[1]);
        close(t.fs.fd);
        return remove_folder(t.folder);
}

static void run_frame(void) {
        Result *results = t.frame_results;

        for (unsigned i = 0, count = executor_take_results(&t.executor, results); i < count; i++) {
                t.results[results[i].token] = results[i];
                t.n_results++;
                t.n_final_results += results[i].outcome != OUTCOME_STARTED;
        }
        executor_apply(&t.executor, &t.frame, &t.decisions);
        t.decisions.n_orders = 0;
        t.n_frames++;
}

/* As the daemon's loop does, it makes a frame only when the executor asks for one. */
static void turn(void) {
        ActionContext *context = &t.executor.context;
        struct pollfd fds[] = { { .fd = context->writer.event_fd, .events = POLLIN },
                                { .fd = context->reclaimer.event_fd, .events = POLLIN },
                                { .fd = context->write_watch.fd, .events = POLLIN } };
        HelperRequest request;

        if (executor_deadline_usec(&t.executor) <= clock_now_usec())
                run_frame();
        else
                poll(fds, ELEMENTSOF(fds), 2);
        if (fds[2].revents)
                executor_take_alarm(&t.executor);
        while (!t.helper_is_busy && recv(t.helper_fds[1], &request, sizeof(request), MSG_DONTWAIT) > 0) {
                t.n_requests[request.kind]++;
                executor_take_reply(&t.executor, &(HelperReply){ .kind = request.kind, .id = request.id });
        }
        worker_collect(&context->writer);
        worker_collect(&context->reclaimer);
}

static void run_for(uint64_t usec) {
        for (uint64_t end_usec = clock_now_usec() + usec; clock_now_usec() < end_usec;)
                turn();
}

#define RUN_UNTIL(condition)                                                                                 \
        for (uint64_t end_usec = clock_now_usec() + PATIENCE_USEC; !(condition); turn())                     \
        assert_true(clock_now_usec() < end_usec)

static void assert_outcomes(uint32_t first_token, unsigned count, Outcome outcome) {
        for (uint32_t token = first_token; token < first_token + count; token++) {
                assert_int_equal(t.results[token].token, token);
                assert_int_equal(t.results[token].outcome, outcome);
        }
}

static int count_ledger_entries(void) {
        static LedgerEntry entries[LEDGER_ENTRIES_MAX];

        return ledger_list(&t.ledger, entries);
}

static bool all_hold(const char *name, const char *expected) {
        for (Slot slot = 0; slot < MEMBERS_MAX; slot++)
                if (!holds(slot, name, expected))
                        return false;
        return true;
}

static void claim(Slot slot, Knob knob, uint64_t amount) {
        unsigned index = t.decisions.n_claims++;

        t.decisions.claims[index] =
                (Claim){ .token = index + 1, .slot = slot, .knob = knob, .limit.amount = amount };
}

static void order_for_each(const Action *action, unsigned count) {
        for (Slot slot = 0; slot < count; slot++)
                t.decisions.orders[t.decisions.n_orders++] = (Order){ .token = slot + 1,
                                                                      .undo_id = slot + 1,
                                                                      .action = action,
                                                                      .slot = slot,
                                                                      .scope = action->scope };
}

static void keep_undos(unsigned n_ids, unsigned count) {
        for (t.decisions.n_undos = 0; t.decisions.n_undos < n_ids; t.decisions.n_undos++)
                t.decisions.undos[t.decisions.n_undos] =
                        (PendingUndo){ .id = t.decisions.n_undos + 1, .count = count };
}

/* Returns 0 in the child, which dies with the test. */
static pid_t fork_into(Slot slot) {
        pid_t pid = fork();

        assert_true(pid >= 0);
        if (pid == 0) {
                prctl(PR_SET_PDEATHSIG, SIGKILL);
                return 0;
        }
        t.children[t.n_children++] = (Child){ pid, slot };
        _cleanup_close_ int fd = open_file(slot, "cgroup.procs", O_WRONLY | O_CREAT | O_APPEND);
        dprintf(fd, "%d\n", pid);
        return pid;
}

static void spawn_sleepers(unsigned count) {
        for (Slot slot = 0; slot < count; slot++) {
                if (fork_into(slot) == 0) {
                        execl("/bin/sleep", "sleep", "600", NULL);
                        _exit(EXIT_FAILURE);
                }
        }
}

static char state_of(pid_t pid) {
        ProcessStat stat;

        assert_int_equal(process_read_stat(pid, &stat), 0);
        return stat.state;
}

static void test_crowd_of_claims_is_answered_once_kept_and_restored(void **state) {
        (void)state;
        for (Slot slot = 0; slot < MEMBERS_MAX; slot++) {
                put(slot, "cpu.max", "max 100000");
                put(slot, "cpu.weight", "100");
                claim(slot, KNOB_CPU_MAX, MSEC(500));
                claim(slot, KNOB_CPU_WEIGHT, 1);
        }
        run_frame();
        RUN_UNTIL(t.n_results == 2 * MEMBERS_MAX);
        assert_outcomes(1, 2 * MEMBERS_MAX, OUTCOME_DONE);
        assert_true(all_hold("cpu.max", "10000 20000") && all_hold("cpu.weight", "1"));

        for (unsigned i = 0; i < t.decisions.n_claims; i += 2)
                t.decisions.claims[i].limit.amount = MSEC(250);
        run_frame();
        RUN_UNTIL(all_hold("cpu.max", "5000 20000"));

        /* Once the quick first ones are over, all the rechecks share a frame. */
        run_for(SEC(1));
        t.n_frames = 0;
        run_for(SEC(1));
        assert_in_range(t.n_frames, 0, 4);
        assert_int_equal(t.n_results, 2 * MEMBERS_MAX);

        /* daemon-reload resets one, and an operator sets another. */
        put(200, "cpu.max", "max 100000");
        put(7, "cpu.weight", "55");
        RUN_UNTIL(holds(200, "cpu.max", "5000 20000") && t.n_results == 2 * MEMBERS_MAX + 1);
        assert_outcomes(2 * 7 + 2, 1, OUTCOME_FOREIGN);

        t.decisions.n_claims = 0;
        run_frame();
        RUN_UNTIL(count_ledger_entries() == 0);
        assert_true(all_hold("cpu.max", "max 100000") && holds(7, "cpu.weight", "55") &&
                    holds(8, "cpu.weight", "100"));
}

static int is_watch_line(const char *line, void *userdata) {
        (void)userdata;
        return text_after(line, "inotify wd:") != NULL;
}

/* The parent says that the controller is on, and the knob is not there, as while systemd switches it. */
static void test_knob_that_comes_late_is_set_and_one_that_never_comes_is_told(void **state) {
        _cleanup_close_ int fd =
                openat(t.fs.fd, "cgroup.subtree_control", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

        (void)state;
        assert_true(dprintf(fd, "cpu\n") > 0);
        put(PARENT, "cgroup.subtree_control", "cpu\n");
        for (Slot slot = 0; slot < 2; slot++) {
                put(slot, "cgroup.events", "populated 1\n");
                claim(slot, KNOB_CPU_MAX, MSEC(500));
        }
        run_frame();
        RUN_UNTIL(t.executor.claims.knobs[0].failing_since_usec != 0);
        put(0, "cpu.max", "max 100000");
        RUN_UNTIL(t.n_results == 2);
        assert_outcomes(1, 1, OUTCOME_DONE);
        assert_true(holds(0, "cpu.max", "10000 20000"));
        assert_outcomes(2, 1, OUTCOME_UNAVAILABLE);
}

static void test_standing_claim_is_read_again_only_after_a_write(void **state) {
        char path[128];

        (void)state;
        t.fs.mount = t.folder;
        put(PARENT, "cgroup.subtree_control", "io");
        put(0, "io.weight", "default 100");
        t.decisions.standing_claims[t.decisions.n_standing_claims++] =
                (Claim){ .token = 1, .slot = 0, .knob = KNOB_IO_WEIGHT, .limit.amount = 1 };
        run_frame();
        RUN_UNTIL(t.executor.claims.due_usec != USEC_NEVER &&
                  t.executor.claims.due_usec > clock_now_usec() + SEC(5));
        assert_true(holds(0, "io.weight", "default 1"));

        /* daemon-reload resets it. */
        uint64_t unprompted_usec = t.executor.claims.due_usec;
        put(0, "io.weight", "default 100");
        RUN_UNTIL(holds(0, "io.weight", "default 1"));
        assert_true(clock_now_usec() < unprompted_usec);

        t.decisions.n_standing_claims = 0;
        run_frame();
        RUN_UNTIL(claims_knobs_in_use(&t.executor.claims) == 0);
        snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", t.executor.context.write_watch.fd);
        assert_int_equal(file_each_line(AT_FDCWD, path, is_watch_line, NULL), 0);
}

static void test_standing_limit_leaves_an_operators_looser_one_alone(void **state) {
        (void)state;
        put(0, "cpu.max", "max 100000");
        put(1, "cpu.max", "90000 100000");
        for (Slot slot = 0; slot < 2; slot++) {
                claim(slot, KNOB_CPU_MAX, MSEC(100));
                t.decisions.claims[slot].needs_stock = true;
        }
        run_frame();
        RUN_UNTIL(t.n_results == 2);
        assert_outcomes(1, 1, OUTCOME_DONE);
        assert_outcomes(2, 1, OUTCOME_FOREIGN);
        assert_true(holds(1, "cpu.max", "90000 100000"));

        /* A throttle may still tighten it. */
        claim(1, KNOB_CPU_MAX, MSEC(100));
        run_frame();
        RUN_UNTIL(!holds(1, "cpu.max", "90000 100000"));
}

static void test_every_memory_limit_gets_its_turns_at_the_reclaimer(void **state) {
        (void)state;
        for (Slot slot = 0; slot < MEMBERS_MAX; slot++) {
                put(slot, "memory.high", "max");
                put(slot, "memory.current", "209715200");
                claim(slot, KNOB_MEMORY_HIGH, MIB(100));
        }
        run_frame();
        RUN_UNTIL(t.n_final_results == MEMBERS_MAX);
        assert_outcomes(1, MEMBERS_MAX, OUTCOME_DONE);
        assert_true(all_hold("memory.high", "104857600"));

        for (Slot slot = 0; slot < MEMBERS_MAX; slot++)
                t.decisions.claims[slot].limit.amount = MIB(10);
        run_frame();
        RUN_UNTIL(all_hold("memory.high", "10485760"));
        assert_int_equal(t.n_results, 2 * MEMBERS_MAX);
}

static void test_each_claim_on_one_knob_is_answered(void **state) {
        (void)state;
        put(0, "cpu.weight", "100");
        for (unsigned i = 0; i < INCIDENTS_MAX; i++)
                claim(0, KNOB_CPU_WEIGHT, 50 - i % 7);
        run_frame();
        RUN_UNTIL(t.n_results == INCIDENTS_MAX);
        assert_outcomes(1, INCIDENTS_MAX, OUTCOME_DONE);
        assert_true(holds(0, "cpu.weight", "44"));
}

static void test_parent_is_held_unless_something_in_it_is_untouchable(void **state) {
        _cleanup_close_ int fd = cgroup_open(&t.fs, t.paths[99]);

        (void)state;
        put(PARENT, "cpu.weight", "100");
        claim(PARENT, KNOB_CPU_WEIGHT, 1);
        run_frame();
        RUN_UNTIL(t.n_results == 1);
        assert_outcomes(1, 1, OUTCOME_DONE);
        assert_true(holds(PARENT, "cpu.weight", "1"));

        /* The mark counts only on a cgroup of root's. */
        need_root();
        assert_return_code(fsetxattr(fd, "user.oomd_omit", "1", 1, 0), errno);
        t.decisions.claims[0].token = 2;
        run_frame();
        RUN_UNTIL(t.n_results == 2);
        assert_outcomes(2, 1, OUTCOME_REFUSED);
}

static const Action exec_with_undo = {
        .type = ACTION_EXEC, .command = { "/do", 4 }, .undo_command = { "/undo", 6 }, .timeout_usec = SEC(10)
};

static void test_crowd_of_commands_outwaits_a_full_socket_and_is_undone(void **state) {
        (void)state;
        assert_int_equal(setsockopt(t.helper_fds[0], SOL_SOCKET, SO_SNDBUF, &(int){ KIB(16) }, sizeof(int)),
                         0);
        t.helper_is_busy = true;
        order_for_each(&exec_with_undo, MEMBERS_MAX);
        keep_undos(MEMBERS_MAX, 1);
        run_frame();
        run_for(MSEC(200));
        assert_int_equal(t.n_results, 0);

        t.helper_is_busy = false;
        RUN_UNTIL(t.n_results == MEMBERS_MAX);
        assert_outcomes(1, MEMBERS_MAX, OUTCOME_DONE);
        assert_int_equal(t.n_requests[HELPER_COMMAND], MEMBERS_MAX);
        assert_int_equal(count_ledger_entries(), MEMBERS_MAX);

        t.helper_is_busy = true;
        keep_undos(10, 1);
        run_frame();
        run_for(MSEC(200));
        t.helper_is_busy = false;
        RUN_UNTIL(t.executor.undos.n_entries == 10);
        run_for(MSEC(50));
        assert_int_equal(t.n_requests[HELPER_UNDO_COMMAND], MEMBERS_MAX - 10);
        assert_int_equal(count_ledger_entries(), 10);
}

static void test_queued_commands_are_called_off(void **state) {
        (void)state;
        t.helper_is_busy = true;
        order_for_each(&exec_with_undo, MEMBERS_MAX);
        keep_undos(MEMBERS_MAX, 1);
        run_frame();
        RUN_UNTIL(count_ledger_entries() == HELPER_TASKS_MAX);
        executor_call_off(&t.executor);
        t.helper_is_busy = false;
        RUN_UNTIL(t.n_results == MEMBERS_MAX);
        assert_outcomes(1, HELPER_TASKS_MAX, OUTCOME_DONE);
        assert_outcomes(1 + HELPER_TASKS_MAX, MEMBERS_MAX - HELPER_TASKS_MAX, OUTCOME_UNAVAILABLE);
        assert_int_equal(count_ledger_entries(), HELPER_TASKS_MAX);
}

static void test_crowd_is_signalled_undone_and_killed(void **state) {
        static const Action stop = {
                .type = ACTION_SIGNAL, .signal = SIGSTOP, .undo_signal = SIGCONT, .scope = SCOPE_MAIN
        };
        static const Action end = { .type = ACTION_KILL, .signal = SIGKILL, .scope = SCOPE_LARGEST };
        const unsigned count = 200;

        (void)state;
        spawn_sleepers(count);
        order_for_each(&stop, count);
        keep_undos(count, 1);
        run_frame();
        RUN_UNTIL(t.n_results == count);
        assert_outcomes(1, count, OUTCOME_DONE);
        for (unsigned i = 0; i < count; i++)
                RUN_UNTIL(state_of(t.children[i].pid) == 'T');

        uint64_t start_usec = clock_now_usec();
        keep_undos(0, 0);
        run_frame();
        for (unsigned i = 0; i < count; i++)
                RUN_UNTIL(state_of(t.children[i].pid) != 'T');
        assert_true(clock_now_usec() - start_usec < count * UNDO_GAP_USEC / 5);

        order_for_each(&end, count);
        run_frame();
        RUN_UNTIL(t.n_final_results == 2 * count);
        assert_outcomes(1, count, OUTCOME_DONE);
        for (unsigned i = 0; i < count; i++)
                assert_int_equal(state_of(t.children[i].pid), 'Z');
        assert_int_equal(count_ledger_entries(), 0);
}

static void test_undo_signals_to_one_process_are_spread_out(void **state) {
        static const Action nudge = {
                .type = ACTION_SIGNAL, .signal = SIGCONT, .undo_signal = SIGCONT, .scope = SCOPE_MAIN
        };

        (void)state;
        spawn_sleepers(1);
        keep_undos(1, 4);
        for (unsigned i = 1; i <= 4; i++) {
                order_for_each(&nudge, 1);
                run_frame();
                RUN_UNTIL(t.n_results == i);
        }
        uint64_t start_usec = clock_now_usec();
        keep_undos(1, 1);
        run_frame();
        RUN_UNTIL(count_ledger_entries() == 1);
        assert_true(clock_now_usec() - start_usec >= 2 * UNDO_GAP_USEC);
        run_for(2 * UNDO_GAP_USEC);
        assert_int_equal(count_ledger_entries(), 1);
}

#define LOOK_USEC MSEC(300)

static const Action terminate = { .type = ACTION_TERMINATE, .signal = SIGTERM };
static const Action kill_action = { .type = ACTION_KILL, .signal = SIGKILL };

typedef enum Request {
        REQUEST_GROW,
        REQUEST_IGNORE_SIGTERM,
        REQUEST_FORK,
} Request;

/* A child that takes memory when it is told to, so that no test depends on a pace. */
typedef struct Program {
        pid_t pid;
        int fd;
} Program;

static _Noreturn void serve_requests(int fd) {
        for (uint64_t request[2]; read(fd, request, sizeof(request)) == sizeof(request);) {
                pid_t pid = 0;

                if (request[0] == REQUEST_GROW)
                        (void)mmap(NULL, request[1], PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
                if (request[0] == REQUEST_IGNORE_SIGTERM)
                        signal(SIGTERM, SIG_IGN);
                if (request[0] == REQUEST_FORK && (pid = fork()) == 0) {
                        prctl(PR_SET_PDEATHSIG, SIGKILL);
                        pause();
                }
                if (write(fd, &pid, sizeof(pid)) < 0)
                        break;
        }
        _exit(EXIT_SUCCESS);
}

static pid_t ask(Program program, Request request, uint64_t bytes) {
        pid_t pid;

        assert_int_equal(write(program.fd, (uint64_t[]){ request, bytes }, 16), 16);
        assert_int_equal(read(program.fd, &pid, sizeof(pid)), sizeof(pid));
        return pid;
}

/* It is this test's program again, started afresh so that it is small. */
static Program spawn(Slot slot, uint64_t bytes) {
        int fds[2];

        assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds), 0);
        Program program = { fork_into(slot), fds[0] };
        if (program.pid == 0) {
                dup2(fds[1], STDIN_FILENO);
                execl("/proc/self/exe", "program", "serve", NULL);
                _exit(EXIT_FAILURE);
        }
        close(fds[1]);
        ask(program, REQUEST_GROW, bytes);
        return program;
}

static uint64_t size_of(Program program) {
        Memory memory;

        assert_int_equal(process_read_memory(program.pid, &memory), 0);
        return pinned_bytes(&memory);
}

static bool lives(Program program) {
        return state_of(program.pid) != 'Z';
}

/* Returns between the two looks: the second needs a frame, which only the test can make. */
static void order_ending(const Action *action, Slot slot, uint64_t amount_bytes, uint64_t look_usec) {
        t.decisions.orders[t.decisions.n_orders++] = (Order){ .token = 1,
                                                              .action = action,
                                                              .slot = slot,
                                                              .amount_bytes = amount_bytes,
                                                              .ends_growers = true,
                                                              .look_usec = look_usec };
        run_frame();
        assert_int_equal(poll(&(struct pollfd){ .fd = t.executor.context.writer.event_fd, .events = POLLIN },
                              1, PATIENCE_USEC / MSEC(1)),
                         1);
}

static void assert_ended(Program largest, unsigned n_processes) {
        RUN_UNTIL(t.n_final_results == 1);
        assert_outcomes(1, 1, OUTCOME_DONE);
        assert_int_equal(t.results[1].process.pid, largest.pid);
        assert_int_equal(t.results[1].n_processes, n_processes);
        assert_false(lives(largest));
}

static void test_steady_editor_outlives_four_smaller_growers(void **state) {
        Program editor = spawn(0, MIB(24)), growers[4];

        (void)state;
        for (unsigned i = 0; i < 4; i++)
                growers[i] = spawn(0, MIB(1 + 2 * i));
        order_ending(&kill_action, 0, GIB(1), LOOK_USEC);
        ask(editor, REQUEST_GROW, KIB(64));
        for (unsigned i = 0; i < 4; i++)
                ask(growers[i], REQUEST_GROW, MIB(2));

        assert_ended(growers[3], 4);
        assert_true(lives(editor) && !lives(growers[0]) && !lives(growers[1]) && !lives(growers[2]));
        assert_int_equal(t.executor.context.growers.n_seen, 0);
}

static void test_only_as_many_growers_end_as_cover_the_amount(void **state) {
        Program small = spawn(0, MIB(1)), large = spawn(0, MIB(8)), middle = spawn(0, MIB(4));

        (void)state;
        order_ending(&terminate, 0, size_of(large) + MIB(4), LOOK_USEC);
        ask(small, REQUEST_GROW, MIB(2));
        ask(large, REQUEST_GROW, MIB(1));
        ask(middle, REQUEST_GROW, MIB(1));

        assert_ended(large, 2);
        assert_true(lives(small) && !lives(middle));
}

static void test_new_process_has_grown_but_a_forked_copy_has_not(void **state) {
        Program editor = spawn(0, MIB(24));

        (void)state;
        order_ending(&kill_action, 0, 0, LOOK_USEC);
        Program newcomer = spawn(0, MIB(2)), copy = { .pid = ask(editor, REQUEST_FORK, 0) };
        _cleanup_close_ int fd = open_file(0, "cgroup.procs", O_WRONLY | O_APPEND);
        dprintf(fd, "%d\n", copy.pid);
        t.children[t.n_children++] = (Child){ copy.pid, 0 };

        assert_ended(newcomer, 0);
        assert_true(lives(editor) && lives(copy));
        t.n_children--; /* it goes with its parent */
}

static void test_largest_ends_alone_if_none_grows(void **state) {
        Program small = spawn(0, MIB(1)), large = spawn(0, MIB(8)), middle = spawn(0, MIB(4));

        (void)state;
        order_ending(&kill_action, 0, GIB(1), LOOK_USEC);
        assert_ended(large, 0);
        assert_true(lives(small) && lives(middle));

        t.n_final_results = 0;
        order_ending(&kill_action, 0, GIB(1), 0);
        assert_ended(middle, 0);
        assert_true(lives(small));
}

static void test_nobody_ends_in_the_place_of_one_that_has_left(void **state) {
        Program editor = spawn(0, MIB(8)), hog = spawn(0, MIB(4));

        (void)state;
        order_ending(&kill_action, 0, MIB(4), LOOK_USEC);
        kill(hog.pid, SIGKILL);
        waitid(P_PID, hog.pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
        RUN_UNTIL(t.n_final_results == 1);
        assert_outcomes(1, 1, OUTCOME_GONE);
        assert_true(lives(editor));
}

static void test_nobody_ends_in_the_place_of_a_sheltered_grower(void **state) {
        Program editor = spawn(0, MIB(8)), sheltered = spawn(0, MIB(1));

        (void)state;
        t.sheltered_pid = sheltered.pid;
        order_ending(&kill_action, 0, GIB(1), LOOK_USEC);
        ask(sheltered, REQUEST_GROW, MIB(2));
        RUN_UNTIL(t.n_final_results == 1);
        assert_outcomes(1, 1, OUTCOME_REFUSED);
        assert_true(lives(editor) && lives(sheltered));
}

static void test_grower_takes_only_its_own_oom_group_with_it(void **state) {
        Program editor = spawn(0, MIB(8)), grower = spawn(1, MIB(1)), companion = spawn(1, MIB(1));

        (void)state;
        put(1, "memory.oom.group", "1");
        order_ending(&terminate, PARENT, 0, LOOK_USEC);
        ask(grower, REQUEST_GROW, MIB(2));
        assert_ended(grower, 2);
        assert_true(lives(editor) && !lives(companion));
}

static void test_kill_follows_up_on_every_grower_that_stayed(void **state) {
        Program editor = spawn(0, MIB(16)), obedient = spawn(0, MIB(4)), stubborn = spawn(0, MIB(1));

        (void)state;
        ask(stubborn, REQUEST_IGNORE_SIGTERM, 0);
        order_ending(&terminate, 0, GIB(1), LOOK_USEC);
        ask(obedient, REQUEST_GROW, MIB(2));
        ask(stubborn, REQUEST_GROW, MIB(2));
        RUN_UNTIL(!lives(obedient));
        run_for(MSEC(300));
        assert_outcomes(1, 1, OUTCOME_STARTED);
        assert_int_equal(t.results[1].process.pid, obedient.pid);

        t.decisions.orders[t.decisions.n_orders++] = (Order){
                .token = 2, .action = &kill_action, .victim = t.results[1].process, .ends_growers = true
        };
        run_frame();
        RUN_UNTIL(t.n_final_results == 2);
        assert_outcomes(1, 2, OUTCOME_DONE);
        assert_true(lives(editor) && !lives(stubborn));
}

#define EXECUTOR_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(int argc, char *argv[]) {
        const struct CMUnitTest tests[] = {
                EXECUTOR_TEST(test_crowd_of_claims_is_answered_once_kept_and_restored),
                EXECUTOR_TEST(test_knob_that_comes_late_is_set_and_one_that_never_comes_is_told),
                EXECUTOR_TEST(test_standing_claim_is_read_again_only_after_a_write),
                EXECUTOR_TEST(test_every_memory_limit_gets_its_turns_at_the_reclaimer),
                EXECUTOR_TEST(test_standing_limit_leaves_an_operators_looser_one_alone),
                EXECUTOR_TEST(test_each_claim_on_one_knob_is_answered),
                EXECUTOR_TEST(test_parent_is_held_unless_something_in_it_is_untouchable),
                EXECUTOR_TEST(test_crowd_of_commands_outwaits_a_full_socket_and_is_undone),
                EXECUTOR_TEST(test_queued_commands_are_called_off),
                EXECUTOR_TEST(test_crowd_is_signalled_undone_and_killed),
                EXECUTOR_TEST(test_undo_signals_to_one_process_are_spread_out),
                EXECUTOR_TEST(test_steady_editor_outlives_four_smaller_growers),
                EXECUTOR_TEST(test_only_as_many_growers_end_as_cover_the_amount),
                EXECUTOR_TEST(test_new_process_has_grown_but_a_forked_copy_has_not),
                EXECUTOR_TEST(test_largest_ends_alone_if_none_grows),
                EXECUTOR_TEST(test_nobody_ends_in_the_place_of_one_that_has_left),
                EXECUTOR_TEST(test_nobody_ends_in_the_place_of_a_sheltered_grower),
                EXECUTOR_TEST(test_grower_takes_only_its_own_oom_group_with_it),
                EXECUTOR_TEST(test_kill_follows_up_on_every_grower_that_stayed),
        };

        if (argc == 2 && strcmp(argv[1], "serve") == 0)
                serve_requests(STDIN_FILENO);
        return cmocka_run_group_tests(tests, NULL, NULL);
}
