/* SPDX-License-Identifier: MIT */

/* The members' names are the stored keys. One that is renamed must keep its old key here, and an array that
 * is indexed by an enum may only grow at its end. */

#include "record/format.h"

#define MEMBER(T, member) (((T *)0)->member)
#define TYPE_OF(value)                                                                                       \
        _Generic(value, bool : FIELD_FLAG, float : FIELD_REAL, double : FIELD_REAL, default : FIELD_INTEGER)
#define ONE(T, member, ...)                                                                                  \
        {                                                                                                    \
                .name = #member, .offset = offsetof(T, member),                                              \
                .size = sizeof(__typeof__(MEMBER(T, member))), __VA_ARGS__                                   \
        }
#define MANY(T, member, ...)                                                                                 \
        {                                                                                                    \
                .name = #member, .offset = offsetof(T, member), .size = sizeof(MEMBER(T, member)[0]),        \
                .count = ELEMENTSOF(MEMBER(T, member)), __VA_ARGS__                                          \
        }

#define VALUE(T, member) ONE(T, member, .type = TYPE_OF(MEMBER(T, member)))
#define VALUES(T, member) MANY(T, member, .type = TYPE_OF(MEMBER(T, member)[0]))
#define BELOW(T, member, bound) ONE(T, member, .type = FIELD_INTEGER, .limit = (bound))
#define SLOT(T, member) BELOW(T, member, CGROUPS_MAX)
#define SLOT_OR_NONE(T, member)                                                                              \
        ONE(T, member, .type = FIELD_INTEGER, .limit = CGROUPS_MAX, .may_be_none = true)
#define TEXT(T, member) ONE(T, member, .type = FIELD_TEXT)
#define WORD(T, member, names)                                                                               \
        ONE(T, member, .type = FIELD_WORD, .words = (names), .limit = ELEMENTSOF(names))
#define STRUCT(T, member, table) ONE(T, member, .type = FIELD_STRUCT, .fields = (table))
#define STRUCTS(T, member, table) MANY(T, member, .type = FIELD_STRUCT, .fields = (table))
#define DERIVED(T, member) ONE(T, member, .type = FIELD_DERIVED)
#define TABLE(name, ...) static const Field name[] = { __VA_ARGS__, { 0 } }

/* Two reasons share a word in the journal, so these are the constants' names. */
static const char *const reason_names[REASON_COUNT] = {
#define X(constant, word, clause) #constant,
        REASONS(X)
#undef X
};
static const char *const outcome_names[] = { "started", "done",        "gone",   "refused",
                                             "foreign", "unavailable", "failed", "denied" };
static const char *const sampling_names[] = { "headroom", "sizes", "full" };

/* What events and frames are made of. */

TABLE(memory, VALUE(Memory, private_bytes), VALUE(Memory, shared_bytes), VALUE(Memory, cache_bytes),
      VALUE(Memory, swap_bytes), VALUE(Memory, locked_bytes));
TABLE(disk_use, VALUE(DiskUse, device), VALUE(DiskUse, operations), VALUE(DiskUse, bytes));
TABLE(limit, VALUE(Limit, amount), VALUE(Limit, operations));
TABLE(process, VALUE(Process, pid), VALUE(Process, start_ticks), TEXT(Process, name));
TABLE(result, VALUE(Result, token), WORD(Result, outcome, outcome_names), VALUE(Result, error),
      VALUE(Result, at_usec), STRUCT(Result, process, process), VALUE(Result, n_processes),
      TEXT(Result, detail));
TABLE(workload_names, TEXT(Names, pod), TEXT(Names, container));
TABLE(event, WORD(Event, type, event_type_names), WORD(Event, reason, reason_names), VALUE(Event, incident),
      TEXT(Event, rule), WORD(Event, mode, mode_names), WORD(Event, cause, resource_names),
      WORD(Event, confirmed_by, confirm_names), TEXT(Event, sufferer),
      STRUCT(Event, sufferer_names, workload_names), WORD(Event, stalled_on, resource_names),
      VALUE(Event, stall_share), VALUE(Event, stall_usec), VALUE(Event, headroom_bytes), TEXT(Event, target),
      STRUCT(Event, target_names, workload_names), VALUE(Event, use_share), VALUE(Event, use_bytes),
      VALUE(Event, growth_bytes_per_sec), VALUE(Event, has_host_steps), VALUE(Event, has_action),
      WORD(Event, action, action_type_names), TEXT(Event, action_name), VALUE(Event, signal),
      STRUCT(Event, limit, limit), VALUE(Event, device), STRUCT(Event, result, result),
      VALUE(Event, reaction_usec), VALUE(Event, duration_usec));

/* The log. */

TABLE(opening, VALUE(Opening, version), TEXT(Opening, release), TEXT(Opening, role), VALUE(Opening, incident),
      VALUE(Opening, at_usec), VALUE(Opening, realtime_usec));
TABLE(amount, VALUE(Amount, bytes), VALUE(Amount, share));
TABLE(condition, VALUE(Condition, is_headroom), STRUCT(Condition, headroom, amount),
      WORD(Condition, resource, resource_names), WORD(Condition, kind, stall_kind_names),
      VALUE(Condition, threshold_usec), VALUE(Condition, window_usec));
TABLE(candidate, TEXT(Candidate, cgroup), VALUE(Candidate, is_target), VALUE(Candidate, score),
      STRUCT(Candidate, memory, memory), VALUE(Candidate, growth_bytes_per_sec),
      VALUE(Candidate, turnover_bytes_per_sec));
TABLE(evidence, VALUE(Evidence, at_usec), VALUE(Evidence, woke_usec), STRUCT(Evidence, condition, condition),
      SLOT_OR_NONE(Evidence, sufferer), SLOT_OR_NONE(Evidence, culprit), VALUES(Evidence, pressure_shares),
      VALUE(Evidence, has_probes), VALUE(Evidence, memstall_share), VALUE(Evidence, iowait_share),
      VALUE(Evidence, refault_bytes_per_sec), STRUCT(Evidence, memory, memory), VALUE(Evidence, ram_bytes),
      VALUE(Evidence, headroom_bytes), VALUE(Evidence, host_reclaims), VALUE(Evidence, disk),
      VALUE(Evidence, disk_busy_share), VALUE(Evidence, own_disk_share), VALUE(Evidence, by_growth),
      STRUCTS(Evidence, candidates, candidate));
TABLE(dated_event, VALUE(DatedEvent, at_usec), STRUCT(DatedEvent, event, event));
TABLE(sample, VALUE(StallSample, at_usec), VALUES(StallSample, stall_usec),
      VALUE(StallSample, resident_bytes), VALUE(StallSample, headroom_bytes));

/* What policy remembers. */

TABLE(config, TEXT(SavedConfig, text));
TABLE(policy, DERIVED(Policy, config), VALUE(Policy, last_incident_id), VALUE(Policy, last_token),
      VALUE(Policy, sized_headroom_bytes), VALUE(Policy, counted_usec), VALUE(Policy, vigil_free_bytes),
      VALUE(Policy, vigil_headroom_bytes), VALUE(Policy, vigil_until_usec), VALUE(Policy, paused_until_usec));
TABLE(step, VALUE(Step, token), VALUE(Step, hold_id), DERIVED(Step, action), VALUE(Step, started),
      VALUE(Step, counts_as_kill), VALUE(Step, since_usec));
TABLE(incident, WORD(Incident, state, incident_state_names), WORD(Incident, dismissal, reason_names),
      STRUCT(Incident, about, event), VALUE(Incident, opened_usec), VALUE(Incident, woke_usec),
      VALUE(Incident, short_since_usec), VALUE(Incident, last_short_usec), VALUE(Incident, last_stall_usec),
      VALUE(Incident, last_needed_usec), VALUE(Incident, dismissal_since_usec), VALUE(Incident, observed),
      VALUE(Incident, told_full), STRUCT(Incident, step, step), BELOW(Incident, relapses, 32),
      VALUE(Incident, n_kills), VALUE(Incident, eased_usec), VALUES(Incident, kills_usec));
TABLE(saved_incident, STRUCT(SavedIncident, incident, incident), TEXT(SavedIncident, step_action));
TABLE(sufferer, SLOT(Sufferer, slot), VALUE(Sufferer, cgroup_id), BELOW(Sufferer, counter, COUNTER_COUNT),
      VALUE(Sufferer, threshold_share));
TABLE(mark, VALUE(Mark, usec), VALUE(Mark, stall_usec), VALUE(Mark, cpu_usec), STRUCT(Mark, disk, disk_use));
TABLE(hold, VALUE(Hold, id), BELOW(Hold, rule, RULES_MAX), SLOT(Hold, slot), VALUE(Hold, cgroup_id),
      WORD(Hold, cause, resource_names), BELOW(Hold, step, LADDER_MAX), VALUE(Hold, since_usec),
      VALUE(Hold, throttle_token), BELOW(Hold, throttle_step, LADDER_MAX), VALUE(Hold, device),
      VALUE(Hold, has_relapsed), STRUCT(Hold, unheld, limit), STRUCT(Hold, disk_capacity, limit),
      STRUCT(Hold, limit, limit), STRUCT(Hold, last_calm, limit), STRUCT(Hold, sufferer, sufferer),
      STRUCT(Hold, since_limit, mark), VALUE(Hold, freeze_token), BELOW(Hold, freeze_step, LADDER_MAX),
      VALUE(Hold, ending), VALUE(Hold, ending_token), VALUE(Hold, n_failed_endings),
      STRUCT(Hold, victim, process), VALUE(Hold, evict_token), BELOW(Hold, evict_step, LADDER_MAX),
      VALUE(Hold, evicting_until_usec), VALUES(Hold, repeats), VALUES(Hold, barred_until_usec),
      VALUE(Hold, told_skips), VALUE(Hold, told_exhausted), VALUE(Hold, exhausted_until_usec),
      VALUE(Hold, lock_waits));
TABLE(exemption, VALUE(Exemption, until_usec), TEXT(Exemption, path));
TABLE(dismissal, VALUE(Dismissal, cgroup_id), WORD(Dismissal, reason, reason_names),
      VALUE(Dismissal, seen_usec));
TABLE(pending, VALUE(Pending, token), VALUE(Pending, woke_usec), STRUCT(Pending, event, event));
TABLE(rates, VALUE(Rates, forget), VALUE(Rates, keeps_reclaim));
TABLE(host_track, VALUE(HostTrack, headroom_usec), VALUE(HostTrack, headroom_bytes),
      VALUE(HostTrack, fall_bytes_per_sec), VALUE(HostTrack, counted_usec), VALUE(HostTrack, span_usec),
      VALUE(HostTrack, own_cpu_usec), VALUE(HostTrack, own_cpu_sum), VALUE(HostTrack, reclaimed_bytes),
      VALUE(HostTrack, free_bytes), VALUE(HostTrack, reclaim_seen_usec),
      VALUE(HostTrack, free_at_reclaim_bytes));
TABLE(disk_track, STRUCT(DiskTrack, last, disk_use), VALUE(DiskTrack, operations), VALUE(DiskTrack, bytes));
TABLE(host_disk_track, STRUCT(HostDiskTrack, track, disk_track), VALUE(HostDiskTrack, last_busy_usec),
      VALUE(HostDiskTrack, busy_usec));
TABLE(track, VALUE(Track, id), VALUE(Track, counted_usec), VALUE(Track, active_usec),
      VALUE(Track, changed_usec), VALUES(Track, counters), VALUE(Track, resident_bytes),
      VALUE(Track, span_usec), VALUES(Track, sums), VALUE(Track, resident_sum),
      STRUCTS(Track, disks, disk_track), VALUE(Track, throttled_within_share), VALUE(Track, sized_usec),
      VALUE(Track, pinned_bytes), VALUE(Track, growth_span_usec), VALUE(Track, growth_sum),
      VALUE(Track, settled_bytes));

/* A frame. */

TABLE(host, VALUE(Host, ram_bytes), VALUE(Host, headroom_bytes), VALUE(Host, free_bytes),
      VALUE(Host, cache_bytes), VALUE(Host, shared_bytes), VALUE(Host, swap_free_bytes), VALUE(Host, n_cpus),
      VALUE(Host, reclaimed_bytes), VALUE(Host, own_cpu_usec),
      { .name = "own_cpu_mask", .offset = offsetof(Host, own_cpus), .size = 8 },
      BELOW(Host, n_disks, HOST_DISKS_MAX + 1));
TABLE(disk, STRUCT(Disk, use, disk_use), VALUE(Disk, family), VALUE(Disk, busy_usec));
TABLE(cgroup, VALUE(Cgroup, id), DERIVED(Cgroup, path), DERIVED(Cgroup, identity),
      SLOT_OR_NONE(Cgroup, parent), VALUE(Cgroup, gone), VALUE(Cgroup, has_memory_controller),
      VALUE(Cgroup, has_io_limit), VALUE(Cgroup, swap_forbidden), VALUE(Cgroup, populated),
      VALUE(Cgroup, traits), BELOW(Cgroup, tenant_length, CGROUP_PATH_MAX), VALUE(Cgroup, born_usec),
      DERIVED(Cgroup, membership), DERIVED(Cgroup, inherited), VALUE(Cgroup, sized_usec),
      STRUCT(Cgroup, memory, memory), VALUE(Cgroup, counted_usec), VALUES(Cgroup, counters),
      STRUCTS(Cgroup, disks, disk_use), { .name = "cpu_mask", .offset = offsetof(Cgroup, cpus), .size = 8 });
TABLE(saved_cgroup, STRUCT(SavedCgroup, cgroup, cgroup), TEXT(SavedCgroup, path));
TABLE(identity, VALUE(Identity, revision), BELOW(Identity, pod_length, CGROUP_PATH_MAX),
      BELOW(Identity, container_length, CGROUP_PATH_MAX), VALUE(Identity, awaits_pod_name),
      VALUE(Identity, awaits_container_name), VALUE(Identity, is_critical), TEXT(Identity, label),
      STRUCT(Identity, names, workload_names));
TABLE(locks, BELOW(SavedLocks, n_waits, LOCK_WAITS_MAX + 1));
TABLE(lock_wait, SLOT(LockWait, waiter), SLOT(LockWait, holder));
TABLE(instruction, WORD(Instruction, kind, instruction_names), SLOT(Instruction, slot),
      VALUE(Instruction, duration_usec), TEXT(Instruction, who));
TABLE(frame, VALUE(Frame, now_usec), WORD(Frame, sampling, sampling_names), VALUE(Frame, fired_rules),
      VALUE(Frame, fired_usec), VALUE(Frame, has_probes), BELOW(Frame, n_slots, CGROUPS_MAX + 1));

const PartType part_types[PART_KIND_COUNT] = {
        [PART_OPENING] = { "opening", opening, sizeof(Opening), 1 },
        [PART_EVIDENCE] = { "evidence", evidence, sizeof(Evidence), 1 },
        [PART_EVENT] = { "event", dated_event, sizeof(DatedEvent), 1 },
        [PART_SAMPLE] = { "sample", sample, sizeof(StallSample), 1 },
        [PART_CONFIG] = { "config", config, sizeof(SavedConfig), 1 },
        [PART_POLICY] = { "policy", policy, offsetof(Policy, holds), 1 },
        [PART_INCIDENT] = { "incident", saved_incident, sizeof(SavedIncident), RULES_MAX },
        [PART_HOLD] = { "hold", hold, sizeof(Hold), HOLDS_MAX },
        [PART_EXEMPTION] = { "reprieve", exemption, sizeof(Exemption), EXEMPTIONS_MAX },
        [PART_DISMISSAL] = { "dismissal", dismissal, sizeof(Dismissal), DISMISSALS_MAX },
        [PART_PENDING] = { "pending", pending, sizeof(Pending), PENDING_MAX },
        [PART_RATES] = { "rates", rates, offsetof(Rates, host), 1 },
        [PART_HOST_TRACK] = { "host-track", host_track, offsetof(HostTrack, disks), 1 },
        [PART_DISK_TRACK] = { "disk-track", host_disk_track, sizeof(HostDiskTrack), HOST_DISKS_MAX },
        [PART_TRACK] = { "track", track, sizeof(Track), CGROUPS_MAX },
        [PART_HOST] = { "host", host, offsetof(Host, disks), 1 },
        [PART_DISK] = { "disk", disk, sizeof(Disk), HOST_DISKS_MAX },
        [PART_CGROUP] = { "cgroup", saved_cgroup, sizeof(SavedCgroup), CGROUPS_MAX },
        [PART_IDENTITY] = { "identity", identity, sizeof(Identity), CGROUPS_MAX },
        [PART_RESULT] = { "result", result, sizeof(Result), RESULTS_MAX },
        [PART_LOCKS] = { "locks", locks, sizeof(SavedLocks), 1 },
        [PART_LOCK_WAIT] = { "lock-wait", lock_wait, sizeof(LockWait), LOCK_WAITS_MAX },
        [PART_INSTRUCTION] = { "instruction", instruction, sizeof(Instruction), 1 },
        [PART_TOLD] = { "told", event, sizeof(Event), EVENTS_MAX },
        [PART_BEGUN] = { "begun", event, sizeof(Event), RULES_MAX },
        [PART_FRAME] = { "frame", frame, offsetof(Frame, host), 1 },
};
