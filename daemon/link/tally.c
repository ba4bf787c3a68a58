/* SPDX-License-Identifier: MIT */
#include "daemon/link/tally.h"

#include "common/protocol/json.h"

static const uint64_t bucket_usec[REACTION_BUCKETS] = { MSEC(5),   MSEC(10),  MSEC(25), MSEC(50), MSEC(100),
                                                        MSEC(250), MSEC(500), SEC(1),   SEC(5),   SEC(30) };
static const char *const fate_names[FATE_COUNT] = { "ok", "observed", "failed", "skipped" };

static void count_reaction(Tally *tally, const Event *event) {
        for (unsigned i = 0; i < RULES_MAX; i++) {
                if (tally->unanswered[i] != event->incident)
                        continue;
                tally->unanswered[i] = 0;
                tally->n_reactions++;
                tally->reactions_usec += event->reaction_usec;
                for (unsigned bucket = 0; bucket < REACTION_BUCKETS; bucket++)
                        tally->n_reactions_within[bucket] += event->reaction_usec <= bucket_usec[bucket];
        }
}

void tally_count(Tally *tally, const Event *event) {
        if (event->type == EVENT_INCIDENT) {
                tally->n_incidents[event->cause]++;
                tally->unanswered[tally->n_announced++ % RULES_MAX] = event->incident;
        } else if (event->type == EVENT_EXHAUSTED) {
                tally->n_exhausted[event->cause]++;
        } else if (event->type == EVENT_SKIPPED) {
                tally->n_steps[event->action][FATE_SKIPPED]++;
        } else if (event->type == EVENT_ACTION && event->reason == REASON_FAILED) {
                tally->n_steps[event->action][FATE_FAILED]++;
        } else if (event->type == EVENT_ACTION && event->reason != REASON_EASED) {
                tally->n_steps[event->action][event->reason == REASON_OK ? FATE_OK : FATE_OBSERVED]++;
                count_reaction(tally, event);
        }
}

json_t *tally_json(const Tally *tally) {
        json_t *steps = json_object(), *buckets = json_array();

        for (ActionType type = 0; type < ACTION_TYPE_COUNT; type++)
                json_object_set_new(steps, action_type_names[type],
                                    counts_json(fate_names, tally->n_steps[type], FATE_COUNT));
        for (unsigned i = 0; i < REACTION_BUCKETS; i++)
                json_array_append_new(buckets, json_pack("{sI sI}", "within_usec", (json_int_t)bucket_usec[i],
                                                         "count", (json_int_t)tally->n_reactions_within[i]));
        return json_pack("{so so so s{so sI sI}}", "incidents",
                         counts_json(resource_names, tally->n_incidents, RESOURCE_COUNT), "exhausted",
                         counts_json(resource_names, tally->n_exhausted, RESOURCE_COUNT), "actions", steps,
                         "reactions", "buckets", buckets, "count", (json_int_t)tally->n_reactions, "sum_usec",
                         (json_int_t)tally->reactions_usec);
}
