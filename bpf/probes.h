/* SPDX-License-Identifier: MIT */
#pragma once

/* The loader of the stall probes, and their totals. Totals include the stalls still in progress. */

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef RELIEFD_WITHOUT_BPF
#define BPF_NEEDS "a build with -Dbpf=enabled"
#else
#define BPF_NEEDS "CAP_BPF, CAP_PERFMON, a kernel with BTF and fentry, and no confidentiality lockdown"
#endif

typedef struct Probes Probes;

typedef struct StallTotals {
        uint64_t memstall_usec;
        uint64_t iowait_usec;
} StallTotals;

int probes_load(Probes **ret);
void probes_free(Probes *probes);

/* The descriptor of the hook with that index, or -1 past the last. A hook lasts until its last close(). */
int probes_link_fd(const Probes *probes, int index);

/* Of the tasks in this very cgroup, not its subtree. They start again if its entry was evicted. */
StallTotals probes_read_cgroup(const Probes *probes, uint64_t cgroup_id);

typedef void (*TaskVisitor)(pid_t tid, StallTotals totals, void *userdata);
void probes_each_task(const Probes *probes, TaskVisitor visit, void *userdata);
