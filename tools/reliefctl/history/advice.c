/* SPDX-License-Identifier: MIT */

/* What to change so that an incident does not recur, from the figures that settled it. */

#include <inttypes.h>
#include <string.h>

#include "common/base/cgroupfs.h"
#include "common/model/runtime_layout.h"
#include "common/protocol/helper_request.h"
#include "tools/reliefctl/history/history.h"
#include "tools/reliefctl/runtime_terms.h"

static void advise(json_t *advice, const char *message) {
        json_array_append_new(advice, json_pack("{ss}", "message", message));
}

/* Only a name that systemd allows a unit goes into a command, where no character of it can end a quote. */
static bool is_safe_unit(const char *path) {
        const char *name = short_name(path);

        return path[0] && path_is_system_unit(path) && name[0] != '-' && strlen(name) < UNIT_NAME_MAX &&
               !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:-_.@\\")];
}

static void advise_command(json_t *advice, const char *message, const char *command) {
        json_array_append_new(advice,
                              json_pack("{ss ss}", "message", FORMAT("%s:", message), "command", command));
}

static void advise_setting(json_t *advice, const char *message, const char *path, const char *settings) {
        const char *name = short_name(path), *quote = strchr(name, '\\') ? "'" : "";

        if (is_safe_unit(path) && pod_around(path).kind == RUNTIME_NONE &&
            runtime_layout_of(path, NULL).kind == RUNTIME_NONE)
                advise_command(advice, message,
                               FORMAT("systemctl set-property %s%s%s %s", quote, name, quote, settings));
        else
                advise(advice, FORMAT("%s, with its manager's equivalent of %s.", message, settings));
}

static uint64_t mebibytes(uint64_t bytes) {
        return max_u64((bytes + MIB(1) - 1) / MIB(1), 1);
}

/* Valid until the end of the block. */
#define MEMBERS(event)                                                                                       \
        (event_count_members(event) > 1                                                                      \
                 ? FORMAT("%s and %u more", WORKLOAD((event)->target, &(event)->target_names),               \
                          event_count_members(event) - 1)                                                    \
                 : WORKLOAD((event)->target, &(event)->target_names))

/* Returns false unless it is a pod, or a container of Docker's or Podman's. */
static bool advise_runtime_limit(json_t *advice, const char *message, const Event *throttle,
                                 const char *disk) {
        const char *program = runtime_program(throttle->target, &throttle->target_names),
                   *name = throttle->target_names.container;
        uint64_t size = mebibytes(throttle->limit.amount), operations = throttle->limit.operations;
        double cpus = (double)throttle->limit.amount / SEC(1);

        if (pod_around(throttle->target).kind == RUNTIME_POD)
                advise(advice,
                       throttle->cause == RESOURCE_MEMORY
                               ? FORMAT("%s, with a resources.limits.memory of %" PRIu64 "Mi.", message, size)
                       : throttle->cause == RESOURCE_CPU
                               ? FORMAT("%s, with a resources.limits.cpu of %.0fm.", message, 1000 * cpus)
                               : "Kubernetes has no limit for a disk: give the pod a volume on another, or run it on another node.");
        else if (!program)
                return false;
        else if (throttle->cause == RESOURCE_MEMORY)
                advise_command(advice, FORMAT("%s, if it can live in that much", message),
                               FORMAT("%s update --memory %" PRIu64 "m --memory-swap %" PRIu64 "m %s",
                                      program, size, size, name));
        else if (throttle->cause == RESOURCE_CPU)
                advise_command(advice, message, FORMAT("%s update --cpus %.2f %s", program, cpus, name));
        else
                advise(advice, FORMAT("%s: run it with --device-read-bps %s:%" PRIu64
                                      "mb --device-write-bps %s:%" PRIu64 "mb%s.",
                                      message, disk, size, disk, size,
                                      operations == 0 ? ""
                                                      : FORMAT(" --device-read-iops %s:%" PRIu64
                                                               " --device-write-iops %s:%" PRIu64,
                                                               disk, operations, disk, operations)));
        return true;
}

static void advise_limit(json_t *advice, const Event *throttle) {
        const char *parent = event_budget_parent(throttle), *members = MEMBERS(throttle);
        const char *disk =
                FORMAT("/dev/block/%u:%u", DEVICE_MAJOR(throttle->device), DEVICE_MINOR(throttle->device));
        const char *keep = FORMAT("Keep %s at the last limit that reliefd chose for it", members);
        Limit limit = throttle->limit;
        const char *operations =
                limit.operations == 0
                        ? ""
                        : FORMAT("'IOReadIOPSMax=%s %" PRIu64 "' 'IOWriteIOPSMax=%s %" PRIu64 "' ", disk,
                                 limit.operations, disk, limit.operations);
        const char *settings =
                throttle->cause == RESOURCE_MEMORY
                        ? FORMAT("MemoryHigh=%" PRIu64 "M", mebibytes(limit.amount))
                : throttle->cause == RESOURCE_CPU
                        ? FORMAT("CPUQuota=%.0f%%", 100.0 * limit.amount / SEC(1))
                        : FORMAT("%s'IOReadBandwidthMax=%s %" PRIu64 "M' 'IOWriteBandwidthMax=%s %" PRIu64
                                 "M'",
                                 operations, disk, mebibytes(limit.amount), disk, mebibytes(limit.amount));

        if (parent)
                advise_setting(advice,
                               FORMAT("Keep %s, the parent of %s, at the limit that reliefd chose for it",
                                      ESCAPED(short_name(parent)), members),
                               parent, settings);
        else if (event_count_members(throttle) > 1)
                advise(advice,
                       FORMAT("Put %s in one slice, and give it the limit that reliefd chose for them together: %s.",
                              members, settings));
        else if (!advise_runtime_limit(advice, keep, throttle, disk))
                advise_setting(advice, keep, throttle->target, settings);
}

/* Whether a check, or the reason for lifting it, speaks against the throttle. */
static bool is_in_doubt(const IncidentLog *log, const DatedEvent *step) {
        const Event *check = step_find_check(log, step);

        for (const DatedEvent *later = step + 1; later < log->events + log->n_events; later++)
                if (later->event.has_action && later->event.action == ACTION_THROTTLE &&
                    reason_says_no_help(later->event.reason) &&
                    events_share_target(&later->event, &step->event))
                        return true;
        return check && check->reason != REASON_HELPED;
}

static void advise_on_culprit(json_t *advice, const IncidentLog *log) {
        const Event *incident = log->incident, *throttle = NULL, *doubted = NULL;
        const char *name = MEMBERS(incident);
        bool is_doubted = false;

        FOREACH_EVENT(dated, log) {
                const Event *event = &dated->event;

                if (event->type != EVENT_ACTION || event->action != ACTION_THROTTLE ||
                    event->reason == REASON_EASED)
                        continue;
                /* A change to a budget shares the fate of the step that set it. */
                if (!event->is_minor)
                        is_doubted = is_in_doubt(log, dated);
                *(is_doubted ? &doubted : &throttle) = event;
        }

        if (throttle)
                advise_limit(advice, throttle);
        else if (doubted)
                advise(advice, FORMAT("The limit on %s was not seen to help, so do not make it permanent.",
                                      MEMBERS(doubted)));
        else if (incident->cause == RESOURCE_MEMORY && event_count_members(incident) > 1)
                advise(advice,
                       FORMAT("%s held %s in all. Find out how much they need, and set MemoryMax= on a slice of their own, so that they alone pay for more.",
                              name, BYTES(incident->use_bytes)));
        /* No command: a cap below what it holds now would have the kernel kill it. */
        else if (incident->cause == RESOURCE_MEMORY)
                advise(advice,
                       FORMAT("%s held %s%s. Find out how much it needs, and set %s just above that, so that it alone pays for more.",
                              name, BYTES(incident->use_bytes),
                              log->evidence[0].by_growth ? " and was growing, which may be a leak" : "",
                              IN_TERMS_OF(incident->target, "MemoryMax=")));
        else
                advise(advice,
                       FORMAT("Limit %s (%s), or run it at a quieter time.", name,
                              IN_TERMS_OF(incident->target, incident->cause == RESOURCE_CPU
                                                                    ? "CPUQuota="
                                                                    : "IOReadIOPSMax=, IOWriteIOPSMax=")));
}

/* The most that it was seen to hold: when the incident opened it had lost some already. */
static uint64_t needed_bytes(const IncidentLog *log) {
        uint64_t bytes = resident_bytes(&log->evidence[0].memory);

        for (size_t i = 0; i < log->n_samples; i++)
                bytes = max_u64(bytes, log->samples[i].resident_bytes);
        return bytes;
}

static void advise_on_sufferer(json_t *advice, const IncidentLog *log) {
        const Event *incident = log->incident;
        const char *name = WORKLOAD(incident->sufferer, &incident->sufferer_names);
        const char *program = runtime_program(incident->sufferer, &incident->sufferer_names);
        bool is_pod = pod_around(incident->sufferer).kind == RUNTIME_POD;

        if (incident->cause == RESOURCE_MEMORY && program)
                advise_command(advice, FORMAT("Keep the memory of %s from reclaim", name),
                               FORMAT("%s update --memory-reservation %" PRIu64 "m %s", program,
                                      mebibytes(needed_bytes(log)), incident->sufferer_names.container));
        else if (incident->cause == RESOURCE_MEMORY && is_pod)
                advise(advice, FORMAT("Give %s a resources.requests.memory of at least %" PRIu64
                                      "Mi, so that the scheduler leaves it room.",
                                      name, mebibytes(needed_bytes(log))));
        else if (incident->cause == RESOURCE_MEMORY)
                advise_setting(
                        advice,
                        FORMAT("Keep the memory of %s from reclaim, and set as much on its slice", name),
                        incident->sufferer, FORMAT("MemoryLow=%" PRIu64 "M", mebibytes(needed_bytes(log))));
        else if (incident->cause == RESOURCE_CPU)
                advise(advice, FORMAT("Or raise %s of %s%s above the other's.",
                                      IN_TERMS_OF(incident->sufferer, "CPUWeight="), name,
                                      program || is_pod ? "" : " and its slice"));
        else
                advise(advice, "Or put the two on different disks.");
}

static const char *remedy_for(Reason reason) {
        switch (reason) {
        case REASON_OBSERVED:
                return "Set \"mode = enforce\" under [daemon], and reliefd will take the step that it only recorded.";
        case REASON_NOT_A_TARGET:
                return "For reliefd to hold it next time, add it to [group batch] and the sufferer to [group protected].";
        case REASON_NOT_ALLOWED:
                return "A step was skipped that the culprit's group does not allow: see \"allow =\".";
        case REASON_OWN_LOAD:
                return "The sufferer's own load is more than this host can carry: send it less, or give it a larger host.";
        case REASON_NO_CULPRIT:
                return "No one workload is to blame: the host has too little of this resource for all of them.";
        case REASON_UNOWNED_MEMORY:
        case REASON_SHARED_MEMORY:
                return "Look for large files in tmpfs (\"df -t tmpfs\") and for System V segments (\"ipcs -m\").";
        case REASON_KERNEL_MEMORY:
                return "Look for the kernel's own use in /proc/meminfo and with slabtop.";
        case REASON_KILL_LIMIT:
                return "The culprit keeps coming back: look at what restarts it.";
        case REASON_MADE_WORSE:
                return "The two share a file lock, so holding one stalls the other: have the job keep it for less time.";
        case REASON_LOG_FLOOD:
                return "Have the sender log less, or set LogRateLimitIntervalSec= and LogRateLimitBurst= on its unit.";
        case REASON_NOT_NAMED:
                return "For reliefd to act on the whole of that cgroup, add it to [group batch].";
        case REASON_NO_BITE:
                return "The kernel did not enforce a limit: look for real-time tasks, a sched_ext scheduler, or a file system without cgroup write-back.";
        case REASON_UNAVAILABLE:
                return "A step could not be taken on this host: \"reliefctl doctor\" says why.";
        default:
                return NULL;
        }
}

json_t *advice_build(const IncidentLog *log) {
        const Event *incident = log->incident;
        json_t *advice = json_array();
        bool is_given[REASON_COUNT] = { 0 };

        if (incident->target[0] && incident->reason != REASON_OWN_LOAD &&
            incident->reason != REASON_LOG_FLOOD) {
                advise_on_culprit(advice, log);
                if (incident->sufferer[0])
                        advise_on_sufferer(advice, log);
        }
        FOREACH_EVENT(dated, log) {
                Reason reason = dated->event.reason;

                if (remedy_for(reason) && !is_given[reason])
                        advise(advice, IN_TERMS_OF(dated->event.target, remedy_for(reason)));
                is_given[reason] = true;
        }
        return advice;
}
