/* SPDX-License-Identifier: MIT */

/* Simulated incidents, recorded into a temporary folder and read back. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/base/cleanup.h"
#include "config/load.h"
#include "record/archive.h"
#include "record/directory.h"
#include "record/incident_log.h"
#include "record/recorder.h"
#include "record/replay.h"
#include "tests/sim/scenario.h"
#include "tests/unit/folder.h"

#define SEEDS 40
#define JOB "/batch.slice/job.service"
#define GROUPS "[group protected]\ncgroups = web.service\n[group batch]\ncgroups = batch.slice/*\n"
#define ENFORCING "[daemon]\nmode = enforce\n" GROUPS
#define STEPS_ONLY ENFORCING "[rule explain]\nmode = off\n"

static char folder[32];
static Recorder *recorder;
static Archive *archive;
static Config *config;
static Sim *sim;
static Replay last_replay;
static bool disk_is_stalled;

static void before_frame(Sim *observed, void *userdata) {
        (void)userdata;
        recorder_prepare(recorder, observed->policy, &observed->frame);
}

static void after_frame(Sim *observed, void *userdata) {
        (void)userdata;
        recorder_take_frame(recorder, observed->policy, &observed->frame, &observed->decisions);
        if (!disk_is_stalled) {
                archive_write(archive, &recorder->spool);
                recorder->spool.length = 0;
        }
}

static void boot_recorded(Sim *new_sim) {
        free(recorder);
        recorder = calloc(1, sizeof(*recorder));
        recorder_init(recorder);
        recorder_set_config(recorder, new_sim->machine.config);
        new_sim->prepare = before_frame;
        new_sim->observe = after_frame;
        sim_boot(new_sim);
}

static void boot(const char *ini) {
        Demand web = { .heap_bytes = MIB(50),
                       .file_bytes = MIB(350),
                       .touch_bytes_per_sec = MIB(200),
                       .direct_operations_per_sec = 20,
                       .cpus = 0.6 };

        sim = sim_new(config = config_from_text(ini));
        machine_warm_up(&sim->machine, machine_start(&sim->machine, "/system.slice/web.service", web));
        boot_recorded(sim);
        sim_run(sim, SEC(1));
}

static Slot start_flood(void) {
        return machine_start(&sim->machine, JOB,
                             (Demand){ .direct_operations_per_sec = 2 * DISK_OPERATIONS_PER_SEC });
}

static void play_flood(uint64_t duration_usec) {
        Slot job = start_flood();

        sim_run(sim, duration_usec);
        machine_end(&sim->machine, job);
        sim_run(sim, SEC(15));
}

static size_t count_records(void) {
        _cleanup_(record_directory_deinit) RecordDirectory directory;

        assert_int_equal(record_directory_init(&directory, folder), 0);
        return directory.n_records;
}

static RecordPath path_of(size_t index, const char *suffix) {
        _cleanup_(record_directory_deinit) RecordDirectory directory;

        assert_int_equal(record_directory_init(&directory, folder), 0);
        assert_true(index < directory.n_records);
        return record_path(folder, directory.records[index], suffix);
}

static off_t size_of(RecordPath path) {
        struct stat info;

        return stat(path.text, &info) == 0 ? info.st_size : -1;
}

static Replay replay_with(size_t index, const char *ini) {
        Config *other = ini ? config_from_text(ini) : NULL;
        RecordPath path = path_of(index, FRAMES_SUFFIX);

        replay_deinit(&last_replay);
        assert_int_equal(replay_run(path.text, other, &last_replay), 0);
        config_free(other);
        return last_replay;
}

static int load(IncidentLog *log, size_t index) {
        RecordPath path = path_of(index, LOG_SUFFIX);

        return incident_log_load(log, path.text);
}

static int set_up(void **state) {
        (void)state;
        snprintf(folder, sizeof(folder), "/tmp/reliefd-record-XXXXXX");
        assert_non_null(mkdtemp(folder));
        archive = calloc(1, sizeof(*archive));
        archive->folder = folder;
        return 0;
}

static int tear_down(void **state) {
        (void)state;
        if (sim)
                sim_free(sim);
        replay_deinit(&last_replay);
        config_free(config);
        free(recorder);
        free(archive);
        sim = NULL, config = NULL, recorder = NULL, disk_is_stalled = false;
        return remove_folder(folder);
}

static void test_random_incidents_replay_to_the_same_decisions(void **state) {
        size_t n_replayed = 0, n_decisions = 0;

        (void)state;
        for (uint64_t seed = 1; seed <= SEEDS; seed++) {
                Scenario scenario = scenario_new(seed);

                boot_recorded(scenario.sim);
                while (sim_uptime_usec(scenario.sim) < min_u64(scenario.stop_usec + SEC(12), MINUTES(1))) {
                        scenario_direct(&scenario);
                        sim_advance(scenario.sim);
                }
                for (; n_replayed < count_records(); n_replayed++) {
                        RecordPath path = path_of(n_replayed, FRAMES_SUFFIX);
                        Replay replay;

                        /* Given again, the configuration takes the way of one that has changed. */
                        assert_int_equal(replay_run(path.text, seed % 2 ? NULL : scenario.sim->machine.config,
                                                    &replay),
                                         0);
                        if (replay_differs(&replay) || replay.is_damaged || !replay.has_checkpoint)
                                fail_msg("seed %d: frame %u of %s", (int)seed, replay.n_frames, path.text);
                        n_decisions += replay.n_same_decisions;
                }
                scenario_free(&scenario);
        }
        scenario_free_configs();
        assert_true(n_replayed > SEEDS / 2 && n_decisions > 2 * n_replayed);
}

static void test_log_has_the_evidence_the_steps_and_the_stall(void **state) {
        _cleanup_(incident_log_deinit) IncidentLog log;

        (void)state;
        boot(ENFORCING);
        play_flood(SEC(5));

        assert_int_equal(load(&log, 0), 0);
        assert_string_equal(log.incident->target, JOB);
        assert_string_equal(log.evidence[0].candidates[0].cgroup, JOB);
        assert_true(log.evidence[0].candidates[0].score > log.evidence[0].candidates[1].score);
        assert_true(log.evidence[0].iowait_share > 0.3);
        assert_int_equal(log.events[1].event.action, ACTION_THROTTLE);
        assert_true(incident_log_end(&log) && log.n_samples > 10 && !log.is_damaged);
}

static void test_replay_shows_the_first_other_decision(void **state) {
        (void)state;
        boot(ENFORCING);
        play_flood(SEC(5));

        Replay replay = replay_with(0, ENFORCING "[rule io]\nsteps = freeze\n");
        assert_int_equal(replay.n_frames, 1);
        assert_int_equal(replay.recorded.events[0].action, ACTION_THROTTLE);
        assert_int_equal(replay.replayed.events[0].action, ACTION_FREEZE);

        replay = replay_with(0, ENFORCING "[rule io]\nfor = 3s\n");
        assert_true(replay.recorded.count > 0 && replay.replayed.count == 0);

        replay = replay_with(0, ENFORCING "[rule io]\nhold-limit = 3s\n");
        assert_true(replay.n_frames > 5);
        assert_int_equal(replay.replayed.events[0].reason, REASON_HOLD_LIMIT);

        replay = replay_with(0, ENFORCING "[group batch]\ncgroups += other.service\n");
        assert_false(replay_differs(&replay));
}

static void test_replay_knows_pods_by_name(void **state) {
        static const Identity pod = { .revision = 1,
                                      .pod_length = sizeof(JOB) - 1,
                                      .container_length = sizeof(JOB) - 1,
                                      .names = { "shop/job", "app" } };

        (void)state;
        boot(ENFORCING "[group batch]\ncgroups += pod:shop/job\n[kubernetes]\nprotect-critical = yes\n");
        sim->machine.cgroups[start_flood()].identity = &pod;
        sim_run(sim, SEC(5));

        Replay replay = replay_with(0, NULL);
        assert_true(replay.n_same_decisions > 1 && !replay_differs(&replay) && !replay.is_damaged);
        replay = replay_with(0, ENFORCING "[group never]\ncgroups += pod:shop/*\n");
        assert_true(replay_differs(&replay));
}

static void test_replay_shows_what_enforcing_would_have_done(void **state) {
        (void)state;
        boot(GROUPS);
        play_flood(SEC(5));

        Replay replay = replay_with(0, ENFORCING);
        assert_int_equal(replay.recorded.events[0].reason, REASON_OBSERVED);
        assert_int_equal(replay.replayed.events[0].reason, REASON_OK);
}

static void test_replay_wakes_a_rule_that_had_no_triggers(void **state) {
        (void)state;
        boot("[daemon]\nmode = enforce\n");
        play_flood(SEC(5));

        Replay replay = replay_with(0, ENFORCING);
        assert_true(replay.replayed.count > 0);
        assert_string_equal(replay.replayed.events[replay.replayed.count - 1].target, JOB);
        assert_true(replay.replayed.events[replay.replayed.count - 1].has_action);
}

static void test_replay_without_the_action_that_another_rule_awaits(void **state) {
        (void)state;
        boot(ENFORCING "[action chill]\ntype = throttle\nwait = 20s\n[rule io]\nsteps = chill\n");
        start_flood();
        sim_run(sim, SEC(2));
        machine_start(&sim->machine, "/batch.slice/spin.service",
                      (Demand){ .cpus = 16, .outweighs_others = true });
        sim_run(sim, SEC(5));

        assert_true(count_records() > 1);
        assert_true(replay_with(count_records() - 1, ENFORCING).n_frames > 0);
}

static void test_operators_instructions_are_replayed(void **state) {
        (void)state;
        boot(ENFORCING);
        Slot job = start_flood();
        sim_run(sim, SEC(3));
        sim_instruct(sim, (Instruction){ INSTRUCTION_RELEASE, job, SEC(2), "ada" });
        sim_run(sim, SEC(5));
        sim_instruct(sim, (Instruction){ .kind = INSTRUCTION_PAUSE });

        Replay replay = replay_with(0, NULL);
        assert_false(replay_differs(&replay));
        assert_true(replay.n_same_decisions >= 8);
}

static void replace_first(RecordPath path, const char *old, const char *new) {
        static char text[MIB(1)];
        size_t size = size_of(path);
        FILE *file = fopen(path.text, "re");

        assert_int_equal(fread(text, 1, sizeof(text) - 1, file), size);
        text[min_u64(size, sizeof(text) - 1)] = '\0';
        fclose(file);
        const char *found = strstr(text, old);
        assert_non_null(found);
        file = fopen(path.text, "we");
        fprintf(file, "%.*s%s%s", (int)(found - text), text, new, found + strlen(old));
        assert_int_equal(fclose(file), 0);
}

static void test_foreign_or_damaged_checkpoint_is_skipped(void **state) {
        const char *const changes[][2] = {
                { policy_source_digest, "another" },
                { "\"offset\":", "\"offset\":99999999" },
                { "\"release\":\"" RELIEFD_VERSION, "\"release\":\"x" },
                { "\"checkpoint-end\"", "\"piece\",0,{}]\n[\"checkpoint-end\"" },
        };

        (void)state;
        boot(GROUPS "[rule explain]\nmode = off\n");
        for (size_t i = 0; i < ELEMENTSOF(changes); i++) {
                play_flood(SEC(3));
                assert_true(replay_with(i, NULL).has_checkpoint);
                replace_first(path_of(i, FRAMES_SUFFIX), changes[i][0], changes[i][1]);

                Replay replay = replay_with(i, NULL);
                assert_false(replay.has_checkpoint || replay.is_damaged || replay_differs(&replay));
                assert_int_equal(replay.n_same_decisions, 2);
        }

        Replay replay = replay_with(0, GROUPS "[rule io]\nsteps = freeze\n");
        assert_int_equal(replay.n_same_decisions, 1);
        assert_int_equal(replay.recorded.events[0].action, ACTION_THROTTLE);
        assert_int_equal(replay.replayed.events[0].action, ACTION_FREEZE);
}

#define MODELLED_SLOTS 16

/* Fills the rest of the table with services, of which one in twenty does a little work. */
static void before_crowded_frame(Sim *observed, void *userdata) {
        static Cgroup cgroups[CGROUPS_MAX];
        static char paths[CGROUPS_MAX][128];
        Frame *frame = &observed->frame;

        assert_true(observed->machine.n_slots <= MODELLED_SLOTS);
        memcpy(cgroups, observed->machine.cgroups, observed->machine.n_slots * sizeof(Cgroup));
        for (Slot slot = MODELLED_SLOTS; slot < CGROUPS_MAX; slot++) {
                Cgroup *cgroup = &cgroups[slot];

                if (cgroup->id == 0) {
                        snprintf(paths[slot], sizeof(paths[slot]), "/%0100u.service", slot);
                        *cgroup = (Cgroup){ .id = 1000 + slot,
                                            .path = paths[slot],
                                            .has_memory_controller = true,
                                            .populated = true,
                                            .memory = { .private_bytes = KIB(4) },
                                            .cpus = cpu_set_of(0, 2) };
                        for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
                                cgroup->counters[counter] = SEC(slot);
                        cgroup->membership = cgroup_membership(cgroup, config);
                }
                if (frame->sampling >= SAMPLE_SIZES)
                        cgroup->sized_usec = frame->now_usec;
                if (frame->sampling == SAMPLE_FULL) {
                        cgroup->counted_usec = frame->now_usec;
                        cgroup->counters[COUNTER_CPU_USEC] += slot % 20 == 0;
                }
        }
        inherited_traits_refresh(cgroups, CGROUPS_MAX, config);
        frame->cgroups = cgroups;
        frame->n_slots = CGROUPS_MAX;
        before_frame(observed, userdata);
}

static void test_frames_are_kept_with_the_most_cgroups(void **state) {
        (void)state;
        boot(STEPS_ONLY);
        assert_true(recorder->spool.capacity * sizeof(uint64_t) < MIB(1));
        sim->prepare = before_crowded_frame;
        start_flood();
        sim_run(sim, SEC(3));

        Replay replay = replay_with(0, NULL);
        assert_true(replay.has_checkpoint && !replay.is_damaged && !replay_differs(&replay));
        assert_true(replay.n_same_decisions >= 2 && replay.last_usec == sim->frame.now_usec);
        assert_true(size_of(path_of(0, FRAMES_SUFFIX)) > (off_t)MIB(4));
}

static void record_event(Event event) {
        static Decisions decisions = { .n_events = 1 };

        decisions.events[0] = event;
        recorder_take_events(recorder, sim->machine.now_usec, &decisions);
        archive_write(archive, &recorder->spool);
        recorder->spool.length = 0;
}

static void test_log_keeps_sets_and_steps_through_many_budget_changes(void **state) {
        _cleanup_(incident_log_deinit) IncidentLog log;
        static char names[TARGETS_MAX][128];
        const char *paths[TARGETS_MAX];

        (void)state;
        boot(STEPS_ONLY);
        start_flood();
        sim_run(sim, SEC(2));
        for (unsigned i = 0; i < TARGETS_MAX; i++) {
                snprintf(names[i], sizeof(names[i]), "/batch.slice/%0100u.service", i);
                paths[i] = names[i];
        }
        Event event = { .type = EVENT_ACTION,
                        .is_minor = true,
                        .incident = recorder->recordings[0].incident,
                        .targets = { paths, TARGETS_MAX } };
        for (unsigned i = 0; i < 10000; i++)
                record_event(event);
        paths[7] = "/newcomer";
        event.is_minor = false;
        event.targets.count = 200;
        record_event(event);
        record_event((Event){ .type = EVENT_RESOLVED, .incident = event.incident });

        assert_int_equal(load(&log, 0), 0);
        assert_true(incident_log_end(&log) && !log.is_damaged && log.n_events > 500);
        TargetList before = log.events[log.n_events - 3].event.targets,
                   after = log.events[log.n_events - 2].event.targets;
        assert_true(before.count == TARGETS_MAX && after.count == 200);
        for (unsigned i = 0; i < TARGETS_MAX; i++)
                assert_string_equal(before.paths[i], names[i]);
        for (unsigned i = 0; i < after.count; i++)
                assert_string_equal(after.paths[i], paths[i]);
}

static void test_torn_files_open_as_far_as_they_are_whole(void **state) {
        (void)state;
        boot(ENFORCING);
        play_flood(SEC(2));
        RecordPath log_path = path_of(0, LOG_SUFFIX), frames_path = path_of(0, FRAMES_SUFFIX);
        unsigned n_opened = 0, n_refused = 0;

        for (off_t size = size_of(log_path) - 2; size >= 0; size -= 211) {
                _cleanup_(incident_log_deinit) IncidentLog log;

                assert_int_equal(truncate(log_path.text, size), 0);
                int r = load(&log, 0);
                assert_true(r == -EBADMSG || (r == 0 && !incident_log_end(&log)));
                n_opened += r == 0;
                n_refused += r != 0;
        }
        assert_true(n_opened > 0 && n_refused > 0);

        for (off_t size = size_of(frames_path) - 2; size > 0; size = size * 3 / 4) {
                Replay replay;

                assert_int_equal(truncate(frames_path.text, size), 0);
                int r = replay_run(frames_path.text, NULL, &replay);
                assert_true(r == -ENODATA || (r == 0 && !replay_differs(&replay)));
        }
}

static void test_full_disk_loses_that_record_only(void **state) {
        _cleanup_(incident_log_deinit) IncidentLog before, during, after;
        struct rlimit usual;

        (void)state;
        boot(STEPS_ONLY);
        play_flood(SEC(2));
        getrlimit(RLIMIT_FSIZE, &usual);
        signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100, usual.rlim_max });
        play_flood(SEC(2));
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_int_equal(archive->error, -EFBIG);
        play_flood(SEC(2));

        assert_int_equal(archive->error, 0);
        assert_int_equal(load(&before, 0), 0);
        assert_int_equal(load(&during, 1), -EBADMSG);
        assert_int_equal(load(&after, 2), 0);
        assert_true(incident_log_end(&before) && incident_log_end(&after));
}

static void test_stalled_disk_costs_frames_and_not_the_log(void **state) {
        _cleanup_(incident_log_deinit) IncidentLog log;

        (void)state;
        boot(ENFORCING);
        recorder->spool.capacity = KIB(128) / sizeof(uint64_t);
        disk_is_stalled = true;
        play_flood(MINUTES(1));
        archive_write(archive, &recorder->spool);

        assert_int_equal(load(&log, 0), 0);
        Replay replay = replay_with(0, NULL);
        assert_false(replay_differs(&replay) || replay.is_damaged);
        assert_true(incident_log_end(&log) && replay.last_usec < incident_log_end(&log)->at_usec - SEC(10));
}

static void test_oldest_records_make_way(void **state) {
        off_t frames_bytes = 0;

        (void)state;
        for (uint64_t number = 1; number <= RECORDS_KEPT_MAX + 5; number++) {
                RecordPath log = record_path(folder, (RecordName){ number, number }, LOG_SUFFIX),
                           frames = record_path(folder, (RecordName){ number, number }, FRAMES_SUFFIX);

                fclose(fopen(log.text, "we"));
                fclose(fopen(frames.text, "we"));
                assert_int_equal(truncate(frames.text, frames_bytes_max(0)), 0);
        }
        boot(STEPS_ONLY);
        play_flood(SEC(2));

        assert_int_equal(count_records(), RECORDS_KEPT_MAX);
        for (size_t i = 0; i < RECORDS_KEPT_MAX; i++)
                frames_bytes += max_u64(size_of(path_of(i, FRAMES_SUFFIX)) + 1, 1) - 1;
        assert_in_range(frames_bytes, all_frames_bytes_max(0) - 2 * frames_bytes_max(0),
                        all_frames_bytes_max(0));
        assert_true(replay_with(RECORDS_KEPT_MAX - 1, NULL).n_same_decisions > 0);
}

static void copy_log(size_t index, uint64_t number) {
        RecordPath from = path_of(index, LOG_SUFFIX),
                   to = record_path(folder, (RecordName){ number, number }, LOG_SUFFIX);

        assert_int_equal(link(from.text, to.text), 0);
}

/* As if the daemon were started anew. */
static void reboot_with(const char *ini) {
        sim_free(sim);
        config_free(config);
        *archive = (Archive){ .folder = folder };
        boot(ini);
}

static void record_incident_without_a_step(void) {
        static uint64_t incident;
        Spool *spool = &recorder->spool;

        spool_add(spool, (PartHeader){ 1, PART_OPENING, 0 },
                  &(Opening){ .version = RECORD_VERSION, .incident = ++incident });
        spool_add(spool, (PartHeader){ 1, PART_EVENT, 0 }, &(DatedEvent){ .event.type = EVENT_DISMISSED });
        spool_add(spool, (PartHeader){ 1, PART_EVENT, 0 }, &(DatedEvent){ .event.type = EVENT_RESOLVED });
        archive_write(archive, spool);
        spool->length = 0;
        RecordPath frames = path_of(count_records() - 1, FRAMES_SUFFIX);
        assert_int_equal(truncate(frames.text, frames_bytes_max(0)), 0);
}

static void test_incidents_without_a_step_push_out_only_their_like(void **state) {
        (void)state;
        boot(STEPS_ONLY);
        play_flood(SEC(2));
        reboot_with(GROUPS "[rule explain]\nmode = off\n");
        play_flood(SEC(2));
        RecordPath taken = path_of(0, FRAMES_SUFFIX), observed = path_of(1, FRAMES_SUFFIX);

        for (unsigned i = 0; i < RECORDS_KEPT_MAX + 5; i++)
                record_incident_without_a_step();

        assert_int_equal(count_records(), RECORDS_KEPT_MAX);
        assert_true(size_of(taken) > 0 && size_of(observed) > 0);
        assert_true(replay_with(0, NULL).n_same_decisions > 0);
        assert_true(size_of(path_of(2, FRAMES_SUFFIX)) < 0 &&
                    size_of(path_of(RECORDS_KEPT_MAX - 2, FRAMES_SUFFIX)) > 0);
}

static void test_folder_full_of_steps_gives_way_only_to_a_step(void **state) {
        (void)state;
        boot(STEPS_ONLY);
        play_flood(SEC(2));
        for (uint64_t number = 2; number <= RECORDS_KEPT_MAX; number++)
                copy_log(0, number);
        RecordPath oldest = path_of(0, LOG_SUFFIX), next = path_of(1, LOG_SUFFIX),
                   frames = path_of(0, FRAMES_SUFFIX);
        assert_int_equal(truncate(frames.text, all_frames_bytes_max(0)), 0);

        for (unsigned i = 0; i < 2 * RECORDS_RECENT; i++)
                record_incident_without_a_step();
        assert_int_equal(count_records(), RECORDS_KEPT_MAX + RECORDS_RECENT);
        reboot_with(GROUPS "[rule explain]\nmode = off\n");
        play_flood(SEC(2));
        assert_true(size_of(oldest) > 0 && size_of(frames) > 0);

        reboot_with(STEPS_ONLY);
        play_flood(SEC(2));
        assert_true(size_of(oldest) < 0 && size_of(frames) < 0 && size_of(next) > 0);
        assert_int_equal(count_records(), RECORDS_KEPT_MAX - 1 + RECORDS_RECENT);
}

static void test_steps_in_released_and_later_formats_are_kept(void **state) {
        _cleanup_(record_directory_deinit) RecordDirectory kept;

        (void)state;
        assert_int_equal(record_directory_init(&kept, getenv("KEPT_RECORDS")), 0);
        _cleanup_free_ char *version_1 =
                realpath(record_path(getenv("KEPT_RECORDS"), kept.records[0], LOG_SUFFIX).text, NULL);
        RecordPath earlier = record_path(folder, (RecordName){ 1, 1 }, LOG_SUFFIX),
                   later = record_path(folder, (RecordName){ 2, 2 }, LOG_SUFFIX);
        assert_int_equal(symlink(version_1, earlier.text), 0);
        write_file_at(AT_FDCWD, later.text, "[\"opening\",0,{\"version\":%d}]\n", RECORD_VERSION + 1);
        boot(STEPS_ONLY);

        for (unsigned i = 0; i < RECORDS_KEPT_MAX; i++)
                record_incident_without_a_step();

        assert_int_equal(count_records(), RECORDS_KEPT_MAX);
        assert_true(size_of(earlier) > 0 && size_of(later) > 0);
}

static void test_check_makes_private_folders_and_finds_a_full_disk(void **state) {
        char parent[64], records[80];
        struct rlimit usual;
        struct stat info;

        (void)state;
        snprintf(parent, sizeof(parent), "%s/reliefd", folder);
        snprintf(records, sizeof(records), "%s/incidents", parent);
        archive->folder = records;
        archive_check(archive);
        assert_int_equal(archive->error, 0);
        assert_true(stat(parent, &info) == 0 && (info.st_mode & 0777) == 0700);
        assert_int_equal(rmdir(records), 0);

        getrlimit(RLIMIT_FSIZE, &usual);
        signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100, usual.rlim_max });
        archive_check(archive);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_int_equal(archive->error, -EFBIG);
}

#define RECORD_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
        const struct CMUnitTest tests[] = {
                RECORD_TEST(test_random_incidents_replay_to_the_same_decisions),
                RECORD_TEST(test_log_has_the_evidence_the_steps_and_the_stall),
                RECORD_TEST(test_replay_shows_the_first_other_decision),
                RECORD_TEST(test_replay_shows_what_enforcing_would_have_done),
                RECORD_TEST(test_replay_knows_pods_by_name),
                RECORD_TEST(test_replay_wakes_a_rule_that_had_no_triggers),
                RECORD_TEST(test_replay_without_the_action_that_another_rule_awaits),
                RECORD_TEST(test_operators_instructions_are_replayed),
                RECORD_TEST(test_foreign_or_damaged_checkpoint_is_skipped),
                RECORD_TEST(test_frames_are_kept_with_the_most_cgroups),
                RECORD_TEST(test_log_keeps_sets_and_steps_through_many_budget_changes),
                RECORD_TEST(test_torn_files_open_as_far_as_they_are_whole),
                RECORD_TEST(test_full_disk_loses_that_record_only),
                RECORD_TEST(test_stalled_disk_costs_frames_and_not_the_log),
                RECORD_TEST(test_oldest_records_make_way),
                RECORD_TEST(test_incidents_without_a_step_push_out_only_their_like),
                RECORD_TEST(test_folder_full_of_steps_gives_way_only_to_a_step),
                RECORD_TEST(test_steps_in_released_and_later_formats_are_kept),
                RECORD_TEST(test_check_makes_private_folders_and_finds_a_full_disk),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
