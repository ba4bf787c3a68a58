/* SPDX-License-Identifier: MIT OR GPL-2.0-only */

/* Time spent stalled on memory and waiting for I/O, by task and by leaf cgroup. The hooks are on the
 * paths of a task that stalls, so a host without stalls does not pay for them. */

#include "stalls.h"

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct task_struct {
        unsigned int flags;
        unsigned int in_memstall : 1;
} __attribute__((preserve_access_index));

struct kernfs_node {
        __u64 id;
} __attribute__((preserve_access_index));

struct cgroup {
        struct kernfs_node *kn;
} __attribute__((preserve_access_index));

/* Both are allocated beforehand: the probes run when memory is short. */
struct {
        __uint(type, BPF_MAP_TYPE_LRU_HASH);
        __uint(max_entries, 8192);
        __type(key, __u32);
        __type(value, struct task_stalls);
} tasks SEC(".maps");

struct {
        __uint(type, BPF_MAP_TYPE_LRU_HASH);
        __uint(max_entries, 8192);
        __type(key, __u64);
        __type(value, struct cgroup_stalls);
} cgroups SEC(".maps");

static __always_inline void *find_or_add(void *map, const void *key) {
        const struct task_stalls zeroes = { 0 }; /* the larger of the two values */
        void *value = bpf_map_lookup_elem(map, key);

        if (value)
                return value;
        bpf_map_update_elem(map, key, &zeroes, BPF_NOEXIST);
        return bpf_map_lookup_elem(map, key);
}

static __always_inline void close_stall(struct task_stalls *task, int probe, __u64 end_usec) {
        struct cgroup_stalls *cgroup = bpf_map_lookup_elem(&cgroups, &task->cgroup_id[probe]);

        if (cgroup)
                __sync_fetch_and_add(&cgroup->tallies[probe], (end_usec << TALLY_OPEN_BITS) - 1);
        task->total_usec[probe] += end_usec - task->since_usec[probe];
        task->since_usec[probe] = 0;
}

/* The kernel may skip a probe. A stall whose end was missed counts for nothing. */
static __always_inline void drop_open_stall(struct task_stalls *task, int probe) {
        if (task->since_usec[probe] != 0)
                close_stall(task, probe, task->since_usec[probe]);
}

static __always_inline int begin(int probe) {
        __u32 tid = bpf_get_current_pid_tgid();
        __u64 cgroup_id = bpf_get_current_cgroup_id();

        /* kswapd counts as stalled for as long as it works. */
        if (bpf_get_current_task_btf()->flags & (PF_KTHREAD | PF_EXITING))
                return 0;
        struct task_stalls *task = find_or_add(&tasks, &tid);
        struct cgroup_stalls *cgroup = find_or_add(&cgroups, &cgroup_id);
        if (!task || !cgroup)
                return 0;

        drop_open_stall(task, probe);
        task->since_usec[probe] = bpf_ktime_get_ns() / 1000;
        task->cgroup_id[probe] = cgroup_id;
        __sync_fetch_and_add(&cgroup->tallies[probe], 1 - (task->since_usec[probe] << TALLY_OPEN_BITS));
        return 0;
}

static __always_inline int end(int probe) {
        __u32 tid = bpf_get_current_pid_tgid();
        struct task_stalls *task = bpf_map_lookup_elem(&tasks, &tid);

        if (task && task->since_usec[probe] != 0)
                close_stall(task, probe, bpf_ktime_get_ns() / 1000);
        return 0;
}

/* Memory stalls nest, and only the outermost counts. */
SEC("fentry/psi_memstall_enter")
int memstall_enter(void) {
        struct task_struct *task = bpf_get_current_task_btf();

        return BPF_CORE_READ_BITFIELD_PROBED(task, in_memstall) ? 0 : begin(PROBE_MEMSTALL);
}

SEC("fentry/psi_memstall_leave")
int memstall_leave(const void *const *arguments) {
        unsigned long was_nested = 0;

        bpf_probe_read_kernel(&was_nested, sizeof(was_nested), arguments[0]);
        return was_nested ? 0 : end(PROBE_MEMSTALL);
}

/* Page faults and synced writes sleep in io_schedule(), direct reads in io_schedule_timeout(). */
SEC("fentry/io_schedule")
int iowait_enter(void) {
        return begin(PROBE_IOWAIT);
}

SEC("fexit/io_schedule")
int iowait_leave(void) {
        return end(PROBE_IOWAIT);
}

SEC("fentry/io_schedule_timeout")
int timed_iowait_enter(void) {
        return begin(PROBE_IOWAIT);
}

SEC("fexit/io_schedule_timeout")
int timed_iowait_leave(void) {
        return end(PROBE_IOWAIT);
}

SEC("tp_btf/sched_process_exit")
int task_exit(void) {
        __u32 tid = bpf_get_current_pid_tgid();
        struct task_stalls *task = bpf_map_lookup_elem(&tasks, &tid);

        if (!task)
                return 0;
        drop_open_stall(task, PROBE_MEMSTALL);
        drop_open_stall(task, PROBE_IOWAIT);
        bpf_map_delete_elem(&tasks, &tid);
        return 0;
}

SEC("tp_btf/cgroup_rmdir")
int cgroup_removal(const struct cgroup *const *arguments) {
        __u64 cgroup_id = arguments[0]->kn->id;

        bpf_map_delete_elem(&cgroups, &cgroup_id);
        return 0;
}
