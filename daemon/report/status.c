/* SPDX-License-Identifier: MIT */
#include "daemon/report/status.h"

#include "common/base/clock.h"
#include "common/base/limitation.h"
#include "common/base/process.h"
#include "common/protocol/json.h"
#include "config/load.h"
#include "daemon/report/standing_claims.h"
#include "sense/gaps.h"

#define STALLED_TASKS_SHOWN 5

static void add_hold(const Event *hold, void *userdata) {
        json_t *object = event_json(hold);

        json_object_set_new(object, "held_usec", json_integer((json_int_t)hold->duration_usec));
        json_array_append_new(userdata, object);
}

static void add_exemption(const char *path, uint64_t left_usec, void *userdata) {
        json_array_append_new(userdata, json_pack("{so sI}", "cgroup", json_name(path), "left_usec",
                                                  (json_int_t)left_usec));
}

json_t *status_build_brief(const Config *config, const Policy *policy, const Frame *frame) {
        uint64_t until_usec = policy_paused_until_usec(policy);
        json_t *holds = json_array(), *exemptions = json_array();
        json_t *left = until_usec == 0 || until_usec == USEC_NEVER
                               ? NULL
                               : json_integer((json_int_t)less_by(until_usec, clock_now_usec()));

        policy_each_hold(policy, frame, add_hold, holds);
        policy_each_exemption(policy, frame, add_exemption, exemptions);
        return json_pack("{ss ss sb so? so so}", "role", config->role, "mode", mode_names[config->mode],
                         "paused", until_usec != 0, "pause_left_usec", left, "holds", holds, "released",
                         exemptions);
}

json_t *status_build_config(const Config *config) {
        _cleanup_free_ char *text = NULL;
        size_t size;
        FILE *stream = open_memstream(&text, &size);

        if (stream) {
                config_print(config, stream);
                fclose(stream);
        }
        return json_pack("{so?}", "config", json_string(text));
}

static json_t *rules_json(const Tree *tree, const Frame *frame, const Policy *policy) {
        json_t *rules = json_array();

        for (unsigned r = 0; r < tree->config->n_rules; r++) {
                const Rule *rule = &tree->config->rules[r];
                const Event *incident = policy_rule_incident(policy, frame, r);
                int n_watched = 0, n_targets = 0;

                FOREACH_CGROUP(slot, tree->cgroups, tree->n_slots) {
                        n_watched += (tree->cgroups[slot].membership.watched_by & BIT(r)) != 0;
                        n_targets += (tree->cgroups[slot].inherited.target_of & BIT(r)) != 0;
                }
                json_array_append_new(rules, json_pack("{ss ss ss sb si si so?}", "name", rule->name, "mode",
                                                       mode_names[rule->mode], "state",
                                                       incident_state_names[policy_rule_state(policy, r)],
                                                       "watches_host", rule_watches_host(rule),
                                                       "watched_cgroups", n_watched, "targets", n_targets,
                                                       "incident", incident ? event_json(incident) : NULL));
        }
        return rules;
}

static json_t *triggers_json(const Triggers *triggers) {
        json_t *list = json_array();

        for (const Trigger *trigger = triggers->table; trigger < triggers->table + triggers->n_used;
             trigger++)
                if (trigger->source)
                        json_array_append_new(
                                list, json_pack("{so ss ss sI}", "cgroup", json_name(trigger->path),
                                                "resource", resource_names[trigger->condition.resource],
                                                "kind", stall_kind_names[trigger->condition.kind],
                                                "window_usec", (json_int_t)trigger->window_usec));
        return list;
}

static json_t *watched_json(const Sensor *sensor) {
        const Tree *tree = &sensor->tree;
        json_t *list = json_array();

        FOREACH_CGROUP(slot, tree->cgroups, tree->n_slots) {
                const Cgroup *cgroup = &tree->cgroups[slot];
                const json_int_t *totals = (const json_int_t *)cgroup->counters;

                if (!cgroup->membership.watched_by)
                        continue;
                json_t *object =
                        json_pack("{so s{sI sI sI}}", "cgroup", json_name(cgroup->path), "pressure_usec",
                                  "memory", totals[stall_counter(RESOURCE_MEMORY, STALL_SOME)], "io",
                                  totals[stall_counter(RESOURCE_IO, STALL_SOME)], "cpu",
                                  totals[stall_counter(RESOURCE_CPU, STALL_SOME)]);
                if (cgroup->identity)
                        json_add_names(object, &cgroup->identity->names);
                if (sensor->probes)
                        json_object_update_new(object,
                                               json_pack("{sI sI}", "memstall_usec",
                                                         totals[COUNTER_PROBE_MEMSTALL_USEC], "iowait_usec",
                                                         totals[COUNTER_PROBE_IOWAIT_USEC]));
                json_array_append_new(list, object);
        }
        return list;
}

typedef struct StalledTask {
        pid_t tid;
        StallTotals totals;
} StalledTask;

static uint64_t stalled_usec(const StalledTask *task) {
        return max_u64(task->totals.memstall_usec, task->totals.iowait_usec);
}

static void rank_task(pid_t tid, StallTotals totals, void *userdata) {
        StalledTask *worst = userdata, task = { tid, totals };

        for (unsigned i = 0; i < STALLED_TASKS_SHOWN; i++) {
                if (stalled_usec(&task) > stalled_usec(&worst[i])) {
                        StalledTask displaced = worst[i];

                        worst[i] = task;
                        task = displaced;
                }
        }
}

static json_t *stalled_tasks_json(const Probes *probes) {
        StalledTask worst[STALLED_TASKS_SHOWN] = { 0 };
        json_t *list = json_array();
        ProcessStat stat;

        if (probes)
                probes_each_task(probes, rank_task, worst);
        for (const StalledTask *task = worst; task < worst + STALLED_TASKS_SHOWN; task++)
                if (task->tid != 0 && process_read_stat(task->tid, &stat) == 0)
                        json_array_append_new(list,
                                              json_pack("{si so sI sI}", "tid", task->tid, "name",
                                                        json_name(stat.process.name), "memstall_usec",
                                                        (json_int_t)task->totals.memstall_usec, "iowait_usec",
                                                        (json_int_t)task->totals.iowait_usec));
        return list;
}

static json_t *unmatched_json(const Tree *tree) {
        json_t *list = json_array();

        for (const Pattern *pattern = tree->config->patterns;
             pattern < tree->config->patterns + tree->config->n_patterns; pattern++)
                if (pattern_is_unmatched(tree, pattern))
                        json_array_append_new(
                                list, json_pack("{so so si}", "pattern", json_name(pattern->text), "file",
                                                json_name(pattern->file), "line", pattern->line));
        return list;
}

static json_t *limitations_json(void) {
        json_t *object = json_object();

        for (Limitation limitation = 0; limitation < LIMITATION_COUNT; limitation++)
                if (limitation_text(limitation))
                        json_object_set_new(object, limitation_names[limitation],
                                            json_name(limitation_text(limitation)));
        return object;
}

json_t *status_build(const Sensor *sensor, const Triggers *triggers, const Policy *policy,
                     uint64_t n_dropped_entries, bool has_gateway) {
        const Tree *tree = &sensor->tree;
        const Host *host = &sensor->frame.host;
        json_t *status =
                json_pack("{ss si sb sI sI sI}", "release", RELIEFD_VERSION, "pid", getpid(), "probes",
                          sensor->probes != NULL, "ram_bytes", (json_int_t)host->ram_bytes, "headroom_bytes",
                          (json_int_t)host->headroom_bytes, "dropped_entries", (json_int_t)n_dropped_entries);

        json_object_update_new(status, status_build_brief(tree->config, policy, &sensor->frame));
        json_object_update_new(status, standing_claims_json(tree->config, policy, &sensor->frame));
        json_object_set_new(status, "gateway",
                            json_string(has_gateway                          ? "connected"
                                        : config_needs_gateway(tree->config) ? "missing"
                                                                             : "unused"));
        json_object_set_new(status, "rules", rules_json(tree, &sensor->frame, policy));
        json_object_set_new(status, "unmatched_patterns", unmatched_json(tree));
        json_object_set_new(status, "gaps", gaps_json(tree));
        json_object_set_new(status, "limitations", limitations_json());
        json_object_set_new(status, "triggers", triggers_json(triggers));
        json_object_set_new(status, "watched", watched_json(sensor));
        json_object_set_new(status, "stalled_tasks", stalled_tasks_json(sensor->probes));
        return status;
}
