/* SPDX-License-Identifier: MIT */
#include "daemon/link/census.h"

#include <string.h>

#include "common/protocol/json.h"

/* Who gets a place when there are too many. Within a rank the order of slots keeps the choice steady. */
typedef enum Rank {
        RANK_WATCHED,
        RANK_TARGET,
        RANK_LEAF,
        RANK_NONE,
} Rank;

static Rank rank_of(const Cgroup *cgroup) {
        if (cgroup->parent == SLOT_NONE || cgroup->membership.watched_by)
                return RANK_WATCHED;
        if (cgroup->standing.target_of & ~cgroup->membership.by_host)
                return RANK_TARGET;
        return cgroup->standing.is_leaf ? RANK_LEAF : RANK_NONE;
}

static const char *keep_text(Census *census, const char *text) {
        char *copy = census->text + census->text_length;

        census->text_length = stpcpy(copy, text) + 1 - census->text;
        return copy;
}

static void add_row(Census *census, const Cgroup *cgroup) {
        CensusRow *row = &census->rows[census->n_rows++];

        *row = (CensusRow){
                .cgroup = keep_text(census, cgroup->path),
                .pod = cgroup->identity ? keep_text(census, cgroup->identity->names.pod) : "",
                .container = cgroup->identity ? keep_text(census, cgroup->identity->names.container) : "",
                .cpu_usec = cgroup->counters[COUNTER_CPU_USEC],
                .memory_bytes = resident_bytes(&cgroup->memory),
                .is_watched = cgroup->membership.watched_by != 0,
        };
        memcpy(row->stall_usec, cgroup->counters, sizeof(row->stall_usec));
        /* Stacked devices see the same requests. */
        for (unsigned i = 0; i < CGROUP_DISKS_MAX; i++)
                row->disk_bytes = max_u64(row->disk_bytes, cgroup->disks[i].bytes);
}

static void count_hold(const Event *hold, void *userdata) {
        ((Census *)userdata)->n_holds[hold->action]++;
}

static void note_incident(Census *census, const Event *incident) {
        census->n_open_incidents[incident->cause]++;
        for (CensusRow *row = census->rows; row < census->rows + census->n_rows; row++)
                if (strcmp(row->cgroup, incident->target) == 0)
                        row->blamed_for |= BIT(incident->cause);
}

void census_take(Census *census, const Config *config, const Policy *policy, const Frame *frame) {
        memset(census, 0, offsetof(Census, rows));
        census->ram_bytes = frame->host.ram_bytes;
        census->headroom_bytes = frame->host.headroom_bytes;
        census->is_enforcing = config->mode == MODE_ENFORCE;
        census->is_paused = policy_paused_until_usec(policy) != 0;
        for (Limitation limitation = 0; limitation < LIMITATION_COUNT; limitation++)
                census->is_limited[limitation] = limitation_text(limitation) != NULL;

        for (Rank rank = 0; rank < RANK_NONE; rank++) {
                FOREACH_CGROUP(slot, frame->cgroups, frame->n_slots) {
                        if (rank_of(&frame->cgroups[slot]) != rank)
                                continue;
                        if (census->n_rows < CENSUS_WORKLOADS_MAX)
                                add_row(census, &frame->cgroups[slot]);
                        else
                                census->n_omitted++;
                }
        }
        policy_each_hold(policy, frame, count_hold, census);
        for (unsigned r = 0; r < config->n_rules; r++)
                if (policy_rule_incident(policy, r))
                        note_incident(census, policy_rule_incident(policy, r));
}

static json_t *row_json(const CensusRow *row) {
        const json_int_t *stalls = (const json_int_t *)row->stall_usec;

        return json_pack("[o o o [IIIIII] I I I i b]", json_name(row->cgroup), json_name(row->pod),
                         json_name(row->container), stalls[0], stalls[1], stalls[2], stalls[3], stalls[4],
                         stalls[5], (json_int_t)row->cpu_usec, (json_int_t)row->memory_bytes,
                         (json_int_t)row->disk_bytes, row->blamed_for, row->is_watched);
}

json_t *census_json(const Census *census) {
        json_t *message = tally_json(&census->tally), *rows = json_array(), *limitations = json_object();

        for (unsigned i = 0; i < census->n_rows; i++)
                json_array_append_new(rows, row_json(&census->rows[i]));
        for (Limitation limitation = 0; limitation < LIMITATION_COUNT; limitation++)
                json_object_set_new(limitations, limitation_names[limitation],
                                    json_integer(census->is_limited[limitation]));
        json_object_update_new(
                message, json_pack("{ss ss sI sI sI si si si so so so so}", "type", "census", "release",
                                   RELIEFD_VERSION, "ram_bytes", (json_int_t)census->ram_bytes,
                                   "headroom_bytes", (json_int_t)census->headroom_bytes, "dropped_entries",
                                   (json_int_t)census->n_dropped_entries, "enforcing", census->is_enforcing,
                                   "paused", census->is_paused, "omitted", census->n_omitted, "holds",
                                   counts_json(action_type_names, census->n_holds, ACTION_TYPE_COUNT),
                                   "open_incidents",
                                   counts_json(resource_names, census->n_open_incidents, RESOURCE_COUNT),
                                   "limitations", limitations, "workloads", rows));
        return message;
}
