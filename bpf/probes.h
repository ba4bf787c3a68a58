/* SPDX-License-Identifier: MIT */
#pragma once

/* The loader of the stall probes, and their totals. Totals include the stalls still in progress. */

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef RELIEFD_WITHOUT_BPF
#define BPF_NEEDS "a build with -Dbpf=enabled"
#else
#define BPF_NEEDS                                                                                            \
        "CAP_BPF, CAP_PERFMON, a kernel with BTF and fentry or kprobes, and no confidentiality lockdown"
#endif

typedef struct Probes Probes;

typedef struct StallTotals {
        uint64_t memstall_usec;
        uint64_t iowait_usec;
} StallTotals;

int probes_load(Probes **ret);
void probes_free(Probes *probes);

/* Closes each hook's descriptor of which `keep` has made a copy, by which the hook then lasts. */
void probes_hand_over(Probes *probes, int (*keep)(int keeper_fd, int fd), int keeper_fd);

/* Of the tasks in this very cgroup, not its subtree. They start again if its entry was evicted. */
StallTotals probes_read_cgroup(const Probes *probes, uint64_t cgroup_id);

typedef void (*TaskVisitor)(pid_t tid, StallTotals totals, void *userdata);
void probes_each_task(const Probes *probes, TaskVisitor visit, void *userdata);
