/* SPDX-License-Identifier: MIT */
#include "daemon/link/metrics_counters.h"

#include "common/protocol/json.h"

static const uint64_t bucket_usec[REACTION_BUCKETS] = { MSEC(5),   MSEC(10),  MSEC(25), MSEC(50), MSEC(100),
                                                        MSEC(250), MSEC(500), SEC(1),   SEC(5),   SEC(30) };
static const char *const fate_names[FATE_COUNT] = { "ok", "observed", "failed", "skipped" };

static void count_reaction(MetricsCounters *counters, const Event *event) {
        for (unsigned i = 0; i < INCIDENTS_MAX; i++) {
                if (counters->unanswered[i] != event->incident)
                        continue;
                counters->unanswered[i] = 0;
                counters->n_reactions++;
                counters->reactions_usec += event->reaction_usec;
                for (unsigned bucket = 0; bucket < REACTION_BUCKETS; bucket++)
                        counters->n_reactions_within[bucket] += event->reaction_usec <= bucket_usec[bucket];
        }
}

void metrics_counters_add(MetricsCounters *counters, const Event *event) {
        if (event->is_minor)
                return;
        if (event->type == EVENT_INCIDENT) {
                counters->n_incidents[event->cause]++;
                counters->unanswered[counters->n_announced++ % INCIDENTS_MAX] = event->incident;
        } else if (event->type == EVENT_EXHAUSTED) {
                counters->n_exhausted[event->cause]++;
        } else if (event->type == EVENT_SKIPPED) {
                counters->n_steps[event->action][FATE_SKIPPED]++;
        } else if (event->type == EVENT_ACTION && event->reason == REASON_FAILED) {
                counters->n_steps[event->action][FATE_FAILED]++;
        } else if (event->type == EVENT_ACTION && event->reason != REASON_EASED) {
                counters->n_steps[event->action][event->reason == REASON_OK ? FATE_OK : FATE_OBSERVED]++;
                count_reaction(counters, event);
        }
}

json_t *metrics_counters_json(const MetricsCounters *counters) {
        json_t *steps = json_object(), *buckets = json_array();

        for (ActionType type = 0; type < ACTION_TYPE_COUNT; type++)
                json_object_set_new(steps, action_type_names[type],
                                    counts_json(fate_names, counters->n_steps[type], FATE_COUNT));
        for (unsigned i = 0; i < REACTION_BUCKETS; i++)
                json_array_append_new(buckets,
                                      json_pack("{sI sI}", "within_usec", (json_int_t)bucket_usec[i], "count",
                                                (json_int_t)counters->n_reactions_within[i]));
        return json_pack("{so so so s{so sI sI}}", "incidents",
                         counts_json(resource_names, counters->n_incidents, RESOURCE_COUNT), "exhausted",
                         counts_json(resource_names, counters->n_exhausted, RESOURCE_COUNT), "actions", steps,
                         "reactions", "buckets", buckets, "count", (json_int_t)counters->n_reactions,
                         "sum_usec", (json_int_t)counters->reactions_usec);
}
