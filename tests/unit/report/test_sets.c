/* SPDX-License-Identifier: MIT */

/* Events about sets of workloads: in sentences, JSON, the journal and the metrics. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "common/protocol/json.h"
#include "common/protocol/sentence.h"
#include "daemon/link/metrics_snapshot.h"
#include "daemon/report/reporter.h"

#define CHIEF "/batch.slice/0.service"
#define FINDING "/web waits for the CPUs 60% of the time (by the kernel's counters). "

static char names[TARGETS_MAX][CGROUP_PATH_MAX];
static const char *paths[TARGETS_MAX];
static Reporter reporter;
static json_t *entries; /* each maps a field to the list of its values */
static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
int __wrap_sd_journal_sendv(const struct iovec *fields, int count);
void __wrap_policy_each_incident(const Policy *policy, const Frame *frame, IncidentVisitor visit,
                                 void *userdata);

int __wrap_sd_journal_sendv(const struct iovec *fields, int count) {
        json_t *entry = json_object();

        pthread_mutex_lock(&journal_lock);
        for (int i = 0; i < count; i++) {
                char *name = strndup(fields[i].iov_base, fields[i].iov_len);
                char *value = strchr(name, '=');

                *value++ = '\0';
                if (!json_object_get(entry, name))
                        json_object_set_new(entry, name, json_array());
                json_array_append_new(json_object_get(entry, name), json_string(value));
                free(name);
        }
        json_array_append_new(entries, entry);
        pthread_mutex_unlock(&journal_lock);
        return 0;
}

static Event open_incident;

void __wrap_policy_each_incident(const Policy *policy, const Frame *frame, IncidentVisitor visit,
                                 void *userdata) {
        (void)policy, (void)frame;
        visit(&open_incident, NULL, userdata);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static Event set_of(EventType type, unsigned n_members, bool has_parent) {
        for (unsigned i = 0; i < n_members; i++) {
                snprintf(names[i], sizeof(names[i]), "/batch.slice/%u.service", i);
                paths[i] = names[i];
        }
        paths[n_members] = "/batch.slice";
        return (Event){ .type = type,
                        .incident = 1,
                        .cause = RESOURCE_CPU,
                        .stalled_on = RESOURCE_CPU,
                        .sufferer = "/web",
                        .stall_share = 0.6,
                        .target = CHIEF,
                        .targets = { paths, n_members + has_parent },
                        .use_share = 0.95,
                        .has_action = type != EVENT_INCIDENT && type != EVENT_UPDATE,
                        .action_name = "throttle",
                        .limit.amount = MSEC(500),
                        .duration_usec = SEC(3) };
}

static void assert_told(Event event, Reason reason, const char *expected) {
        char buffer[SENTENCE_MAX];
        Text text = TEXT_IN(buffer);

        event.reason = reason;
        sentence_tell(&text, &event);
        assert_string_equal(buffer, expected);
}

static void test_sentences(void **state) {
        (void)state;
        assert_told(set_of(EVENT_INCIDENT, 24, true), REASON_OK,
                    FINDING "24 workloads (" CHIEF " and 23 more) take 95% of the CPUs.");
        assert_told(set_of(EVENT_UPDATE, 1, false), REASON_OK, FINDING CHIEF " takes 95% of the CPUs.");
        assert_told(
                set_of(EVENT_INCIDENT, 0, false), REASON_LOG_FLOOD,
                FINDING CHIEF
                " floods its log, and writing that takes 95% of the CPUs. No action: what writes logs is never held.");
        assert_told(set_of(EVENT_ACTION, 24, false), REASON_OK,
                    "Throttled " CHIEF " and 23 more to 50% of one CPU in all.");
        assert_told(set_of(EVENT_ACTION, 24, true), REASON_OK,
                    "Throttled " CHIEF " and 23 more, through /batch.slice, to 50% of one CPU in all.");
        assert_told(set_of(EVENT_RELEASED, 0, true), REASON_CALM,
                    "Lifted the throttle on /batch.slice after 3 s: the stall is over.");
        assert_told(set_of(EVENT_CHECKED, 2, false), REASON_NO_EFFECT,
                    "Step throttle on " CHIEF
                    " and 1 more did not help: the stalled workload did no better.");

        Event event = set_of(EVENT_INCIDENT, 2, false);
        event.cause = event.stalled_on = RESOURCE_MEMORY;
        event.use_bytes = MIB(300);
        event.growth_bytes_per_sec = MIB(2);
        event.numa_nodes = BIT(1);
        assert_told(
                event, REASON_OK,
                "/web waits for memory 60% of the time, because memory is short on NUMA node 1 (by the kernel's counters). 2 workloads (" CHIEF
                " and 1 more) hold 300 MiB and grow by 2 MiB a second.");
        assert_told((Event){ .numa_nodes = BIT(0) | BIT(2) | BIT(63) }, REASON_OK,
                    "Memory is short on NUMA nodes 0, 2 and 63.");
}

static void test_json_has_the_chief_and_all(void **state) {
        Event set = set_of(EVENT_ACTION, 2, true), one = { .target = CHIEF };
        json_auto_t *of_set = event_json(&set), *of_one = event_json(&one),
                    *of_none = event_json(&(Event){ 0 });
        json_auto_t *all = json_pack("[sss]", CHIEF, names[1], "/batch.slice"),
                    *chief = json_pack("[s]", CHIEF);

        (void)state;
        assert_string_equal(string_at(of_set, "target"), CHIEF);
        assert_string_equal(string_at(of_set, "budget_parent"), "/batch.slice");
        assert_true(json_equal(json_object_get(of_set, "targets"), all) &&
                    json_equal(json_object_get(of_one, "targets"), chief));
        assert_true(!json_object_get(of_one, "budget_parent") && !json_object_get(of_none, "targets"));
}

/* The journal takes nothing until drain(). */
static int set_up(void **state) {
        struct stat info;
        char stream[48];

        (void)state;
        fstat(STDERR_FILENO, &info);
        snprintf(stream, sizeof(stream), "%llu:%llu", (unsigned long long)info.st_dev,
                 (unsigned long long)info.st_ino);
        setenv("JOURNAL_STREAM", stream, true);
        memset(&reporter, 0, sizeof(reporter));
        entries = json_array();
        pthread_mutex_lock(&journal_lock);
        return reporter_start(&reporter);
}

static int tear_down(void **state) {
        (void)state;
        reporter_stop(&reporter);
        json_decref(entries);
        return 0;
}

static void drain(void) {
        memset(names, 0, sizeof(names));
        pthread_mutex_unlock(&journal_lock);
        while (reporter.n_waiting > 0) {
                assert_int_equal(
                        poll(&(struct pollfd){ .fd = reporter.worker.event_fd, .events = POLLIN }, 1, 20000),
                        1);
                worker_collect(&reporter.worker);
        }
        assert_true(reporter.n_dropped == 0 && reporter.targets.length == 0);
}

static const json_t *values_of(size_t entry, const char *field) {
        return json_object_get(json_array_get(entries, entry), field);
}

static const char *value_of(size_t entry, const char *field, size_t index) {
        return json_string_value(json_array_get(values_of(entry, field), index)) ?: "";
}

static void test_journal_repeats_the_target_and_has_no_minor_events(void **state) {
        Event step = set_of(EVENT_ACTION, MEMBERS_MAX, true), change = step, update = step;

        (void)state;
        change.is_minor = true;
        update.type = EVENT_UPDATE;
        reporter_tell(&reporter, &step);
        reporter_tell(&reporter, &change);
        reporter_tell(&reporter, &update);
        drain();

        assert_int_equal(json_array_size(entries), 2);
        assert_int_equal(json_array_size(values_of(0, "RELIEF_TARGET")), TARGETS_MAX);
        assert_string_equal(value_of(0, "RELIEF_TARGET", 0), CHIEF);
        assert_string_equal(value_of(0, "RELIEF_TARGET", 255), "/batch.slice/255.service");
        assert_string_equal(value_of(0, "RELIEF_TARGET", 256), "/batch.slice");
        assert_string_equal(value_of(1, "RELIEF_EVENT", 0), "update");
        assert_int_equal(strlen(value_of(1, "MESSAGE_ID", 0)), 32);
}

static void test_burst_goes_out_whole_when_its_targets_do_not_fit(void **state) {
        Event step = set_of(EVENT_ACTION, MEMBERS_MAX, true);

        (void)state;
        for (unsigned i = 1; i < MEMBERS_MAX; i++)
                memset(names[i] + strlen(names[i]), '\n', 400);
        for (unsigned i = 0; i < REPORTS_MAX; i++)
                reporter_tell(&reporter, &step);
        drain();

        assert_int_equal(json_array_size(entries), REPORTS_MAX);
        assert_true(json_array_size(values_of(0, "RELIEF_TARGET")) > 50);
        for (size_t i = 0; i < REPORTS_MAX; i++) {
                size_t count = json_array_size(values_of(i, "RELIEF_TARGET"));

                assert_string_equal(value_of(i, "MESSAGE", 0),
                                    "Throttled " CHIEF
                                    " and 255 more, through /batch.slice, to 50% of one CPU in all.");
                assert_string_equal(value_of(i, "RELIEF_TARGET", count - 1), "/batch.slice");
                for (size_t j = 1; j < count - 1; j++)
                        assert_true(strlen(value_of(i, "RELIEF_TARGET", j)) > 1600);
        }
}

static void test_counters_pass_over_updates_and_minor_events(void **state) {
        MetricsCounters counters = { 0 }, none = { 0 };

        (void)state;
        metrics_counters_add(&counters, &(Event){ .type = EVENT_UPDATE });
        metrics_counters_add(&counters, &(Event){ .type = EVENT_ACTION, .is_minor = true });
        assert_memory_equal(&counters, &none, sizeof(none));
}

static void test_every_member_is_blamed_among_too_many_workloads(void **state) {
        static Cgroup cgroups[2 * SNAPSHOT_WORKLOADS_MAX];
        static MetricsSnapshot snapshot;
        static Learnt learnt;
        Config config = { 0 };
        Policy *policy = policy_new(&config, 0);
        unsigned n_blamed = 0;

        (void)state;
        open_incident = set_of(EVENT_INCIDENT, 24, true);
        for (Slot slot = 0; slot < ELEMENTSOF(cgroups); slot++) {
                Slot from_end = ELEMENTSOF(cgroups) - 1 - slot;

                cgroups[slot] = (Cgroup){ .id = slot + 1,
                                          .path = from_end <= 24 ? paths[from_end] : "/idle",
                                          .inherited.is_leaf = true };
        }
        learnt.policy = policy;
        metrics_snapshot_take(&snapshot, &config, policy, &learnt,
                              &(Frame){ .cgroups = cgroups, .n_slots = ELEMENTSOF(cgroups) });
        policy_free(policy);

        for (unsigned i = 0; i < snapshot.n_rows; i++)
                n_blamed += snapshot.rows[i].blamed_for == BIT(RESOURCE_CPU);
        assert_int_equal(n_blamed, 24);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(test_sentences),
                cmocka_unit_test(test_json_has_the_chief_and_all),
                cmocka_unit_test_setup_teardown(test_journal_repeats_the_target_and_has_no_minor_events,
                                                set_up, tear_down),
                cmocka_unit_test_setup_teardown(test_burst_goes_out_whole_when_its_targets_do_not_fit, set_up,
                                                tear_down),
                cmocka_unit_test(test_counters_pass_over_updates_and_minor_events),
                cmocka_unit_test(test_every_member_is_blamed_among_too_many_workloads),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
