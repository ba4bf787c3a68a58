/* SPDX-License-Identifier: MIT */

/* The last days in a few sentences: who suffered because of whom, what reliefd did, and what to do next. */

#include <inttypes.h>
#include <string.h>

#include "common/protocol/sentence.h"
#include "config/words.h"
#include "tools/reliefctl/history/history.h"

#define TROUBLES_SHOWN_MAX 10

static void add_number(json_t *object, const char *key, uint64_t number) {
        json_object_set_new(object, key, json_integer(integer_at(object, key) + (json_int_t)number));
}

/* By the kernel's counter. Where it was the host that ran short, the length of the incident. */
static uint64_t stalled_usec(const IncidentLog *log) {
        Resource resource = log->incident->stalled_on;

        if (!log->incident->sufferer[0])
                return incident_log_offset_usec(log, log->events[log->n_events - 1].at_usec);
        return log->incident->stall_usec +
               (log->n_samples == 0 ? 0
                                    : less_by(log->samples[log->n_samples - 1].stall_usec[resource],
                                              log->samples[0].stall_usec[resource]));
}

/* What a configuration can name it by. NULL if that would not be safe on a command line. */
static json_t *pattern_json(const char *path, const Names *names) {
        const char *name = names->pod[0]         ? FORMAT("pod:%s", names->pod)
                           : names->container[0] ? FORMAT("container:%s", names->container)
                                                 : short_name(path);

        return name[0] && name[0] != '-' && !name[strspn(name, PLAIN_NAME_CHARACTERS ":@/")] &&
                               !text_has_suffix(name, ".scope")
                       ? json_string(name)
                       : NULL;
}

static json_t *trouble_new(const Event *event) {
        return json_pack("{so? so? ss so so s{}}", "sufferer",
                         event->sufferer[0] ? json_string(WORKLOAD(event->sufferer, &event->sufferer_names))
                                            : NULL,
                         "culprit",
                         event->target[0] ? json_string(WORKLOAD(event->target, &event->target_names)) : NULL,
                         "cause", resource_names[event->cause], "incidents", json_integer(0), "stalled_usec",
                         json_integer(0), "outcomes");
}

void summary_add(json_t *troubles, const Config *config, const IncidentLog *log) {
        const Event *event = log->incident, *step = incident_log_last_step(log);
        const char *key = FORMAT("%s\n%s\n%d", WORKLOAD(event->sufferer, &event->sufferer_names),
                                 WORKLOAD(event->target, &event->target_names), event->cause);

        if (!json_object_get(troubles, key))
                json_object_set_new(troubles, key, trouble_new(event));
        json_t *trouble = json_object_get(troubles, key);

        add_number(trouble, "incidents", 1);
        add_number(trouble, "stalled_usec", stalled_usec(log));
        add_number(json_object_get(trouble, "outcomes"),
                   !step ? FORMAT("took no step (%s)",
                                  event->reason == REASON_OK ? "it was over first" : why_no_action(event))
                   : step->reason == REASON_OK
                           ? FORMAT("took the step %s", ESCAPED(step->action_name))
                           : FORMAT("would have taken the step %s", ESCAPED(step->action_name)),
                   1);
        json_object_set_new(trouble, "latest", json_sprintf("%016" PRIx64, event->incident));
        add_number(trouble, "steps_taken", step && step->reason == REASON_OK);
        add_number(trouble, "steps_observed", step && step->reason == REASON_OBSERVED);

        Gap gap = !step && event->reason == REASON_NOT_A_TARGET ? gap_in_groups(config, event) : (Gap){ 0 };
        json_auto_t *batch = pattern_json(event->target, &event->target_names),
                    *protect = pattern_json(event->sufferer, &event->sufferer_names);
        if ((gap.needs_batch || gap.needs_protection) && (batch || !gap.needs_batch) &&
            (protect || !gap.needs_protection))
                json_object_set_new(trouble, "command",
                                    json_sprintf("reliefctl setup%s%s%s%s",
                                                 gap.needs_protection ? " --protect " : "",
                                                 gap.needs_protection ? json_string_value(protect) : "",
                                                 gap.needs_batch ? " --batch " : "",
                                                 gap.needs_batch ? json_string_value(batch) : ""));
}

static json_t *next_json(const char *message, const char *command) {
        return json_pack("{ss ss*}", "message", message, "command", command);
}

static json_t *choose_next(const json_t *troubles, const Config *config) {
        const json_t *trouble, *worst = json_array_get(troubles, 0), *ungrouped = NULL, *observed = NULL,
                               *held = NULL;
        bool enforces = config && config->mode == MODE_ENFORCE;
        size_t i;

        json_array_foreach(troubles, i, trouble) {
                ungrouped = ungrouped ?: json_object_get(trouble, "command") ? trouble : NULL;
                observed = observed ?: integer_at(trouble, "steps_observed") > 0 ? trouble : NULL;
                held = held
                               ?: integer_at(trouble, "steps_taken") > 0 && string_at(trouble, "sufferer")[0]
                                  ? trouble
                                  : NULL;
        }
        if (observed && !enforces)
                return next_json("If you agree with what reliefd would have done, let it act:",
                                 "reliefctl setup --enforce");
        if (ungrouped)
                return next_json(FORMAT("No rule may hold %s for that. If it should give way, say so:",
                                        string_at(ungrouped, "culprit")),
                                 string_at(ungrouped, "command"));
        if (held && enforces && config->prevents == 0)
                return next_json(
                        "reliefd has only reacted to these stalls. To keep them from starting, let it prevent:",
                        "reliefctl setup --prevent");
        if (worst)
                return next_json("Read the advice on the worst of these:",
                                 FORMAT("reliefctl explain %.6s", string_at(worst, "latest")));
        if (enforces)
                return next_json("There is nothing to do.", NULL);
        return next_json("Once the host has been through its busiest hours, look again, or let reliefd act:",
                         "reliefctl setup --enforce");
}

json_t *summary_build(json_t *troubles, const Config *config, uint64_t span_usec) {
        json_t *worst_first = json_array(), *trouble;
        const char *key;

        json_object_foreach(troubles, key, trouble)
                json_array_append(worst_first, trouble);
        sort_by_number(worst_first, "stalled_usec");
        return json_pack("{sI so so}", "span_usec", (json_int_t)span_usec, "next",
                         choose_next(worst_first, config), "troubles", worst_first);
}

static void print_trouble(const json_t *trouble) {
        const char *sufferer = string_at(trouble, "sufferer"), *culprit = string_at(trouble, "culprit"),
                   *outcome, *lead = " reliefd ";
        json_int_t count = integer_at(trouble, "incidents");
        char buffer[4096];
        Text text = TEXT_IN(buffer);
        json_t *times;

        text_add(&text, "%s %s for %s", sufferer[0] ? sufferer : "The host",
                 sufferer[0] ? "was stalled" : "was short of memory",
                 DURATION(integer_at(trouble, "stalled_usec")));
        text_add(&text, count == 1 ? " in one incident" : " in %lld incidents", count);
        for (Resource cause = 0; cause < RESOURCE_COUNT && culprit[0]; cause++)
                if (strcmp(resource_names[cause], string_at(trouble, "cause")) == 0)
                        text_add(&text, ", because %s took %s", culprit, resource_words[cause]);
        text_add(&text, ".");
        json_object_foreach(json_object_get(trouble, "outcomes"), outcome, times) {
                text_add(&text, "%s%s", lead, outcome);
                if (json_integer_value(times) < count)
                        text_add(&text, " in %lld", json_integer_value(times));
                lead = ", and ";
        }
        text_add(&text, ". The latest is %.6s.", string_at(trouble, "latest"));
        print_wrapped("- ", buffer);
}

void summary_print(const json_t *report) {
        const json_t *troubles = json_object_get(report, "troubles");
        size_t count = json_array_size(troubles);

        printf(count == 0 ? "No incident was recorded in the last %s.\n" : "In the last %s:\n",
               DURATION(integer_at(report, "span_usec")));
        for (size_t i = 0; i < min_u64(count, TROUBLES_SHOWN_MAX); i++)
                print_trouble(json_array_get(troubles, i));
        if (count > TROUBLES_SHOWN_MAX)
                printf("- There were %zu milder troubles, which --json lists.\n", count - TROUBLES_SHOWN_MAX);
        print_heading("What to do next");
        advice_print("", json_object_get(report, "next"));
}
