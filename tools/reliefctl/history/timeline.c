/* SPDX-License-Identifier: MIT */

/* An incident step by step: the evidence in words, among the journal's own sentences. */

#include <string.h>

#include "common/protocol/sentence.h"
#include "tools/reliefctl/history/history.h"

#define TIME_COLUMNS 10

/* A longer run of changes to a budget is told as one entry. */
#define UNFOLDED_CHANGES_MAX 3

static json_t *add_entry(json_t *timeline, json_int_t offset_usec, const char *stage, const char *message) {
        json_t *entry =
                json_pack("{sI ss ss}", "offset_usec", offset_usec, "stage", stage, "message", message);

        json_array_append_new(timeline, entry);
        return entry;
}

static void add_trigger(json_t *timeline, const IncidentLog *log) {
        const Evidence *evidence = &log->evidence[0];
        const Condition *when = &evidence->condition;
        const char *rule = ESCAPED(log->incident->rule);

        add_entry(timeline, 0, "trigger",
                  when->is_headroom
                          ? FORMAT("Rule %s woke: under %s of memory was left%s.", rule,
                                   BYTES(amount_bytes(when->headroom, evidence->ram_bytes)),
                                   log->incident->is_beside_claims ? " beside what is kept for protected work"
                                                                   : "")
                          : FORMAT("Rule %s woke. It allows %s of waiting for %s in %s.", rule,
                                   DURATION(when->threshold_usec), resource_words[when->resource],
                                   DURATION(when->window_usec)));
}

static void add_confirmation(json_t *timeline, const IncidentLog *log) {
        const Evidence *evidence = &log->evidence[0];
        const double *shares = evidence->pressure_shares;
        char buffer[SENTENCE_MAX];
        Text text = TEXT_IN(buffer);

        text_add(
                &text,
                "By the kernel's counters, %s waited for memory %.0f%% of the time, for the disk %.0f%% and for the CPUs %.0f%%. ",
                WORKLOAD(log->incident->sufferer, &log->incident->sufferer_names),
                percent(shares[RESOURCE_MEMORY]), percent(shares[RESOURCE_IO]),
                percent(shares[RESOURCE_CPU]));
        if (!evidence->has_probes)
                text_add(&text, "The probes were not loaded.");
        else if (evidence->condition.resource == RESOURCE_CPU)
                text_add(&text, "The probes do not see waits for a CPU.");
        else
                text_add(
                        &text,
                        "On average the probes saw %.2f of its tasks stalled on memory and %.2f waiting for I/O.",
                        evidence->memstall_share, evidence->iowait_share);

        json_t *entry =
                add_entry(timeline, incident_log_offset_usec(log, evidence->at_usec), "confirmation", buffer);
        json_object_set_new(entry, "pressure",
                            json_pack("{sf sf sf}", "memory", shares[RESOURCE_MEMORY], "io",
                                      shares[RESOURCE_IO], "cpu", shares[RESOURCE_CPU]));
        if (evidence->has_probes)
                json_object_set_new(entry, "probes",
                                    json_pack("{sf sf}", "memstall", evidence->memstall_share, "iowait",
                                              evidence->iowait_share));
}

static void add_diagnosis(json_t *timeline, const IncidentLog *log) {
        const Evidence *evidence = &log->evidence[0];
        const char *sufferer = WORKLOAD(log->incident->sufferer, &log->incident->sufferer_names);
        char buffer[SENTENCE_MAX];
        Text text = TEXT_IN(buffer);

        if (log->incident->numa_nodes != 0) {
                text_add(&text, "The cause is memory: it was short on NUMA node");
                for (uint64_t nodes = log->incident->numa_nodes; nodes != 0; nodes &= nodes - 1)
                        text_add(&text, " %d,", __builtin_ctzll(nodes));
                text_add(&text, " though the host had %s left.", BYTES(evidence->headroom_bytes));
        } else if (evidence->sufferer == SLOT_NONE) {
                text_add(&text, "The cause is memory: %s of %s could still be had%s.",
                         BYTES(evidence->headroom_bytes), BYTES(evidence->ram_bytes),
                         log->incident->is_beside_claims ? ", but only by taking protected work's cache"
                                                         : "");
        } else if (log->incident->cause == RESOURCE_MEMORY) {
                text_add(&text, "The cause is memory: %s, and the kernel was taking pages back",
                         evidence->host_reclaims ? "RAM was full" : "a limit that it shares was reached");
                if (evidence->refault_bytes_per_sec >= KIB(1))
                        text_add(&text, ". %s had to read %s of its own again each second", sufferer,
                                 BYTES((uint64_t)evidence->refault_bytes_per_sec));
                text_add(&text, ".");
        } else if (log->incident->cause == RESOURCE_IO) {
                text_add(
                        &text,
                        "The cause is the disk: %u:%u was busy %.0f%% of the time, and %s got as little as %.0f%% of its operations or bytes.",
                        DEVICE_MAJOR(evidence->disk), DEVICE_MINOR(evidence->disk),
                        percent(evidence->disk_busy_share), sufferer, percent(evidence->own_disk_share));
        } else {
                text_add(&text,
                         "The cause is the CPUs: %s was ready to run, and no quota of its own held it back.",
                         sufferer);
        }
        json_object_set_new(
                add_entry(timeline, incident_log_offset_usec(log, evidence->at_usec), "diagnosis", buffer),
                "cause", json_string(resource_names[log->incident->cause]));
}

static json_t *candidate_json(const Candidate *candidate, Resource cause) {
        json_t *object = json_pack("{so sb sf}", "cgroup", json_name(candidate->cgroup), "is_target",
                                   candidate->is_target, cause == RESOURCE_MEMORY ? "score" : "share",
                                   candidate->score);

        json_add_names(object, &candidate->names);
        if (cause == RESOURCE_MEMORY)
                json_object_update_new(
                        object,
                        json_pack("{sI sI sI sI}", "own_bytes", (json_int_t)pinned_bytes(&candidate->memory),
                                  "cache_bytes", (json_int_t)candidate->memory.cache_bytes,
                                  "growth_bytes_per_sec", (json_int_t)candidate->growth_bytes_per_sec,
                                  "turnover_bytes_per_sec", (json_int_t)candidate->turnover_bytes_per_sec));
        return object;
}

static void add_blame(json_t *timeline, const IncidentLog *log, const Evidence *evidence) {
        Resource cause = log->incident->cause;
        json_t *candidates = json_array();
        const char *measure = cause == RESOURCE_IO
                                      ? "their share of its operations or bytes, whichever is more"
                              : cause == RESOURCE_CPU ? "their share of its CPUs"
                              : evidence->by_growth   ? "how fast they grew"
                                                      : "the memory that they held and took in";

        for (unsigned i = 0; i < CANDIDATES_MAX && evidence->candidates[i].cgroup[0]; i++)
                json_array_append_new(candidates, candidate_json(&evidence->candidates[i], cause));
        json_t *entry = add_entry(timeline, incident_log_offset_usec(log, evidence->at_usec), "blame",
                                  json_array_size(candidates) > 0 ? FORMAT("The candidates, by %s:", measure)
                                                                  : "No workload was using it.");
        json_object_set_new(entry, "candidates", candidates);
}

static void add_check(json_t *entry, const IncidentLog *log, const DatedEvent *step) {
        const Event *check = step_find_check(log, step);
        bool is_clear = check && check->reason != REASON_UNCLEAR;
        char buffer[SENTENCE_MAX];
        Text text = TEXT_IN(buffer);

        json_object_set_new(entry, "helped",
                            is_clear ? json_boolean(check->reason == REASON_HELPED) : json_null());
        if (!check)
                return;
        text_add_check(&text, check);
        json_object_set_new(entry, "check",
                            json_pack("{ss ss}", "result", reason_words[check->reason], "message",
                                      FORMAT("It %s.", buffer)));
}

static json_t *add_event(json_t *timeline, const IncidentLog *log, const DatedEvent *dated) {
        json_t *entry = add_entry(timeline, incident_log_offset_usec(log, dated->at_usec), "event", "");

        json_object_update_new(entry, event_json(&dated->event));
        if (dated->event.is_minor)
                json_object_set_new(entry, "minor", json_true());
        if (event_is_step(&dated->event))
                add_check(entry, log, dated);
        return entry;
}

static bool is_budget_change(const Event *event) {
        return event->type == EVENT_ACTION && event->is_minor;
}

/* Adds the run of changes that starts here, and returns the last event that it has dealt with. */
static const DatedEvent *add_budget_changes(json_t *timeline, const IncidentLog *log,
                                            const DatedEvent *first) {
        const DatedEvent *last = first;
        const Event *tightest = &first->event;
        unsigned n_changes = 0;
        char buffer[SENTENCE_MAX];
        Text text = TEXT_IN(buffer);

        for (const DatedEvent *dated = first; dated < log->events + log->n_events; dated++) {
                if (dated->event.type == EVENT_CHECKED)
                        continue;
                if (!is_budget_change(&dated->event))
                        break;
                n_changes++;
                last = dated;
                if (dated->event.limit.amount < tightest->limit.amount)
                        tightest = &dated->event;
        }
        if (n_changes <= UNFOLDED_CHANGES_MAX) {
                add_event(timeline, log, first);
                return first;
        }
        json_t *entry = add_event(timeline, log, last);
        text_add(&text, "Changed the budget %u times in %s. The tightest was ", n_changes,
                 DURATION(less_by(last->at_usec, first->at_usec)));
        text_add_limit(&text, tightest);
        text_add(&text, ", and the last ");
        text_add_limit(&text, &last->event);
        text_add(&text, ".");
        json_object_update_new(entry, json_pack("{sI ss si}", "offset_usec",
                                                incident_log_offset_usec(log, first->at_usec), "message",
                                                buffer, "changes", n_changes));
        return last;
}

json_t *timeline_build(const IncidentLog *log) {
        json_t *timeline = json_array();
        size_t n_blames = 0;

        add_trigger(timeline, log);
        if (log->evidence[0].sufferer != SLOT_NONE)
                add_confirmation(timeline, log);
        add_diagnosis(timeline, log);
        FOREACH_EVENT(dated, log) {
                const Event *event = &dated->event;

                while (n_blames < log->n_evidence && log->evidence[n_blames].at_usec <= dated->at_usec)
                        add_blame(timeline, log, &log->evidence[n_blames++]);
                if (is_budget_change(event))
                        dated = add_budget_changes(timeline, log, dated);
                else if (event->type != EVENT_INCIDENT && event->type != EVENT_CHECKED)
                        add_event(timeline, log, dated);
                else if (event->type == EVENT_INCIDENT && event->reason != REASON_OK)
                        add_entry(timeline, incident_log_offset_usec(log, dated->at_usec), "verdict",
                                  FORMAT("No action: %s.", why_no_action(event)));
        }
        return timeline;
}

bool timeline_entry_is_step(const json_t *entry) {
        return json_object_get(entry, "helped") != NULL;
}

static void print_candidates(const json_t *candidates) {
        bool is_memory = json_object_get(json_array_get(candidates, 0), "score");
        Table *table =
                table_new(is_memory ? CELLS(">OWN", ">CACHE", ">GROWTH/S", ">CHURN/S", "TARGET", "~CGROUP")
                                    : CELLS(">SHARE", "TARGET", "~CGROUP"));
        const json_t *item;
        size_t i;

        json_array_foreach(candidates, i, item) {
                const char *is_target = flag_at(item, "is_target") ? "yes" : "no",
                           *cgroup = string_at(item, "cgroup");
                json_int_t growth = integer_at(item, "growth_bytes_per_sec");

                if (is_memory)
                        table_add(table, CELLS(BYTES(integer_at(item, "own_bytes")),
                                               BYTES(integer_at(item, "cache_bytes")),
                                               BYTES(growth > 0 ? growth : 0),
                                               BYTES(integer_at(item, "turnover_bytes_per_sec")), is_target,
                                               NAME_IN(item, short_name(cgroup))));
                else if (i == 0 || real_at(item, "share") >= 0.005)
                        table_add(table, CELLS(FORMAT("%.0f%%", percent(real_at(item, "share"))), is_target,
                                               NAME_IN(item, cgroup)));
        }
        table_print(table, TIME_COLUMNS + 2);
}

void timeline_print(const json_t *timeline) {
        const json_t *entry;
        size_t i;

        json_array_foreach(timeline, i, entry) {
                double seconds = real_at(entry, "offset_usec") / SEC(1);
                const char *check = string_at(json_object_get(entry, "check"), "message");

                print_styled(timeline_entry_is_step(entry) ? STYLE_WARNING : STYLE_PLAIN,
                             FORMAT("%*.*f s  ", TIME_COLUMNS - 4, seconds < 10 ? 2 : 0, seconds),
                             string_at(entry, "message"));
                if (check[0])
                        print_wrapped(FORMAT("%*s", TIME_COLUMNS, ""), check);
                if (json_array_size(json_object_get(entry, "candidates")) > 0)
                        print_candidates(json_object_get(entry, "candidates"));
        }
}
