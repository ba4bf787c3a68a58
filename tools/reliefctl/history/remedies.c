/* SPDX-License-Identifier: MIT */

/* What to do about the reasons for which no step was taken. The configuration may have changed since, so
 * advice about it is checked against the one in force. */

#include <string.h>

#include "common/model/membership.h"
#include "common/model/runtime_layout.h"
#include "tools/reliefctl/history/history.h"

static Membership membership_in(const Config *config, const char *path, const Names *names) {
        RuntimeLayout layout = container_around(path);
        Identity identity = { .names = *names,
                              .container_length = layout.kind == RUNTIME_NONE ? 0 : strlen(path) };

        return membership_of(config, path, names->container[0] || names->pod[0] ? &identity : NULL, 0);
}

/* Whether a rule that takes steps would now hold the one for the other's sake. */
static bool is_covered(const Config *config, const Event *event, const Membership *culprit) {
        char path[CGROUP_PATH_MAX];
        uint32_t watched_by = 0;

        memcpy(path, event->sufferer, sizeof(path));
        for (; path[0]; *strrchr(path, '/') = '\0')
                watched_by |= membership_in(config, path, &event->sufferer_names).watched_by;
        for (unsigned r = 0; r < config->n_rules; r++)
                if (config->rules[r].n_steps > 0 && (config->rules[r].causes & BIT(event->cause)) &&
                    (culprit->offered_to & ~culprit->by_host & BIT(r)) &&
                    ((watched_by & BIT(r)) || (!event->sufferer[0] && rule_watches_host(&config->rules[r]))))
                        return true;
        return false;
}

Gap gap_in_groups(const Config *config, const Event *event) {
        if (!config)
                return (Gap){ .needs_batch = true, .needs_protection = event->sufferer[0] };
        Membership culprit = membership_in(config, event->target, &event->target_names),
                   sufferer = membership_in(config, event->sufferer[0] ? event->sufferer : "/",
                                            &event->sufferer_names);
        Gap gap = { .spared_by = culprit.groups & BIT(GROUP_NEVER)       ? "never"
                                 : culprit.groups & BIT(GROUP_PROTECTED) ? "protected"
                                                                         : NULL };

        /* Batch work is meant to wait. */
        if (gap.spared_by || (sufferer.groups & BIT(GROUP_BATCH)) || is_covered(config, event, &culprit))
                return gap;
        gap.needs_batch = !(culprit.groups & BIT(GROUP_BATCH));
        gap.needs_protection =
                event->sufferer[0] && !(sufferer.groups & (BIT(GROUP_PROTECTED) | BIT(GROUP_NEVER)));
        return gap;
}

static void add_group_remedy(Text *text, const Config *config, const Event *event) {
        const char *culprit = WORKLOAD(event->target, &event->target_names),
                   *sufferer = WORKLOAD(event->sufferer, &event->sufferer_names);
        Gap gap = gap_in_groups(config, event);

        if (gap.spared_by)
                text_add(text, "%s is in [group %s], so reliefd leaves it alone.", culprit, gap.spared_by);
        if (!gap.needs_batch && !gap.needs_protection)
                return;
        text_add(text, "For reliefd to hold it next time, add ");
        if (gap.needs_batch)
                text_add(text, "%s to [group batch]%s", culprit, gap.needs_protection ? " and " : "");
        if (gap.needs_protection)
                text_add(text, "%s to [group protected]", sufferer);
        text_add(text, ".");
}

static void add_mode_remedy(Text *text, const Config *config, const Event *event) {
        if (!config || config->mode != MODE_ENFORCE) {
                text_add(
                        text,
                        "Set \"mode = enforce\" under [daemon], and reliefd will take the step that it only recorded.");
                return;
        }
        for (const Rule *rule = config->rules; rule < config->rules + config->n_rules; rule++)
                if (strcmp(rule->name, event->rule) == 0 && rule->mode == MODE_OBSERVE)
                        text_add(
                                text,
                                "Remove \"mode = observe\" from [rule %s], and reliefd will take the step that it only recorded.",
                                rule->name);
}

static bool is_still_forbidden(const Config *config, const Event *event) {
        for (unsigned a = 0; config && a < config->n_actions; a++)
                if (strcmp(config->actions[a].name, event->action_name) == 0)
                        return !(membership_in(config, event->target, &event->target_names).allowed_actions &
                                 BIT(a));
        return !config;
}

static const char *fixed_remedy(Reason reason) {
        switch (reason) {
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
        case REASON_NO_BITE:
                return "The kernel did not enforce a limit: look for real-time tasks, a sched_ext scheduler, or a file system without cgroup write-back.";
        case REASON_UNAVAILABLE:
                return "A step could not be taken on this host: \"reliefctl doctor\" says why.";
        default:
                return "";
        }
}

static bool has_helpful_step(const IncidentLog *log) {
        FOREACH_EVENT(dated, log) {
                const Event *check = event_is_step(&dated->event) ? step_find_check(log, dated) : NULL;

                if (check && check->reason == REASON_HELPED)
                        return true;
        }
        return false;
}

void text_add_remedy(Text *text, const Config *config, const IncidentLog *log, const Event *event) {
        if (event->reason == REASON_OBSERVED)
                add_mode_remedy(text, config, event);
        else if (event->reason == REASON_NOT_A_TARGET && !has_helpful_step(log))
                add_group_remedy(text, config, event);
        else if (event->reason == REASON_NOT_ALLOWED && !has_helpful_step(log) &&
                 is_still_forbidden(config, event))
                text_add(
                        text,
                        "The step %s was skipped, because the culprit's group does not allow it: see \"allow =\".",
                        ESCAPED(event->action_name));
        else if (event->reason == REASON_NOT_NAMED && gap_in_groups(config, event).needs_batch)
                text_add(text, "For reliefd to act on the whole of that cgroup, add it to [group batch].");
        else
                text_add(text, "%s", fixed_remedy(event->reason));
}
