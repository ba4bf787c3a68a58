/* SPDX-License-Identifier: MIT OR GPL-2.0-only */

/* Time spent stalled on memory and waiting for I/O, by task and by leaf cgroup. The hooks are on the
 * paths of a task that stalls or waits on an io_uring, so other tasks do not pay for them. */

#include "stalls.h"

#include "hooks.bpf.h"
#include "io_uring.bpf.h"

/* Both are allocated beforehand: the probes run when memory is short. */
MAP(tasks, BPF_MAP_TYPE_LRU_HASH, 8192, __u32, struct task_stalls);
MAP(cgroups, BPF_MAP_TYPE_LRU_HASH, 8192, __u64, struct cgroup_stalls);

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
        const struct task_struct *current = bpf_get_current_task_btf();
        __u32 tid = current->pid;
        __u64 cgroup_id = task_cgroup_id(current);

        /* kswapd counts as stalled for as long as it works. */
        if (current->flags & (PF_KTHREAD | PF_EXITING))
                return 0;
        struct task_stalls *task = find_or_add(&tasks, &tid);
        struct cgroup_stalls *cgroup = find_or_add(&cgroups, &cgroup_id);
        if (!task || !cgroup)
                return 0;

        drop_open_stall(task, probe);
        task->since_usec[probe] = now_usec();
        task->cgroup_id[probe] = cgroup_id;
        __sync_fetch_and_add(&cgroup->tallies[probe], 1 - (task->since_usec[probe] << TALLY_OPEN_BITS));
        return 0;
}

static __always_inline int end_for(__u32 tid, int probe) {
        struct task_stalls *task = bpf_map_lookup_elem(&tasks, &tid);

        if (task && task->since_usec[probe] != 0)
                close_stall(task, probe, now_usec());
        return 0;
}

static __always_inline int end(int probe) {
        return end_for(bpf_get_current_pid_tgid(), probe);
}

static __always_inline void count_ring_wait(const struct ring_wait *wait, __u64 usec) {
        struct task_stalls *task = find_or_add(&tasks, &wait->tid);
        struct cgroup_stalls *cgroup = find_or_add(&cgroups, &wait->cgroup_id);

        /* With a stall open, it has left the ring and waits for something else. */
        if (!task || !cgroup || task->since_usec[PROBE_IOWAIT] != 0)
                return;
        task->total_usec[PROBE_IOWAIT] += usec;
        __sync_fetch_and_add(&cgroup->tallies[PROBE_IOWAIT], usec << TALLY_OPEN_BITS);
}

ON_ENTRY("psi_memstall_enter", memstall_enter, enters_nested_stall() ? 0 : begin(PROBE_MEMSTALL))
ON_ENTRY("psi_memstall_leave", memstall_leave, leaves_nested_stall(arguments[0]) ? 0 : end(PROBE_MEMSTALL))

/* Page faults and synced writes sleep in io_schedule(), direct reads in io_schedule_timeout(). */
ON_ENTRY("io_schedule", iowait_enter, begin(PROBE_IOWAIT))
ON_RETURN("io_schedule", iowait_leave, end(PROBE_IOWAIT))
ON_ENTRY("io_schedule_timeout", timed_iowait_enter, begin(PROBE_IOWAIT))
ON_RETURN("io_schedule_timeout", timed_iowait_leave, end(PROBE_IOWAIT))

/* Loaded only beside kprobes, for the returns that they miss. */
SEC("tp_btf/sched_switch")
int iowait_switch(const struct task_struct *const *arguments) {
        return is_in_iowait(arguments[2]) ? end_for(arguments[2]->pid, PROBE_IOWAIT) : 0;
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
