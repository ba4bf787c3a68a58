/* SPDX-License-Identifier: MIT */
#include "daemon/link/metrics_snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "common/model/targets.h"
#include "common/protocol/json.h"

/* Who gets a place when there are too many. Within a rank the order of slots keeps the choice steady. */
typedef enum Rank {
        RANK_WATCHED,
        RANK_BLAMED,
        RANK_TARGET,
        RANK_LEAF,
        RANK_NONE,
} Rank;

static Rank rank_of(const Cgroup *cgroup, bool is_blamed) {
        if (cgroup->parent == SLOT_NONE || cgroup->membership.watched_by)
                return RANK_WATCHED;
        if (is_blamed)
                return RANK_BLAMED;
        if (cgroup->inherited.target_of & ~cgroup->membership.by_host)
                return RANK_TARGET;
        return cgroup->inherited.is_leaf ? RANK_LEAF : RANK_NONE;
}

static const char *keep_text(MetricsSnapshot *snapshot, const char *text) {
        char *copy = snapshot->text + snapshot->text_length;

        snapshot->text_length = stpcpy(copy, text) + 1 - snapshot->text;
        return copy;
}

static void add_row(MetricsSnapshot *snapshot, const Cgroup *cgroup, WorkingSetSize size,
                    uint8_t blamed_for) {
        WorkloadMetrics *row = &snapshot->rows[snapshot->n_rows++];

        *row = (WorkloadMetrics){
                .cgroup = keep_text(snapshot, cgroup->path),
                .pod = cgroup->identity ? keep_text(snapshot, cgroup->identity->names.pod) : "",
                .container = cgroup->identity ? keep_text(snapshot, cgroup->identity->names.container) : "",
                .cpu_usec = cgroup->counters[COUNTER_CPU_USEC],
                .memory_bytes = resident_bytes(&cgroup->memory),
                .working_set_bytes = size.bytes,
                .given_back_bytes = size.given_back_bytes,
                .blamed_for = blamed_for,
                .is_watched = cgroup->membership.watched_by != 0,
        };
        memcpy(row->stall_usec, cgroup->counters, sizeof(row->stall_usec));
        /* Stacked devices see the same requests. */
        for (unsigned i = 0; i < CGROUP_DISKS_MAX; i++)
                row->disk_bytes = max_u64(row->disk_bytes, cgroup->disks[i].bytes);
}

static void count_hold(const Event *hold, void *userdata) {
        ((MetricsSnapshot *)userdata)->n_holds[hold->action]++;
}

static void count_standing_claim(const StandingClaim *claim, void *userdata) {
        ((MetricsSnapshot *)userdata)->n_standing_claims += standing_is_in_force(claim);
}

typedef struct Blame {
        MetricsSnapshot *snapshot;
        const Frame *frame;
        uint8_t causes[CGROUPS_MAX]; /* bits index Resource */
} Blame;

static int compare_paths(const void *a, const void *b) {
        return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void note_incident(const Event *incident, const Evidence *evidence, void *userdata) {
        unsigned n_members = event_count_members(incident);
        const char *members[TARGETS_MAX];
        Blame *blame = userdata;

        (void)evidence;
        blame->snapshot->n_open_incidents[incident->cause]++;
        for (unsigned i = 0; i < n_members; i++)
                members[i] = event_target_at(incident, i);
        qsort(members, n_members, sizeof(members[0]), compare_paths);
        FOREACH_CGROUP(slot, blame->frame->cgroups, blame->frame->n_slots)
                if (bsearch(&blame->frame->cgroups[slot].path, members, n_members, sizeof(members[0]),
                            compare_paths))
                        blame->causes[slot] |= BIT(incident->cause);
}

void metrics_snapshot_take(MetricsSnapshot *snapshot, const Config *config, const Policy *policy,
                           const Learnt *learnt, const Frame *frame) {
        Blame blame = { .snapshot = snapshot, .frame = frame };

        memset(snapshot, 0, offsetof(MetricsSnapshot, rows));
        snapshot->ram_bytes = frame->host.ram_bytes;
        snapshot->headroom_bytes = frame->host.headroom_bytes;
        snapshot->is_enforcing = config->mode == MODE_ENFORCE;
        snapshot->is_paused = policy_paused_until_usec(policy) != 0;
        for (Limitation limitation = 0; limitation < LIMITATION_COUNT; limitation++)
                snapshot->is_limited[limitation] = limitation_text(limitation) != NULL;

        policy_each_incident(policy, frame, note_incident, &blame);
        for (Rank rank = 0; rank < RANK_NONE; rank++) {
                FOREACH_CGROUP(slot, frame->cgroups, frame->n_slots) {
                        if (rank_of(&frame->cgroups[slot], blame.causes[slot] != 0) != rank)
                                continue;
                        if (snapshot->n_rows < SNAPSHOT_WORKLOADS_MAX)
                                add_row(snapshot, &frame->cgroups[slot], learnt_size_of(learnt, frame, slot),
                                        blame.causes[slot]);
                        else
                                snapshot->n_omitted++;
                }
        }
        policy_each_hold(policy, frame, count_hold, snapshot);
        policy_each_standing_claim(policy, count_standing_claim, snapshot);
        snapshot->given_back_bytes = policy_given_back_bytes(policy);
}

static json_t *row_json(const WorkloadMetrics *row) {
        const json_int_t *stalls = (const json_int_t *)row->stall_usec;

        return json_pack("[o o o [IIIIII] I I I i b I I]", json_name(row->cgroup), json_name(row->pod),
                         json_name(row->container), stalls[0], stalls[1], stalls[2], stalls[3], stalls[4],
                         stalls[5], (json_int_t)row->cpu_usec, (json_int_t)row->memory_bytes,
                         (json_int_t)row->disk_bytes, row->blamed_for, row->is_watched,
                         (json_int_t)row->working_set_bytes, (json_int_t)row->given_back_bytes);
}

json_t *metrics_snapshot_json(const MetricsSnapshot *snapshot) {
        json_t *message = metrics_counters_json(&snapshot->counters), *rows = json_array(),
               *limitations = json_object();

        for (unsigned i = 0; i < snapshot->n_rows; i++)
                json_array_append_new(rows, row_json(&snapshot->rows[i]));
        for (Limitation limitation = 0; limitation < LIMITATION_COUNT; limitation++)
                json_object_set_new(limitations, limitation_names[limitation],
                                    json_integer(snapshot->is_limited[limitation]));
        json_object_update_new(
                message,
                json_pack("{ss ss sI sI sI si si si so so so so}", "type", "census", "release",
                          RELIEFD_VERSION, "ram_bytes", (json_int_t)snapshot->ram_bytes, "headroom_bytes",
                          (json_int_t)snapshot->headroom_bytes, "dropped_entries",
                          (json_int_t)snapshot->n_dropped_entries, "enforcing", snapshot->is_enforcing,
                          "paused", snapshot->is_paused, "omitted", snapshot->n_omitted, "holds",
                          counts_json(action_type_names, snapshot->n_holds, ACTION_TYPE_COUNT),
                          "open_incidents",
                          counts_json(resource_names, snapshot->n_open_incidents, RESOURCE_COUNT),
                          "limitations", limitations, "workloads", rows));
        json_object_update_new(message, json_pack("{sI sI}", "standing_claims",
                                                  (json_int_t)snapshot->n_standing_claims, "given_back_bytes",
                                                  (json_int_t)snapshot->given_back_bytes));
        return message;
}
