/* SPDX-License-Identifier: MIT */
#pragma once

/* The figures of one scrape. The loop only copies them; another thread turns them into JSON. */

#include "common/base/limitation.h"
#include "common/protocol/link.h"
#include "daemon/learnt.h"
#include "daemon/link/metrics_counters.h"
#include "policy/policy.h"

typedef struct WorkloadMetrics {
        const char *cgroup; /* these three are in MetricsSnapshot.text */
        const char *pod;
        const char *container;
        uint64_t stall_usec[RESOURCE_COUNT * STALL_KIND_COUNT];
        uint64_t cpu_usec;
        uint64_t memory_bytes;
        uint64_t disk_bytes;
        uint64_t working_set_bytes; /* 0: not measured */
        uint64_t given_back_bytes;
        uint8_t blamed_for; /* bits index Resource */
        bool is_watched;
} WorkloadMetrics;

typedef struct MetricsSnapshot {
        MetricsCounters counters;
        uint64_t n_dropped_entries;
        uint64_t ram_bytes;
        uint64_t headroom_bytes;
        uint64_t given_back_bytes;
        uint64_t n_standing_claims; /* in force */
        uint64_t n_holds[ACTION_TYPE_COUNT];
        uint64_t n_open_incidents[RESOURCE_COUNT];
        bool is_limited[LIMITATION_COUNT];
        bool is_enforcing;
        bool is_paused;
        unsigned n_omitted;
        unsigned n_rows;
        size_t text_length;
        WorkloadMetrics rows[SNAPSHOT_WORKLOADS_MAX];
        char text[SNAPSHOT_WORKLOADS_MAX * (CGROUP_PATH_MAX + sizeof(Names))];
} MetricsSnapshot;

/* Fills in all but the counters and the dropped entries. */
void metrics_snapshot_take(MetricsSnapshot *snapshot, const Config *config, const Policy *policy,
                           const Learnt *learnt, const Frame *frame);
json_t *metrics_snapshot_json(const MetricsSnapshot *snapshot);
