/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* Shared by the hooks of "reliefctl trace" and their loader. */

#include <linux/types.h>

enum {
        WAIT_MEMSTALL,
        WAIT_IOWAIT,
        WAIT_RUN_QUEUE,
        WAIT_COUNT
};

enum {
        MEMSTALL_REFAULT,
        MEMSTALL_SWAP_IN,
        MEMSTALL_DIRECT_RECLAIM,
        MEMSTALL_OWN_LIMIT,
        MEMSTALL_COMPACTION,
        MEMSTALL_KIND_COUNT
};

enum {
        ACCESS_READ,
        ACCESS_WRITE,
        ACCESS_FAULT,
        ACCESS_COUNT
};

/* Under 10 µs, under 100 µs and so on; the last has no upper end. */
#define LATENCY_BUCKETS 7

#define TRACE_PATH_BYTES 512
#define TRACE_NAME_BYTES 256

struct trace_control {
        __u64 is_on;
        __u64 n_dropped;
};

struct trace_process_key {
        __u64 cgroup_id;
        __u64 pid;
};

struct trace_wait {
        __u64 usec;
        __u64 counts[LATENCY_BUCKETS];
};

struct trace_process {
        char name[16];
        __u64 cpu_usec;
        struct trace_wait waits[WAIT_COUNT];
        __u64 memstall_usec[MEMSTALL_KIND_COUNT];
};

struct trace_task {
        struct trace_process_key process;
        __u64 since_usec[WAIT_COUNT]; /* 0: not waiting */
        __u64 call_bytes;             /* of the read or write that it has begun */
        __u32 memstall_kind;
        __u32 next_memstall_kind; /* by the code that it is in */
};

struct trace_inode {
        __u64 device;
        __u64 number;
        __u64 generation; /* numbers are used again, and btrfs repeats them in each subvolume */
};

struct trace_file_key {
        struct trace_process_key process;
        struct trace_inode inode;
};

struct trace_file {
        __u64 counts[ACCESS_COUNT];
        __u64 bytes[ACCESS_COUNT]; /* of a fault, none */
};

/* The names from the file up to the root, each ended by a NUL. */
struct trace_path {
        __u32 length;
        __u32 is_whole;
        char names[TRACE_PATH_BYTES + TRACE_NAME_BYTES];
};

static inline __attribute__((always_inline)) void
trace_add_wait(struct trace_process *process, const struct trace_task *task, int wait, __u64 usec) {
        __u32 bucket = usec < 10        ? 0
                       : usec < 100     ? 1
                       : usec < 1000    ? 2
                       : usec < 10000   ? 3
                       : usec < 100000  ? 4
                       : usec < 1000000 ? 5
                                        : 6;
        __u32 kind = task->memstall_kind;

        __sync_fetch_and_add(&process->waits[wait].usec, usec);
        __sync_fetch_and_add(&process->waits[wait].counts[bucket], 1);
        if (wait == WAIT_MEMSTALL && kind < MEMSTALL_KIND_COUNT)
                __sync_fetch_and_add(&process->memstall_usec[kind], usec);
}
