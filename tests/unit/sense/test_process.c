/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <grp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/process.h"
#include "tests/unit/need_root.h"

#define TAKEN_BYTES MIB(8)

static void *rest(void *userdata) {
        sleep(60);
        return userdata;
}

static void leave_a_thread_behind(void) {
        pthread_t thread;

        pthread_create(&thread, NULL, rest, NULL);
        syscall(SYS_exit, 0);
}

static void join_many_groups(void) {
        gid_t groups[1000];

        for (unsigned i = 0; i < ELEMENTSOF(groups); i++)
                groups[i] = 60000 + i;
        if (setgroups(ELEMENTSOF(groups), groups) == 0)
                raise(SIGSTOP);
}

static void assert_size_is_seen(void (*disguise)(void), char final_state) {
        ProcessStat stat = { 0 };
        Memory memory;
        pid_t pid = fork();

        if (pid == 0) {
                if (mmap(NULL, TAKEN_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) !=
                    MAP_FAILED)
                        disguise();
                _exit(1);
        }
        assert_true(pid > 0);
        while (process_read_stat(pid, &stat) == 0 && stat.state != final_state && !stat.is_zombie)
                usleep(1000);
        int r = process_read_memory(pid, &memory);
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);

        assert_int_equal(r, 0);
        assert_true(memory.private_bytes >= TAKEN_BYTES / 2);
}

static void test_size_is_seen_after_the_main_thread_has_exited(void **state) {
        (void)state;
        assert_size_is_seen(leave_a_thread_behind, 'Z');
}

static void test_size_is_seen_behind_a_long_list_of_groups(void **state) {
        (void)state;
        need_root();
        assert_size_is_seen(join_many_groups, 'T');
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(test_size_is_seen_after_the_main_thread_has_exited),
                cmocka_unit_test(test_size_is_seen_behind_a_long_list_of_groups),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
