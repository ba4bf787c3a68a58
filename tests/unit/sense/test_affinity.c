/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/base/clock.h"
#include "sense/affinity.h"
#include "tests/unit/folder.h"

/* It keeps the CPUs that this process has now. */
static pid_t start_sleeper(void) {
        pid_t pid = fork();

        if (pid == 0) {
                raise(SIGSTOP);
                _exit(EXIT_SUCCESS);
        }
        assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
        return pid;
}

static void work_briefly(void) {
        uint64_t end_usec = clock_read_usec(CLOCK_PROCESS_CPUTIME_ID) + MSEC(10);

        while (clock_read_usec(CLOCK_PROCESS_CPUTIME_ID) < end_usec)
                continue;
}

static void test_process_that_sleeps_does_not_widen_a_pinned_workload(void **state) {
        static ProcessTimes times;
        char path[] = "/tmp/reliefd-affinity-XXXXXX";
        unsigned cpu = (unsigned)sched_getcpu();
        CpuSet cpus, pinned = cpu_set_of(cpu, 1);
        pid_t sleeper = start_sleeper();

        (void)state;
        assert_non_null(mkdtemp(path));
        Folder folder = { .fd = open(path, O_PATH | O_CLOEXEC) };
        assert_int_equal(sched_setaffinity(0, sizeof(pinned), (cpu_set_t *)&pinned), 0);
        write_file_at(folder.fd, "cgroup.procs", "%d\n0\n%d\n", sleeper, getpid());
        affinity_read(&times, &folder, false, &cpus);
        work_briefly();
        bool both_have_a_runner = affinity_read(&times, &folder, false, &cpus);
        write_file_at(folder.fd, "cgroup.procs", "%d\n0\n", sleeper);
        bool sleeper_is_a_runner = affinity_read(&times, &folder, false, &cpus);
        kill(sleeper, SIGKILL);
        waitpid(sleeper, NULL, 0);

        assert_true(both_have_a_runner);
        assert_false(sleeper_is_a_runner);
        assert_memory_equal(&cpus, &pinned, sizeof(cpus));
        close(folder.fd);
        assert_int_equal(remove_folder(path), 0);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(test_process_that_sleeps_does_not_widen_a_pinned_workload),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
