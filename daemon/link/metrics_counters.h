/* SPDX-License-Identifier: MIT */
#pragma once

/* Counts of what reliefd has decided since it started, for the metrics. */

#include <jansson.h>

#include "common/model/decisions.h"

#define REACTION_BUCKETS 10

typedef enum StepFate {
        FATE_OK,
        FATE_OBSERVED,
        FATE_FAILED,
        FATE_SKIPPED,
        FATE_COUNT,
} StepFate;

typedef struct MetricsCounters {
        uint64_t n_incidents[RESOURCE_COUNT];
        uint64_t n_exhausted[RESOURCE_COUNT];
        uint64_t n_steps[ACTION_TYPE_COUNT][FATE_COUNT];
        uint64_t n_reactions_within[REACTION_BUCKETS];
        uint64_t n_reactions;
        uint64_t reactions_usec;
        uint64_t unanswered[INCIDENTS_MAX]; /* the latest incidents, until each has its first action */
        unsigned n_announced;
} MetricsCounters;

void metrics_counters_add(MetricsCounters *counters, const Event *event);
json_t *metrics_counters_json(const MetricsCounters *counters);
