/* SPDX-License-Identifier: MIT */

/* Records outlive releases. So a key never changes and is never dropped, a word of an enum stays readable,
 * and an array that is indexed by an enum may only grow at its end. */

#include "record/format.h"

#define MEMBER(T, member) (((T *)0)->member)
#define TYPE_OF(value)                                                                                       \
        _Generic(value, bool : FIELD_FLAG, float : FIELD_REAL, double : FIELD_REAL, default : FIELD_INTEGER)
#define ONE(key, T, member, ...)                                                                             \
        {                                                                                                    \
                .name = (key), .offset = offsetof(T, member), .size = sizeof(__typeof__(MEMBER(T, member))), \
                __VA_ARGS__                                                                                  \
        }
#define MANY(key, T, member, ...)                                                                            \
        {                                                                                                    \
                .name = (key), .offset = offsetof(T, member), .size = sizeof(MEMBER(T, member)[0]),          \
                .count = ELEMENTSOF(MEMBER(T, member)), __VA_ARGS__                                          \
        }

#define VALUE(key, T, member) ONE(key, T, member, .type = TYPE_OF(MEMBER(T, member)))
#define VALUES(key, T, member) MANY(key, T, member, .type = TYPE_OF(MEMBER(T, member)[0]))
#define BELOW(key, T, member, bound) ONE(key, T, member, .type = FIELD_INTEGER, .limit = (bound))
#define SLOT(key, T, member) BELOW(key, T, member, CGROUPS_MAX)
#define SLOT_OR_NONE(key, T, member)                                                                         \
        ONE(key, T, member, .type = FIELD_INTEGER, .limit = CGROUPS_MAX, .may_be_none = true)
#define TEXT(key, T, member) ONE(key, T, member, .type = FIELD_TEXT)
#define WORD(key, T, member, names)                                                                          \
        ONE(key, T, member, .type = FIELD_WORD, .words = (names), .limit = ELEMENTSOF(names))
#define STRUCT(key, T, member, table) ONE(key, T, member, .type = FIELD_STRUCT, .fields = (table))
#define STRUCTS(key, T, member, table) MANY(key, T, member, .type = FIELD_STRUCT, .fields = (table))
#define FORMER(key, T, member) ONE(key, T, member, .type = FIELD_INTEGER, .is_former = true)
#define DERIVED(T, member) ONE(#member, T, member, .type = FIELD_DERIVED)
#define TABLE(name, ...) static const Field name[] = { __VA_ARGS__, { 0 } }

/* Two reasons share a word in the journal, so these are the constants' names. */
static const char *const reason_names[REASON_COUNT] = {
#define X(constant, word, clause) #constant,
        REASONS(X)
#undef X
};
static const char *const outcome_names[] = { "started",     "done",   "gone",   "refused",      "foreign",
                                             "unavailable", "failed", "denied", "asked-to-stop" };
static const char *const sampling_names[] = { "headroom", "sizes", "full" };

/* What events and frames are made of. */

TABLE(memory, VALUE("private_bytes", Memory, private_bytes), VALUE("shared_bytes", Memory, shared_bytes),
      VALUE("cache_bytes", Memory, cache_bytes), VALUE("swap_bytes", Memory, swap_bytes),
      VALUE("locked_bytes", Memory, locked_bytes), VALUE("dirty_bytes", Memory, dirty_bytes));
TABLE(disk_use, VALUE("device", DiskUse, device), VALUE("operations", DiskUse, operations),
      VALUE("bytes", DiskUse, bytes));
TABLE(limit, VALUE("amount", Limit, amount), VALUE("operations", Limit, operations),
      DERIVED(Limit, write_amount), DERIVED(Limit, write_operations));
TABLE(process, VALUE("pid", Process, pid), VALUE("start_ticks", Process, start_ticks),
      TEXT("name", Process, name));
TABLE(result, VALUE("token", Result, token), WORD("outcome", Result, outcome, outcome_names),
      VALUE("error", Result, error), VALUE("at_usec", Result, at_usec),
      STRUCT("process", Result, process, process), VALUE("n_processes", Result, n_processes),
      TEXT("detail", Result, detail));
TABLE(workload_names, TEXT("pod", Names, pod), TEXT("container", Names, container));
TABLE(event, WORD("type", Event, type, event_type_names), WORD("reason", Event, reason, reason_names),
      VALUE("is_minor", Event, is_minor), VALUE("incident", Event, incident), TEXT("rule", Event, rule),
      WORD("mode", Event, mode, mode_names), WORD("cause", Event, cause, resource_names),
      WORD("confirmed_by", Event, confirmed_by, confirm_names), VALUE("numa_nodes", Event, numa_nodes),
      TEXT("sufferer", Event, sufferer), STRUCT("sufferer_names", Event, sufferer_names, workload_names),
      WORD("stalled_on", Event, stalled_on, resource_names), VALUE("stall_share", Event, stall_share),
      VALUE("stall_usec", Event, stall_usec), VALUE("headroom_bytes", Event, headroom_bytes),
      VALUE("is_under_pods_limit", Event, is_under_pods_limit),
      VALUE("is_beside_claims", Event, is_beside_claims), TEXT("target", Event, target),
      STRUCT("target_names", Event, target_names, workload_names), DERIVED(Event, targets.paths),
      BELOW("n_targets", Event, targets.count, TARGETS_MAX + 1), VALUE("use_share", Event, use_share),
      VALUE("use_bytes", Event, use_bytes), VALUE("growth_bytes_per_sec", Event, growth_bytes_per_sec),
      VALUE("has_host_steps", Event, has_host_steps), VALUE("is_others_target", Event, is_others_target),
      VALUE("has_action", Event, has_action), WORD("action", Event, action, action_type_names),
      TEXT("action_name", Event, action_name), VALUE("signal", Event, signal),
      STRUCT("limit", Event, limit, limit), VALUE("is_hard_limit", Event, is_hard_limit),
      VALUE("device", Event, device), STRUCT("result", Event, result, result),
      VALUE("reaction_usec", Event, reaction_usec), VALUE("duration_usec", Event, duration_usec));
TABLE(target, TEXT("path", SavedTarget, path));

/* The log. */

TABLE(opening, VALUE("version", Opening, version), TEXT("release", Opening, release),
      TEXT("role", Opening, role), VALUE("incident", Opening, incident), VALUE("at_usec", Opening, at_usec),
      VALUE("realtime_usec", Opening, realtime_usec), VALUE("n_cgroups", Opening, n_slots));
TABLE(amount, VALUE("bytes", Amount, bytes), VALUE("share", Amount, share));
TABLE(condition, VALUE("is_headroom", Condition, is_headroom),
      STRUCT("headroom", Condition, headroom, amount), WORD("resource", Condition, resource, resource_names),
      WORD("kind", Condition, kind, stall_kind_names), VALUE("threshold_usec", Condition, threshold_usec),
      VALUE("window_usec", Condition, window_usec));
TABLE(candidate, TEXT("cgroup", Candidate, cgroup), STRUCT("names", Candidate, names, workload_names),
      VALUE("is_target", Candidate, is_target), VALUE("score", Candidate, score),
      STRUCT("memory", Candidate, memory, memory),
      VALUE("growth_bytes_per_sec", Candidate, growth_bytes_per_sec),
      VALUE("turnover_bytes_per_sec", Candidate, turnover_bytes_per_sec));
TABLE(evidence, VALUE("at_usec", Evidence, at_usec), VALUE("woke_usec", Evidence, woke_usec),
      STRUCT("condition", Evidence, condition, condition), SLOT_OR_NONE("sufferer", Evidence, sufferer),
      SLOT_OR_NONE("culprit", Evidence, culprit), VALUES("pressure_shares", Evidence, pressure_shares),
      VALUE("has_probes", Evidence, has_probes), VALUE("memstall_share", Evidence, memstall_share),
      VALUE("iowait_share", Evidence, iowait_share),
      VALUE("refault_bytes_per_sec", Evidence, refault_bytes_per_sec),
      STRUCT("memory", Evidence, memory, memory), VALUE("ram_bytes", Evidence, ram_bytes),
      VALUE("headroom_bytes", Evidence, headroom_bytes), VALUE("host_reclaims", Evidence, host_reclaims),
      VALUE("disk", Evidence, disk), VALUE("disk_busy_share", Evidence, disk_busy_share),
      VALUE("own_disk_share", Evidence, own_disk_share), VALUE("by_growth", Evidence, by_growth),
      STRUCTS("candidates", Evidence, candidates, candidate));
TABLE(dated_event, VALUE("at_usec", DatedEvent, at_usec), STRUCT("event", DatedEvent, event, event));
TABLE(sample, VALUE("at_usec", StallSample, at_usec), VALUES("stall_usec", StallSample, stall_usec),
      VALUE("resident_bytes", StallSample, resident_bytes),
      VALUE("headroom_bytes", StallSample, headroom_bytes));

/* The start of the frames. */

TABLE(config, TEXT("text", SavedConfig, text));
TABLE(checkpoint_tag, TEXT("release", CheckpointTag, release), TEXT("digest", CheckpointTag, digest));
TABLE(checkpoint_piece, VALUE("offset", CheckpointPiece, offset), VALUE("size", CheckpointPiece, size),
      VALUES("words", CheckpointPiece, words));
TABLE(checkpoint_end, VALUE("checksum", CheckpointEnd, checksum));

/* A frame. */

TABLE(memory_pool, VALUE("size_bytes", MemoryPool, size_bytes),
      VALUE("headroom_bytes", MemoryPool, headroom_bytes));
TABLE(host, VALUE("ram_bytes", Host, ram_bytes), VALUE("headroom_bytes", Host, headroom_bytes),
      VALUE("reserve_bytes", Host, reserve_bytes), VALUE("free_bytes", Host, free_bytes),
      VALUE("cache_bytes", Host, cache_bytes), VALUE("shared_bytes", Host, shared_bytes),
      VALUE("dirty_bytes", Host, dirty_bytes), VALUE("swap_bytes", Host, swap_bytes),
      VALUE("swap_free_bytes", Host, swap_free_bytes), VALUE("cpu_stall_usec", Host, cpu_stall_usec),
      VALUE("n_cpus", Host, n_cpus), SLOT("pods", Host, pods),
      STRUCT("pods_pool", Host, pods_pool, memory_pool), VALUE("reclaimed_bytes", Host, reclaimed_bytes),
      VALUE("compaction_stalls", Host, compaction_stalls), VALUE("remote_requests", Host, remote_requests),
      VALUE("full_numa_nodes", Host, full_numa_nodes), VALUE("own_cpu_usec", Host, own_cpu_usec),
      FORMER("own_cpu_mask", Host, own_cpus.words[0]), VALUES("own_cpus", Host, own_cpus.words),
      BELOW("n_disks", Host, n_disks, HOST_DISKS_MAX + 1));
TABLE(disk, STRUCT("use", Disk, use, disk_use), VALUE("family", Disk, family),
      VALUE("is_stacked", Disk, is_stacked), VALUE("active_usec", Disk, active_usec),
      VALUE("busy_usec", Disk, busy_usec), VALUE("write_operations", Disk, write_operations),
      VALUE("write_bytes", Disk, write_bytes), VALUE("n_in_flight", Disk, n_in_flight));
TABLE(cgroup, VALUE("id", Cgroup, id), DERIVED(Cgroup, path), DERIVED(Cgroup, identity),
      SLOT_OR_NONE("parent", Cgroup, parent), VALUE("gone", Cgroup, gone),
      VALUE("has_memory_controller", Cgroup, has_memory_controller),
      VALUE("has_io_limit", Cgroup, has_io_limit), VALUE("swap_forbidden", Cgroup, swap_forbidden),
      VALUE("populated", Cgroup, populated), VALUE("traits", Cgroup, traits),
      BELOW("tenant_length", Cgroup, tenant_length, CGROUP_PATH_MAX), VALUE("has_jumped", Cgroup, has_jumped),
      VALUE("born_usec", Cgroup, born_usec), DERIVED(Cgroup, membership), DERIVED(Cgroup, inherited),
      VALUE("sized_usec", Cgroup, sized_usec), STRUCT("memory", Cgroup, memory, memory),
      VALUE("counted_usec", Cgroup, counted_usec), VALUES("counters", Cgroup, counters),
      STRUCTS("disks", Cgroup, disks, disk_use), FORMER("cpu_mask", Cgroup, cpus.words[0]),
      VALUES("cpus", Cgroup, cpus.words), VALUE("numa_nodes", Cgroup, numa_nodes));
TABLE(saved_cgroup, STRUCT("cgroup", SavedCgroup, cgroup, cgroup), TEXT("path", SavedCgroup, path));
TABLE(identity, VALUE("revision", Identity, revision),
      BELOW("pod_length", Identity, pod_length, CGROUP_PATH_MAX),
      BELOW("container_length", Identity, container_length, CGROUP_PATH_MAX),
      VALUE("awaits_pod_name", Identity, awaits_pod_name),
      VALUE("awaits_container_name", Identity, awaits_container_name),
      VALUE("is_critical", Identity, is_critical), TEXT("label", Identity, label),
      STRUCT("names", Identity, names, workload_names), WORD("restart", Identity, restart, restart_names),
      VALUES("selections", Identity, selections), VALUE("has_request", Identity, has_request),
      VALUE("priority", Identity, priority), VALUE("request_bytes", Identity, request_bytes));
TABLE(locks, BELOW("n_waits", SavedLocks, n_waits, LOCK_WAITS_MAX + 1));
TABLE(lock_wait, SLOT("waiter", LockWait, waiter), SLOT("holder", LockWait, holder));
TABLE(instruction, WORD("kind", Instruction, kind, instruction_names), SLOT("slot", Instruction, slot),
      VALUE("duration_usec", Instruction, duration_usec), TEXT("who", Instruction, who));
TABLE(frame, VALUE("now_usec", Frame, now_usec), WORD("sampling", Frame, sampling, sampling_names),
      VALUE("fired_rules", Frame, fired_rules), VALUE("fired_usec", Frame, fired_usec),
      VALUE("has_probes", Frame, has_probes), BELOW("n_slots", Frame, n_slots, CGROUPS_MAX + 1),
      SLOT("log_sender", Frame, log_sender));

const PartType part_types[PART_KIND_COUNT] = {
        [PART_OPENING] = { "opening", opening, sizeof(Opening), 1 },
        [PART_EVIDENCE] = { "evidence", evidence, sizeof(Evidence), 1 },
        [PART_EVENT] = { "event", dated_event, sizeof(DatedEvent), 1 },
        [PART_SAMPLE] = { "sample", sample, sizeof(StallSample), 1 },
        [PART_TARGET] = { "target", target, sizeof(SavedTarget), TARGETS_MAX },
        [PART_CONFIG] = { "config", config, sizeof(SavedConfig), 1 },
        [PART_CHECKPOINT] = { "checkpoint", checkpoint_tag, sizeof(CheckpointTag), 1 },
        [PART_CHECKPOINT_PIECE] = { "piece", checkpoint_piece, sizeof(CheckpointPiece), 1 },
        [PART_CHECKPOINT_END] = { "checkpoint-end", checkpoint_end, sizeof(CheckpointEnd), 1 },
        [PART_HOST] = { "host", host, offsetof(Host, disks), 1 },
        [PART_DISK] = { "disk", disk, sizeof(Disk), HOST_DISKS_MAX },
        [PART_CGROUP] = { "cgroup", saved_cgroup, sizeof(SavedCgroup), CGROUPS_MAX },
        [PART_IDENTITY] = { "identity", identity, sizeof(Identity), CGROUPS_MAX },
        [PART_RESULT] = { "result", result, sizeof(Result), RESULTS_MAX },
        [PART_LOCKS] = { "locks", locks, sizeof(SavedLocks), 1 },
        [PART_LOCK_WAIT] = { "lock-wait", lock_wait, sizeof(LockWait), LOCK_WAITS_MAX },
        [PART_INSTRUCTION] = { "instruction", instruction, sizeof(Instruction), 1 },
        [PART_DECIDED_TARGET] = { "decided-target", target, sizeof(SavedTarget), TARGETS_MAX },
        [PART_TOLD] = { "told", event, sizeof(Event), EVENTS_MAX },
        [PART_BEGUN] = { "begun", event, sizeof(Event), BEGUN_MAX },
        [PART_FRAME] = { "frame", frame, offsetof(Frame, host), 1 },
};
