/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* What the probes and the tracer both need to hook the kernel. A function's hook is two programs, of which
 * hooks.c loads one: fentry where that attaches, or else a kprobe. */

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct pt_regs___x86 {
        unsigned long di, si, dx, cx;
};
struct user_pt_regs {
        __u64 regs[4];
};
struct kernfs_node {
        __u64 id;
};
struct cgroup {
        struct kernfs_node *kn;
};
struct css_set {
        struct cgroup *dfl_cgrp;
};
struct task_struct {
        unsigned int __state;
        unsigned int flags;
        unsigned int in_iowait : 1;
        unsigned int in_memstall : 1;
        int pid;
        int tgid;
        struct task_struct *group_leader;
        char comm[16];
        struct css_set *cgroups;
};
#pragma clang attribute pop

#define MAP(name, map_type, entries, key_type, value_type)                                                   \
        struct {                                                                                             \
                __uint(type, map_type);                                                                      \
                __uint(max_entries, entries);                                                                \
                __type(key, key_type);                                                                       \
                __type(value, value_type);                                                                   \
        } name SEC(".maps") /* NOLINT(bugprone-macro-parentheses) */

#define REGISTER(context, x86_name, arm64_number)                                                            \
        (const void *)(bpf_core_field_exists(((struct pt_regs___x86 *)0)->di)                                \
                               ? BPF_CORE_READ((struct pt_regs___x86 *)(context), x86_name)                  \
                               : BPF_CORE_READ((struct user_pt_regs *)(context), regs[arm64_number]))

#define TWINS(quick, slow, function, name, call)                                                             \
        SEC(quick "/" function) int name(const void *const *arguments __attribute__((unused))) {             \
                return call;                                                                                 \
        }                                                                                                    \
        SEC(slow "/" function) int name##_kprobe(const void *context) {                                      \
                const void *arguments[]                                                                      \
                        __attribute__((unused)) = { REGISTER(context, di, 0), REGISTER(context, si, 1),      \
                                                    REGISTER(context, dx, 2), REGISTER(context, cx, 3) };    \
                return call;                                                                                 \
        }

/* `call` may use `arguments`, and must read what they point to through a helper. */
#define ON_ENTRY(function, name, call) TWINS("fentry", "kprobe", function, name, call)
/* A kretprobe misses returns while many tasks sleep in the function. */
#define ON_RETURN(function, name, call) TWINS("fexit", "kretprobe", function, name, call)

#define ON_TRACEPOINT(tracepoint, name, call)                                                                \
        SEC("tp_btf/" tracepoint) int name(const void *const *arguments __attribute__((unused))) {           \
                return call;                                                                                 \
        }

static __always_inline __u64 now_usec(void) {
        return bpf_ktime_get_ns() / 1000;
}

static __always_inline __u64 task_cgroup_id(const struct task_struct *task) {
        return task->cgroups->dfl_cgrp->kn->id;
}

static __always_inline int is_in_iowait(const struct task_struct *task) {
        return BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) != 0;
}

/* Memory stalls nest, and only the outermost counts. */
static __always_inline int enters_nested_stall(void) {
        struct task_struct *task = bpf_get_current_task_btf();

        return BPF_CORE_READ_BITFIELD_PROBED(task, in_memstall) != 0;
}

static __always_inline int leaves_nested_stall(const void *flags) {
        unsigned long was_nested = 0;

        bpf_probe_read_kernel(&was_nested, sizeof(was_nested), flags);
        return was_nested != 0;
}
