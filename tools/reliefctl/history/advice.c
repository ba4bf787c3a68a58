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
               !name[strspn(name, PLAIN_NAME_CHARACTERS ":@\\")];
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

json_t *advice_build(const IncidentLog *log, const Config *config) {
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
                char buffer[2048];
                Text remedy = TEXT_IN(buffer);

                if (!is_given[reason])
                        text_add_remedy(&remedy, config, log, &dated->event);
                if (remedy.length > 0)
                        advise(advice, IN_TERMS_OF(dated->event.target, buffer));
                is_given[reason] |= remedy.length > 0;
        }
        return advice;
}

/* Broken as a shell would take it. */
static void print_command(const char *command) {
        int column = printf("   ");

        for (const char *word = command; *word; word += strspn(word, " ")) {
                const char *end = word;

                for (bool is_quoted = false; *end && (is_quoted || *end != ' '); end++)
                        is_quoted ^= *end == '\'' && (is_quoted || end == word || end[-1] != '\\');
                if (word != command && column + (end - word) + 3 > OUTPUT_COLUMNS)
                        column = printf(" \\\n     ");
                column += printf(" %.*s", (int)(end - word), word);
                word = end;
        }
        putchar('\n');
}

void advice_print(const char *lead, const json_t *item) {
        print_wrapped(lead, string_at(item, "message"));
        if (string_at(item, "command")[0])
                print_command(string_at(item, "command"));
}
