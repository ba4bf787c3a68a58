/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "common/base/cleanup.h"
#include "record/directory.h"
#include "record/frame_reader.h"
#include "record/incident_log.h"

/* A member that was added to a struct and not to its table shows as a gap wider than padding. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables
static void assert_covers(const char *name, const Field *fields, size_t size) {
        size_t end = 0;

        for (const Field *field = fields; field->name; field++) {
                size_t alignment = field->type == FIELD_TEXT ? 1 : min_u64(field->size, 8);

                if (field->is_former)
                        continue;
                if (field->offset - end >= alignment)
                        fail_msg("%s has a member before %s that is not stored", name, field->name);
                if (field->type == FIELD_STRUCT)
                        assert_covers(field->name, field->fields, field->size);
                end = field->offset + field->size * (field->count ?: 1);
        }
        if (size - end >= 8)
                fail_msg("%s ends with a member that is not stored", name);
}

static void test_every_member_is_stored(void **state) {
        (void)state;
        for (const PartType *type = part_types; type < part_types + PART_KIND_COUNT; type++)
                assert_covers(type->name, type->fields, type->size);
}

static void test_any_bytes_and_numbers_come_back_exactly(void **state) {
        const Field *fields = part_types[PART_TOLD].fields;
        Event event = { .incident = UINT64_MAX - 1, .stall_share = 1.0 / 3, .signal = -1 }, back = { 0 };

        (void)state;
        for (int byte = 1; byte < 256; byte++)
                event.target[byte - 1] = (char)byte;
        json_auto_t *object = codec_encode(fields, &event);
        char *text = json_dumps(object, 0);
        json_auto_t *parsed = json_loads(text, 0, NULL);
        free(text);

        assert_true(codec_decode(fields, parsed, &back));
        assert_string_equal(back.target, event.target);
        assert_true(back.incident == event.incident && back.stall_share == event.stall_share &&
                    back.signal == -1);
}

static void test_cpus_are_whole_and_masks_of_version_1_are_read(void **state) {
        json_auto_t *host_1 = json_pack("{si}", "own_cpu_mask", 2),
                    *cgroup_1 = json_pack("{s{si}}", "cgroup", "cpu_mask", 3);
        SavedCgroup saved = { .cgroup.cpus = cpu_set_of(1, CPUS_MAX - 1) }, back = { 0 }, old = { 0 };
        json_auto_t *object = codec_encode(part_types[PART_CGROUP].fields, &saved);
        Host host = { 0 };

        (void)state;
        assert_null(json_object_get(json_object_get(object, "cgroup"), "cpu_mask"));
        assert_true(codec_decode(part_types[PART_CGROUP].fields, object, &back));
        assert_memory_equal(&back.cgroup.cpus, &saved.cgroup.cpus, sizeof(CpuSet));
        assert_true(codec_decode(part_types[PART_CGROUP].fields, cgroup_1, &old) &&
                    codec_decode(part_types[PART_HOST].fields, host_1, &host));
        assert_true(old.cgroup.cpus.words[0] == 3 && host.own_cpus.words[0] == 2);
}

/* They are stored as their constants are spelt, so none of these may be renamed or removed. */
static void test_reasons_of_released_versions_are_read(void **state) {
        static const char *const reasons[] = {
                "OK",           "OBSERVED",       "EASED",          "OWN_LIMIT",
                "OUR_HOLD",     "IDLE_WAIT",      "RECOVERING",     "NOT_A_TARGET",
                "OWN_LOAD",     "NO_CULPRIT",     "UNOWNED_MEMORY", "KERNEL_MEMORY",
                "STEADY",       "NOT_ALLOWED",    "NO_SWAP",        "AT_FLOOR",
                "NEGLIGIBLE",   "FREES_NOTHING",  "SHARED_MEMORY",  "WATCHDOG",
                "POD",          "LAST_RUNNING",   "NO_TIME",        "KILL_LIMIT",
                "NO_STEP_LEFT", "TOO_MANY_HOLDS", "NOT_A_POD",      "GONE",
                "REFUSED",      "FOREIGN",        "UNAVAILABLE",    "FAILED",
                "BUDGET",       "CALM",           "HOLD_LIMIT",     "TIMEOUT",
                "MADE_WORSE",   "ENDING",         "RELOAD",         "STOPPING",
                "PAUSED",       "RESUMED",        "EXPIRED",        "RELEASED"
        };

        (void)state;
        for (size_t i = 0; i < ELEMENTSOF(reasons); i++) {
                json_auto_t *object = json_pack("{ss}", "reason", reasons[i]);

                if (!codec_decode(part_types[PART_TOLD].fields, object, &(Event){ 0 }))
                        fail_msg("%s is no longer read", reasons[i]);
        }
}

static void test_what_does_not_fit_is_refused(void **state) {
        static const char *const lines[] = {
                "{\"n_targets\": 258}",      "{\"n_targets\": -1}",
                "{\"cause\": \"luck\"}",     "{\"colour\": 1}",
                "{\"incident\": \"1\"}",     "{\"result\": {\"process\": {\"name\": \"0123456789abcdef\"}}}",
                "{\"target\": \"\\u20ac\"}", "[]",
        };

        (void)state;
        for (size_t i = 0; i < ELEMENTSOF(lines); i++) {
                json_auto_t *object = json_loads(lines[i], 0, NULL);

                assert_non_null(object);
                if (codec_decode(part_types[PART_TOLD].fields, object, &(Event){ 0 }))
                        fail_msg("%s was accepted", lines[i]);
        }
        json_auto_t *too_long = json_loads("{\"stall_usec\": [1, 1, 1, 1]}", 0, NULL);
        assert_false(codec_decode(part_types[PART_SAMPLE].fields, too_long, &(StallSample){ 0 }));
}

/* Returns its version. */
static unsigned assert_opens_whole(const char *folder, RecordName name) {
        RecordPath log_path = record_path(folder, name, LOG_SUFFIX),
                   frames_path = record_path(folder, name, FRAMES_SUFFIX);
        _cleanup_(reader_deinit) Reader reader;
        _cleanup_(incident_log_deinit) IncidentLog log;
        FrameReader *frames = calloc(1, sizeof(*frames));

        assert_int_equal(incident_log_load(&log, log_path.text), 0);
        assert_true(incident_log_end(&log) && !log.is_damaged);
        assert_int_equal(reader_init(&reader, frames_path.text), 0);
        while (frame_reader_next(frames, &reader))
                continue;
        assert_true(frames->has_frame && !reader.is_damaged);
        frame_reader_deinit(frames);
        free(frames);
        return log.opening.version;
}

static void test_kept_record_of_each_version_opens_whole(void **state) {
        const char *folder = getenv("KEPT_RECORDS");
        _cleanup_(record_directory_deinit) RecordDirectory directory;
        uint64_t versions = 0;

        (void)state;
        assert_int_equal(record_directory_init(&directory, folder), 0);
        for (size_t i = 0; i < directory.n_records; i++)
                versions |= BIT(assert_opens_whole(folder, directory.records[i]) - 1);
        assert_int_equal(versions, BIT(RECORD_VERSION) - 1);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(test_every_member_is_stored),
                cmocka_unit_test(test_any_bytes_and_numbers_come_back_exactly),
                cmocka_unit_test(test_cpus_are_whole_and_masks_of_version_1_are_read),
                cmocka_unit_test(test_reasons_of_released_versions_are_read),
                cmocka_unit_test(test_what_does_not_fit_is_refused),
                cmocka_unit_test(test_kept_record_of_each_version_opens_whole),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
