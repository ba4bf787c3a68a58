/* SPDX-License-Identifier: MIT */
#pragma once

/* Who waits for whose file lock. A waiter is asleep, not stalled, so pressure does not show it. */

#include "common/base/worker.h"
#include "sense/tree.h"

typedef struct Locks {
        Job job;
        const Cgroupfs *fs;
        uint64_t due_usec;
        bool fresh;
        bool has_overflowed;
        uint64_t took_usec;
        pid_t holder_pid;
        unsigned n_waits;
        struct {
                uint64_t waiter_id;
                uint64_t holder_id;
        } waits[LOCK_WAITS_MAX];
        LockWait slots[LOCK_WAITS_MAX];
} Locks;

/* Starts a reading if one is due. It can wait for the kernel, so it is a worker's job. */
void locks_request(Locks *locks, const Cgroupfs *fs, Worker *worker);

/* Puts a reading into the frame, once. */
void locks_deliver(Locks *locks, const Tree *tree, Frame *frame);
