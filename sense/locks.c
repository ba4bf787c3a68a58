/* SPDX-License-Identifier: MIT */
#include "sense/locks.h"

#include <fcntl.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/limitation.h"
#include "common/base/process.h"

#define INTERVAL_USEC MSEC(400)
#define TIME_SHARE_DIVISOR 10 /* reading /proc/locks holds up everybody's locking */

static uint64_t cgroup_id_of_process(const Cgroupfs *fs, pid_t pid) {
        char path[CGROUP_PATH_MAX];

        if (pid <= 0 || process_read_cgroup(pid, path) < 0)
                return 0;
        _cleanup_close_ int fd = cgroup_open(fs, path);
        return cgroup_id_of(fd);
}

static bool is_known(const Locks *locks, uint64_t waiter_id, uint64_t holder_id) {
        for (unsigned i = 0; i < locks->n_waits; i++)
                if (locks->waits[i].waiter_id == waiter_id && locks->waits[i].holder_id == holder_id)
                        return true;
        return false;
}

/* "1: FLOCK ADVISORY WRITE 412 ...", then "1: -> FLOCK ADVISORY WRITE 977 ..." for each waiter. */
static int take_lock(const char *line, void *userdata) {
        Locks *locks = userdata;
        bool is_waiter = strncmp(text_skip_words(line, 1), "->", 2) == 0;
        pid_t pid = (pid_t)text_number(text_skip_words(line, 4 + is_waiter));

        if (!is_waiter) {
                locks->holder_pid = pid;
                return 0;
        }
        uint64_t waiter_id = cgroup_id_of_process(locks->fs, pid),
                 holder_id = cgroup_id_of_process(locks->fs, locks->holder_pid);
        if (waiter_id == holder_id || is_known(locks, waiter_id, holder_id))
                return 0;
        if (locks->n_waits == LOCK_WAITS_MAX)
                return locks->has_overflowed = true;
        locks->waits[locks->n_waits].waiter_id = waiter_id;
        locks->waits[locks->n_waits++].holder_id = holder_id;
        return 0;
}

static void read_locks(Job *job) {
        Locks *locks = container_of(job, Locks, job);
        uint64_t began_usec = clock_now_usec();

        locks->n_waits = 0;
        file_each_line(AT_FDCWD, "/proc/locks", take_lock, locks);
        locks->took_usec = clock_now_usec() - began_usec;
}

static void finish_reading(Job *job) {
        Locks *locks = container_of(job, Locks, job);

        if (locks->has_overflowed)
                limitation_add(
                        LIMITATION_TABLES,
                        "Over %d pairs of cgroups wait for each other's file locks, so a hold that blocks one may go unnoticed.",
                        LOCK_WAITS_MAX);
        locks->fresh = true;
        locks->due_usec = clock_now_usec() +
                          max_u64(INTERVAL_USEC, min_u64(TIME_SHARE_DIVISOR * locks->took_usec, SEC(10)));
}

void locks_request(Locks *locks, const Cgroupfs *fs, Worker *worker) {
        if (locks->job.busy || locks->fresh || clock_now_usec() < locks->due_usec)
                return;
        locks->fs = fs;
        locks->job = (Job){ .run = read_locks, .done = finish_reading };
        worker_submit(worker, &locks->job);
}

static Slot slot_of(const Tree *tree, uint64_t id) {
        Slot slot = tree_find_id(tree, id);

        return slot == SLOT_NONE ? SLOT_ROOT : slot;
}

void locks_deliver(Locks *locks, const Tree *tree, Frame *frame) {
        frame->lock_waits = locks->fresh ? locks->slots : NULL;
        frame->n_lock_waits = locks->fresh ? locks->n_waits : 0;
        for (unsigned i = 0; i < frame->n_lock_waits; i++)
                locks->slots[i] = (LockWait){ slot_of(tree, locks->waits[i].waiter_id),
                                              slot_of(tree, locks->waits[i].holder_id) };
        locks->fresh = false;
}
