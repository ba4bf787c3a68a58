/* SPDX-License-Identifier: MIT */
#include "common/protocol/sentence.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/log.h"
#include "common/model/effect.h"
#include "common/model/targets.h"

const char *const resource_words[RESOURCE_COUNT] = { "memory", "the disk", "the CPUs" };

void text_add_workload(Text *text, const char *path, const Names *names) {
        if (names->container[0]) {
                text_add(text, "container:");
                text_add_escaped(text, names->container);
        }
        if (names->pod[0]) {
                text_add(text, "%spod:", names->container[0] ? " of " : "");
                text_add_escaped(text, names->pod);
        }
        if (!names->container[0] && !names->pod[0])
                text_add_escaped(text, path);
}

static void add_host_step(Text *text, const Event *event) {
        if (action_types[event->action].sets_weight)
                text_add(text, " to %" PRIu64 "%%", event->limit.amount);
        if (strcmp(event->action_name, action_type_names[event->action]) != 0)
                text_add(text, " by step %s", event->action_name);
}

/* `goes_on`: more words follow, with no punctuation before them. */
static void add_target(Text *text, const Event *event, bool goes_on) {
        const Result *result = &event->result;
        const char *parent = event_budget_parent(event);
        unsigned n_members = event_count_members(event);

        if (parent && n_members == 0) {
                text_add_escaped(text, parent);
                return;
        }
        if (result->process.pid != 0 && result->n_processes <= 1) {
                text_add(text, "process %d (", result->process.pid);
                text_add_escaped(text, result->process.name);
                text_add(text, ") of ");
        } else if (result->n_processes > 1) {
                text_add(text, "%u processes of ", result->n_processes);
        }
        Names names = event->target_names;
        if (event->has_action && event->action == ACTION_EVICT && names.pod[0])
                names.container[0] = '\0';
        text_add_workload(text, event->target, &names);
        if (n_members > 1)
                text_add(text, " and %u more", n_members - 1);
        if (parent) {
                text_add(text, ", through ");
                text_add_escaped(text, parent);
                text_add(text, "%s", goes_on ? "," : "");
        }
}

void text_add_limit(Text *text, const Event *event) {
        if (event->cause == RESOURCE_CPU) {
                text_add(text, "%.0f%% of one CPU", 100.0 * event->limit.amount / SEC(1));
                return;
        }
        text_add_bytes(text, event->limit.amount);
        if (event->cause == RESOURCE_MEMORY) {
                text_add(text, " of memory");
                return;
        }
        if (event->limit.operations > 0)
                text_add(text, " and %" PRIu64 " operations", event->limit.operations);
        text_add(text, " a second on disk %u:%u", DEVICE_MAJOR(event->device), DEVICE_MINOR(event->device));
}

static void add_budget(Text *text, const Event *event) {
        text_add(text, " to ");
        text_add_limit(text, event);
        if (event_count_targets(event) > 1)
                text_add(text, " in all");
        if (event->is_hard_limit)
                text_add(text, ", a hard limit that follows its name through restarts");
}

static void add_signal(Text *text, int signal) {
        const char *name = sigabbrev_np(signal);

        if (name)
                text_add(text, "SIG%s", name);
        else
                text_add(text, "signal %d", signal);
}

/* "freeze /a.service" after a lead such as "Would ", or "Froze /a.service" without one. */
static void add_step(Text *text, const Event *event, const char *lead) {
        const ActionVerbs *verbs = &action_types[event->action].verbs;

        if (verbs->plain)
                text_add(text, "%s%s", lead ?: "", lead ? verbs->plain : verbs->past);
        else
                text_add(text, "%s%s step %s for", lead ?: "", lead ? "run" : "Ran", event->action_name);
        if (action_is_for_host(&(Action){ .type = event->action })) {
                add_host_step(text, event);
                return;
        }
        text_add(text, " ");
        bool has_budget = event->action == ACTION_THROTTLE && event->type == EVENT_ACTION;
        add_target(text, event, has_budget || event->action == ACTION_SIGNAL);
        if (event->action == ACTION_SIGNAL) {
                text_add(text, " with ");
                add_signal(text, event->signal);
        } else if (has_budget) {
                add_budget(text, event);
        }
}

static void add_reason(Text *text, const Event *event) {
        const Result *result = &event->result;

        if (event->reason != REASON_OK && event->reason != REASON_FAILED)
                text_add(text, ": %s", reason_clauses[event->reason]);
        if (result->detail[0] || result->error != 0) {
                text_add(text, " (");
                text_add_escaped(text, result->detail[0] ? result->detail : error_text(result->error));
                text_add(text, ")");
        }
}

static void add_numa_nodes(Text *text, uint64_t nodes) {
        const char *lead = nodes & (nodes - 1) ? " on NUMA nodes " : " on NUMA node ";

        for (; nodes != 0; nodes &= nodes - 1) {
                text_add(text, "%s%d", lead, __builtin_ctzll(nodes));
                lead = __builtin_popcountll(nodes) == 2 ? " and " : ", ";
        }
}

static void add_symptom(Text *text, const Event *event) {
        if (!event->sufferer[0] && event->numa_nodes != 0) {
                text_add(text, "Memory is short");
                add_numa_nodes(text, event->numa_nodes);
                return;
        }
        if (!event->sufferer[0]) {
                text_add(text, event->is_under_pods_limit ? "The pods have only " : "The host has only ");
                text_add_bytes(text, event->headroom_bytes);
                text_add(text, " of memory left%s",
                         event->is_under_pods_limit ? " under their limit"
                         : event->is_beside_claims  ? " beside what is kept for protected work"
                                                    : "");
                return;
        }
        text_add_workload(text, event->sufferer, &event->sufferer_names);
        text_add(text, " waits for %s %.0f%% of the time", resource_words[event->stalled_on],
                 100 * event->stall_share);
}

static void add_use(Text *text, const Event *event) {
        unsigned n_members = event_count_members(event);
        const char *s = n_members > 1 ? "" : "s";

        if (n_members > 1)
                text_add(text, "%u workloads (", n_members);
        text_add_workload(text, event->target, &event->target_names);
        if (n_members > 1)
                text_add(text, " and %u more)", n_members - 1);
        if (event->reason == REASON_LOG_FLOOD) {
                text_add(text, " flood%s its log, and writing that takes %.0f%% of %s", s,
                         100 * event->use_share, resource_words[event->cause]);
                return;
        }
        if (event->cause != RESOURCE_MEMORY) {
                text_add(text, " take%s %.0f%% of %s", s, 100 * event->use_share,
                         resource_words[event->cause]);
                return;
        }
        text_add(text, " hold%s ", s);
        text_add_bytes(text, event->use_bytes);
        if (event->growth_bytes_per_sec >= MIB(1)) {
                text_add(text, " and grow%s by ", s);
                text_add_bytes(text, (uint64_t)event->growth_bytes_per_sec);
                text_add(text, " a second");
        }
}

static void add_finding(Text *text, const Event *event) {
        static const char *const shortages[RESOURCE_COUNT] = { "memory", "disk time", "CPU time" };

        add_symptom(text, event);
        if (event->sufferer[0] && (event->cause != event->stalled_on || event->numa_nodes != 0)) {
                text_add(text, ", because %s is short", shortages[event->cause]);
                add_numa_nodes(text, event->numa_nodes);
        }
        if (event->sufferer[0])
                text_add(text, event->confirmed_by == CONFIRM_EBPF ? " (the probes agree)"
                                                                   : " (by the kernel's counters)");
        if (event->target[0]) {
                text_add(text, ". ");
                add_use(text, event);
        }
}

const char *why_no_action(const Event *event) {
        if (event->reason == REASON_LOG_FLOOD)
                return "what writes logs is never held";
        if (event->reason == REASON_NOT_A_TARGET && event->is_others_target)
                return "this stall has not woken a rule that may hold it";
        return reason_clauses[event->reason];
}

static void tell_incident(Text *text, const Event *event) {
        add_finding(text, event);
        if (event->reason != REASON_OK)
                text_add(text, ". %s: %s", event->has_host_steps ? "Nobody is held" : "No action",
                         why_no_action(event));
}

static void tell_action(Text *text, const Event *event) {
        if (event->reason == REASON_EASED) {
                text_add(text, "Eased the throttle on ");
                add_target(text, event, true);
                add_budget(text, event);
                return;
        }
        add_step(text, event,
                 event->reason == REASON_OK       ? NULL
                 : event->reason == REASON_FAILED ? "Failed to "
                                                  : "Would ");
        add_reason(text, event);
}

static void tell_released(Text *text, const Event *event) {
        const char *undone = action_types[event->action].verbs.undone;

        if (undone)
                text_add(text, "%s", undone);
        else
                text_add(text, "Undid step %s for", event->action_name);
        if (action_is_for_host(&(Action){ .type = event->action })) {
                add_host_step(text, event);
        } else {
                text_add(text, " ");
                add_target(text, event, true);
        }
        text_add(text, " after ");
        text_add_duration(text, event->duration_usec);
        add_reason(text, event);
}

void text_add_check(Text *text, const Event *check) {
        if (check->reason == REASON_HELPED)
                text_add(text, "helped");
        else if (check->reason == REASON_UNCLEAR)
                text_add(text, "may or may not have helped");
        else if (!check->sufferer[0] && check->reason != REASON_NO_BITE)
                text_add(text, "did not help: memory stayed short");
        else
                text_add(text, "did not help: %s", reason_clauses[check->reason]);
}

static void tell_checked(Text *text, const Event *event) {
        text_add(text, "Step %s ", event->action_name);
        if (event->target[0]) {
                text_add(text, "on ");
                add_target(text, event, true);
                text_add(text, " ");
        }
        text_add_check(text, event);
}

static void tell_operator(Text *text, const Event *event) {
        if (event->reason == REASON_EXPIRED) {
                text_add(text, "Resumed: the pause has run out");
                return;
        }
        text_add(text, "%s",
                 event->reason == REASON_RESUMED  ? "Resumed"
                 : event->reason == REASON_PAUSED ? "Paused"
                                                  : "Released ");
        text_add_workload(text, event->target, &event->target_names);
        if (event->duration_usec != 0) {
                text_add(text, " for ");
                text_add_duration(text, event->duration_usec);
        }
        text_add(text, ", as asked by ");
        text_add_escaped(text, event->result.detail);
}

void sentence_tell(Text *text, const Event *event) {
        switch (event->type) {
        case EVENT_INCIDENT:
        case EVENT_UPDATE:
                tell_incident(text, event);
                break;
        case EVENT_ACTION:
                tell_action(text, event);
                break;
        case EVENT_SKIPPED:
                add_step(text, event, "Did not ");
                add_reason(text, event);
                break;
        case EVENT_DISMISSED:
                add_symptom(text, event);
                text_add(text, ". No action: %s", reason_clauses[event->reason]);
                break;
        case EVENT_RELEASED:
                tell_released(text, event);
                break;
        case EVENT_EXHAUSTED:
                text_add(text, "Rule %s can do no more about ", event->rule);
                add_target(text, event, false);
                add_reason(text, event);
                break;
        case EVENT_CHECKED:
                tell_checked(text, event);
                break;
        case EVENT_OPERATOR:
                tell_operator(text, event);
                break;
        default:
                text_add(text, "Closed the incident of rule %s after ", event->rule);
                text_add_duration(text, event->duration_usec);
                add_reason(text, event);
        }
        text_add(text, ".");
}

void sentence_tell_with_cause(Text *text, const Event *event) {
        if (event->type != EVENT_RELEASED) {
                add_finding(text, event);
                text_add(text, ". ");
        }
        sentence_tell(text, event);
}
