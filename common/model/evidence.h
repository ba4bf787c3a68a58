/* SPDX-License-Identifier: MIT */
#pragma once

/* The figures behind a diagnosis and a choice of culprit. They explain a decision, and take no part in one.
 */

#include "common/model/frame.h"

#define CANDIDATES_MAX 5

typedef struct Candidate {
        char cgroup[CGROUP_PATH_MAX];
        Names names;
        bool is_target;
        double score; /* a share of the disk or the CPUs; for memory, bytes, or bytes a second by growth */
        Memory memory;
        double growth_bytes_per_sec;
        double turnover_bytes_per_sec;
} Candidate;

typedef struct Evidence {
        uint64_t at_usec;
        uint64_t woke_usec;
        Condition condition;
        Slot sufferer; /* SLOT_NONE: it is headroom that is short */
        Slot culprit;

        /* The sufferer's. */
        double pressure_shares[RESOURCE_COUNT];
        bool has_probes;
        double memstall_share;
        double iowait_share;
        double refault_bytes_per_sec;
        Memory memory;

        uint64_t ram_bytes;
        uint64_t headroom_bytes;
        bool host_reclaims;
        Device disk; /* the sufferer's; 0 if it has none */
        double disk_busy_share;
        double own_disk_share;

        bool by_growth;
        Candidate candidates[CANDIDATES_MAX]; /* from the top score down; the rest have no name */
} Evidence;
