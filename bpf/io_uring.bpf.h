/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* The kernel calls any wait on an io_uring iowait, even one for a quiet socket. The part of it that was for
 * a disk shows only afterwards: it is the time until a disk completes one of that ring's requests. */

#include "hooks.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct io_kiocb {
        void *ctx;
};
struct wait_queue_entry {
        void *private;
};
#pragma clang attribute pop

struct ring_wait {
        const struct task_struct *task;
        __u64 since_usec;
        __u64 cgroup_id;
        __u32 tid;
        __u32 tgid;
};

/* The latest wait on each ring. */
MAP(ring_waits, BPF_MAP_TYPE_LRU_HASH, 1024, __u64, struct ring_wait);

/* The including file defines it. It runs in an interrupt, so the current task is somebody else. */
static __always_inline void count_ring_wait(const struct ring_wait *wait, __u64 usec);

static __always_inline int begin_ring_wait(const void *ring) {
        const struct task_struct *task = bpf_get_current_task_btf();
        struct ring_wait wait = { task, now_usec(), bpf_get_current_cgroup_id(), task->pid, task->tgid },
                         *known = bpf_map_lookup_elem(&ring_waits, &ring);

        if (known)
                *known = wait;
        else
                bpf_map_update_elem(&ring_waits, &ring, &wait, BPF_ANY);
        return 0;
}

static __always_inline int complete_disk_request(const struct io_kiocb *request) {
        if (!bpf_core_type_exists(struct io_kiocb))
                return 0;
        const void *ring = BPF_CORE_READ(request, ctx);
        struct ring_wait *wait = bpf_map_lookup_elem(&ring_waits, &ring);

        if (!wait || !is_in_iowait(wait->task))
                return 0;
        __u64 since_usec = wait->since_usec, end_usec = now_usec();
        wait->since_usec = end_usec;
        if (end_usec > since_usec)
                count_ring_wait(wait, end_usec - since_usec);
        return 0;
}

ON_TRACEPOINT("io_uring_cqring_wait", ring_wait_begin, begin_ring_wait(arguments[0]))
/* Direct I/O. Its kiocb is the start of the request. */
ON_ENTRY("io_complete_rw", ring_direct_end, complete_disk_request(arguments[0]))
/* A read through the cache. The rest sleeps in the ring's workers, as any task does. */
ON_ENTRY("io_async_buf_func", ring_cached_end,
         complete_disk_request(BPF_CORE_READ((const struct wait_queue_entry *)arguments[0], private)))
