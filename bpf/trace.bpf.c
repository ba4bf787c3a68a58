/* SPDX-License-Identifier: MIT OR GPL-2.0-only */

/* Each process's waits and the files that it uses. These hooks are on hot paths, so they are attached only
 * while "reliefctl trace" runs. */

#include "trace.h"

#include <linux/magic.h>

#include "hooks.bpf.h"
#include "io_uring.bpf.h"

#define MAY_WRITE 2
#define S_IFMT 0170000
#define S_IFREG 0100000
#define S_IFBLK 0060000
#define PATH_DEPTH_MAX 20

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct super_block {
        __u32 s_dev;
        unsigned long s_magic;
};
struct inode {
        unsigned short i_mode;
        unsigned long i_ino;
        long long i_size;
        __u32 i_generation;
        struct super_block *i_sb;
};
struct qstr {
        const unsigned char *name;
};
struct dentry {
        struct dentry *d_parent;
        struct qstr d_name;
};
struct vfsmount {
        struct dentry *mnt_root;
};
struct mount {
        struct mount *mnt_parent;
        struct dentry *mnt_mountpoint;
        struct vfsmount mnt;
};
struct path {
        struct vfsmount *mnt;
        struct dentry *dentry;
};
struct file {
        struct path f_path;
        struct inode *f_inode;
};
struct vm_area_struct {
        struct file *vm_file;
};
struct vm_fault {
        struct vm_area_struct *vma;
};
#pragma clang attribute pop

MAP(control, BPF_MAP_TYPE_ARRAY, 1, __u32, struct trace_control);
MAP(zeroes, BPF_MAP_TYPE_ARRAY, 1, __u32,
    struct trace_path); /* the largest value, and too large for the stack */
MAP(running_since, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, __u64);
MAP(tasks, BPF_MAP_TYPE_LRU_HASH, 16384, __u32, struct trace_task);
MAP(processes, BPF_MAP_TYPE_HASH, 4096, struct trace_process_key, struct trace_process);
MAP(files, BPF_MAP_TYPE_HASH, 8192, struct trace_file_key, struct trace_file);
MAP(paths, BPF_MAP_TYPE_HASH, 2048, struct trace_inode, struct trace_path);

static __always_inline void *only_entry(void *map) {
        return bpf_map_lookup_elem(map, &(__u32){ 0 });
}

static __always_inline int is_traced(const struct task_struct *task) {
        const struct trace_control *state = only_entry(&control);

        return state && state->is_on && !(task->flags & PF_KTHREAD) && task->pid != 0;
}

static __always_inline void *add(void *map, const void *key) {
        struct trace_control *state = only_entry(&control);
        const void *blank = only_entry(&zeroes);

        if (blank)
                bpf_map_update_elem(map, key, blank, BPF_NOEXIST);
        void *value = bpf_map_lookup_elem(map, key);
        if (!value && state)
                __sync_fetch_and_add(&state->n_dropped, 1);
        return value;
}

static __always_inline struct trace_process_key key_of(const struct task_struct *task) {
        return (struct trace_process_key){ task_cgroup_id(task), task->tgid };
}

static __always_inline struct trace_process *process_of(const struct task_struct *task) {
        struct trace_process_key key = key_of(task);
        struct trace_process *process = bpf_map_lookup_elem(&processes, &key) ?: add(&processes, &key);

        /* Each time: it changes at exec. */
        if (process)
                __builtin_memcpy(process->name, task->group_leader->comm, sizeof(process->name));
        return process;
}

static __always_inline struct trace_task *state_of(const struct task_struct *task) {
        __u32 tid = task->pid;

        return is_traced(task) ? bpf_map_lookup_elem(&tasks, &tid) ?: add(&tasks, &tid) : NULL;
}

static __always_inline int begin(const struct task_struct *task, int wait) {
        struct trace_task *state = state_of(task);

        if (!state)
                return 0;
        state->since_usec[wait] = now_usec();
        if (wait == WAIT_MEMSTALL)
                state->memstall_kind = state->next_memstall_kind;
        /* So that the loader can count a stall that outlasts the trace. */
        if (wait != WAIT_RUN_QUEUE && process_of(task))
                state->process = key_of(task);
        return 0;
}

static __always_inline int end(const struct task_struct *task, int wait) {
        struct trace_task *state = state_of(task);

        if (!state || state->since_usec[wait] == 0)
                return 0;
        struct trace_process *process = process_of(task);
        if (process)
                trace_add_wait(process, state, wait, now_usec() - state->since_usec[wait]);
        state->since_usec[wait] = 0;
        return 0;
}

/* Stalls, as in stalls.bpf.c. */

ON_ENTRY("psi_memstall_enter", memstall_enter,
         enters_nested_stall() ? 0 : begin(bpf_get_current_task_btf(), WAIT_MEMSTALL))
ON_ENTRY("psi_memstall_leave", memstall_leave,
         leaves_nested_stall(arguments[0]) ? 0 : end(bpf_get_current_task_btf(), WAIT_MEMSTALL))
ON_ENTRY("io_schedule", iowait_enter, begin(bpf_get_current_task_btf(), WAIT_IOWAIT))
ON_RETURN("io_schedule", iowait_leave, end(bpf_get_current_task_btf(), WAIT_IOWAIT))
ON_ENTRY("io_schedule_timeout", timed_enter, begin(bpf_get_current_task_btf(), WAIT_IOWAIT))
ON_RETURN("io_schedule_timeout", timed_leave, end(bpf_get_current_task_btf(), WAIT_IOWAIT))

static __always_inline void count_ring_wait(const struct ring_wait *wait, __u64 usec) {
        const struct trace_control *switches = only_entry(&control);
        struct trace_process_key key = { wait->cgroup_id, wait->tgid };
        struct trace_process *process = bpf_map_lookup_elem(&processes, &key);
        struct trace_task *state = bpf_map_lookup_elem(&tasks, &wait->tid);

        /* Both were added when it left its CPU. */
        if (switches && switches->is_on && process && state && state->since_usec[WAIT_IOWAIT] == 0)
                trace_add_wait(process, state, WAIT_IOWAIT, usec);
}

/* The kind of a memory stall shows in what runs within it, or in what it runs within. One that shows neither
 * waits for a page of a file. */

static __always_inline int within(int kind) {
        struct trace_task *state = state_of(bpf_get_current_task_btf());

        if (state)
                state->memstall_kind = kind;
        return 0;
}

static __always_inline int around(int kind) {
        struct trace_task *state = state_of(bpf_get_current_task_btf());

        if (state)
                state->next_memstall_kind = kind;
        return 0;
}

ON_TRACEPOINT("mm_vmscan_direct_reclaim_begin", direct_reclaim, within(MEMSTALL_DIRECT_RECLAIM))
ON_TRACEPOINT("mm_vmscan_memcg_reclaim_begin", limit_reclaim, within(MEMSTALL_OWN_LIMIT))
ON_TRACEPOINT("mm_compaction_try_to_compact_pages", compaction, within(MEMSTALL_COMPACTION))
ON_ENTRY("do_swap_page", swap_enter, around(MEMSTALL_SWAP_IN))
ON_RETURN("do_swap_page", swap_leave, around(MEMSTALL_REFAULT))
ON_ENTRY("mem_cgroup_handle_over_high", high_enter, around(MEMSTALL_OWN_LIMIT))
ON_RETURN("mem_cgroup_handle_over_high", high_leave, around(MEMSTALL_REFAULT))
ON_ENTRY("__mem_cgroup_handle_over_high", inner_high_enter, around(MEMSTALL_OWN_LIMIT))
ON_RETURN("__mem_cgroup_handle_over_high", inner_high_leave, around(MEMSTALL_REFAULT))

/* The run queue. */

SEC("tp_btf/sched_wakeup")
int wakeup(const struct task_struct *const *arguments) {
        return begin(arguments[0], WAIT_RUN_QUEUE);
}

SEC("tp_btf/sched_switch")
int task_switch(const struct task_struct *const *arguments) {
        const struct task_struct *previous = arguments[1];
        __u64 *since_usec = only_entry(&running_since), switch_usec = now_usec();
        struct trace_task *state = state_of(previous);
        struct trace_process *process = state ? process_of(previous) : NULL;
        int was_preempted = (unsigned long)arguments[0] & 1;

        if (!since_usec)
                return 0;
        if (state)
                state->since_usec[WAIT_RUN_QUEUE] = was_preempted || previous->__state == 0 ? switch_usec : 0;
        if (process && *since_usec != 0)
                __sync_fetch_and_add(&process->cpu_usec, switch_usec - *since_usec);
        *since_usec = is_traced(arguments[2]) ? switch_usec : 0;
        /* For the returns that a kretprobe misses. */
        if (is_in_iowait(arguments[2]))
                end(arguments[2], WAIT_IOWAIT);
        return end(arguments[2], WAIT_RUN_QUEUE);
}

/* Files. bpf_d_path() is not allowed on the fault path, so the names are gathered by hand. */

static __always_inline void note_path(struct trace_path *path, const struct file *file) {
        struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
        struct mount *mount = (void *)BPF_CORE_READ(file, f_path.mnt) -
                              __builtin_preserve_field_info(((struct mount *)0)->mnt, BPF_FIELD_BYTE_OFFSET);

        for (int depth = 0; depth < PATH_DEPTH_MAX; depth++) {
                struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
                __u32 length = *(volatile __u32 *)&path->length;

                if (length >= TRACE_PATH_BYTES)
                        return;
                if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
                        struct mount *outer = BPF_CORE_READ(mount, mnt_parent);

                        path->is_whole = outer == mount;
                        if (outer == mount)
                                return;
                        dentry = BPF_CORE_READ(mount, mnt_mountpoint);
                        mount = outer;
                        continue;
                }
                long size = bpf_probe_read_kernel_str(&path->names[length & (TRACE_PATH_BYTES - 1)],
                                                      TRACE_NAME_BYTES, BPF_CORE_READ(dentry, d_name.name));
                if (size <= 0)
                        return;
                path->length = length + size;
                if (parent == dentry)
                        return;
                dentry = parent;
        }
}

static __always_inline int holds_data(const struct inode *inode) {
        unsigned long magic = BPF_CORE_READ(inode, i_sb, s_magic),
                      type = BPF_CORE_READ(inode, i_mode) & S_IFMT;

        return (type == S_IFREG || type == S_IFBLK) && magic != PROC_SUPER_MAGIC && magic != SYSFS_MAGIC &&
               magic != CGROUP_SUPER_MAGIC && magic != CGROUP2_SUPER_MAGIC;
}

static __always_inline void add_access(struct trace_file *use, int access, __u64 bytes) {
        __sync_fetch_and_add(&use->counts[access], 1);
        __sync_fetch_and_add(&use->bytes[access], bytes);
}

static __always_inline int count_access(const struct file *file, int access, __u64 bytes) {
        const struct task_struct *task = bpf_get_current_task_btf();
        const struct inode *inode = BPF_CORE_READ(file, f_inode);

        if (!is_traced(task) || !holds_data(inode))
                return 0;
        struct trace_file_key key = { key_of(task),
                                      { BPF_CORE_READ(inode, i_sb, s_dev), BPF_CORE_READ(inode, i_ino),
                                        BPF_CORE_READ(inode, i_generation) } };
        struct trace_file *use = bpf_map_lookup_elem(&files, &key);
        if (use) {
                add_access(use, access, bytes);
                return 0;
        }

        if (!process_of(task) || !(use = add(&files, &key)))
                return 0;
        add_access(use, access, bytes);
        /* Only the one who makes the entry fills it in. */
        const void *blank = only_entry(&zeroes);
        struct trace_path *path = blank && bpf_map_update_elem(&paths, &key.inode, blank, BPF_NOEXIST) == 0
                                          ? bpf_map_lookup_elem(&paths, &key.inode)
                                          : NULL;
        if (path)
                note_path(path, file);
        return 0;
}

/* A read gets no more than a regular file has left. */
static __always_inline int note_size(const struct file *file, const void *position, __u64 bytes,
                                     int is_read) {
        const struct inode *inode = BPF_CORE_READ(file, f_inode);
        struct trace_task *state = state_of(bpf_get_current_task_btf());
        long long offset = 0, size = BPF_CORE_READ(inode, i_size);

        bpf_probe_read_kernel(&offset, sizeof(offset), position);
        __u64 left = size > offset ? size - offset : 0;
        if (state)
                state->call_bytes =
                        is_read && (BPF_CORE_READ(inode, i_mode) & S_IFMT) == S_IFREG && left < bytes ? left
                                                                                                      : bytes;
        return 0;
}

/* This knows the size of every call. Some kernels have it inlined in the next two. */
ON_ENTRY("rw_verify_area", any_size,
         note_size(arguments[1], arguments[2], (__u64)arguments[3], (int)(long)arguments[0] == 0))
ON_ENTRY("vfs_read", read_size, note_size(arguments[0], arguments[3], (__u64)arguments[2], 1))
ON_ENTRY("vfs_write", write_size, note_size(arguments[0], arguments[3], (__u64)arguments[2], 0))

static __always_inline int count_call(const struct file *file, unsigned long permissions) {
        struct trace_task *state = state_of(bpf_get_current_task_btf());
        __u64 bytes = state ? state->call_bytes : 0;

        if (state)
                state->call_bytes = 0;
        return count_access(file, permissions & MAY_WRITE ? ACCESS_WRITE : ACCESS_READ, bytes);
}

/* Every kind of read and write passes here, those of AIO and io_uring too. */
ON_ENTRY("security_file_permission", file_access, count_call(arguments[0], (unsigned long)arguments[1]))
ON_ENTRY("filemap_fault", file_fault,
         count_access(BPF_CORE_READ((const struct vm_fault *)arguments[0], vma, vm_file), ACCESS_FAULT, 0))
