/* SPDX-License-Identifier: MIT */
#include "daemon/manager.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <systemd/sd-daemon.h>

#include "actions/executor.h"
#include "actions/undo.h"
#include "common/base/clock.h"
#include "common/base/limitation.h"
#include "common/base/text.h"
#include "common/protocol/sentence.h"
#include "daemon/instructions.h"
#include "daemon/link/link.h"
#include "daemon/notifier.h"
#include "daemon/overflows.h"
#include "daemon/realtime.h"
#include "daemon/reload.h"
#include "daemon/report/owners.h"
#include "daemon/report/reporter.h"
#include "daemon/report/sizes.h"
#include "daemon/report/standing_claims.h"
#include "daemon/report/status.h"
#include "daemon/saved_limits.h"
#include "daemon/startup.h"
#include "daemon/unit_setup.h"
#include "record/writer_thread.h"
#include "sense/log_sender.h"

/* Triggers that fire together share a frame. */
#define FULL_FRAME_GAP_USEC MSEC(50)

/* Cgroups that come and go together during an incident share one too. */
#define TREE_FRAME_GAP_USEC MSEC(25)

/* Waking up costs more than taking one event. A frame does not wait for this: it takes what is queued. */
#define TREE_EVENTS_GAP_USEC MSEC(250)

/* After a pause this many are taken at once: a new slice needs the io controller before its job writes. */
#define PROMPT_TREE_EVENTS 8

/* Scrapes that come faster than this share a sample. */
#define SNAPSHOT_GAP_USEC MSEC(500)

/* At real-time priority, a host of very many cgroups must not cost a whole CPU. */
#define REST_PER_WORK 2

/* While some watched cgroups have no triggers, their stalls are looked for, in a hundredth of the time. */
#define POLL_REST_PER_WORK 100
#define POLL_LEAST_USEC SEC(2)
#define POLL_MOST_USEC SEC(10)

/* A disk that hangs may keep the containers' names from it for longer. */
#define NAMES_PATIENCE_USEC SEC(1)

typedef struct Manager {
        Config *config;
        const Cgroupfs *fs;
        int helper_fd;
        sd_event *event;
        sd_event_source *timer;
        sd_event_source *tree_events;
        sd_event_source *tree_timer; /* ends their rest */
        uint64_t tree_event_usec;
        unsigned n_tree_events; /* since the last pause */
        bool is_ready;
        uint64_t names_due_usec;
        bool tree_has_changed; /* since the last frame */
        uint32_t fired_rules;
        uint64_t fired_usec;
        uint64_t next_full_usec; /* the earliest */
        uint64_t rested_usec;
        uint64_t poll_usec;
        uint64_t handover_usec; /* of triggers: not with the poll, which every full frame puts off */

        Probes *probes;
        Policy *policy;
        Worker blocking_work; /* slow and not urgent: triggers, locks */
        Worker config_reader;
        Sensor sensor;
        UnitSetup unit_setup;
        LogSender log_sender;
        Reload reload;
        Control control;
        Result results[RESULTS_MAX];
        Decisions decisions;
        Executor executor;
        Triggers triggers;
        Reporter reporter;
        Owners owners;
        RecordWriter record_writer;
        Notifier notifier;
        Naming naming;
        Link link;
        SavedLimits saved_limits;
        ClaimLog claim_log;
        Learnt learnt;
} Manager;

static uint64_t fired_deadline_usec(const Manager *manager) {
        return (manager->fired_rules & ~manager->decisions.patient_rules) != 0 ? manager->next_full_usec
                                                                               : USEC_NEVER;
}

static uint64_t poll_deadline_usec(const Manager *manager) {
        return manager->triggers.left_out_rules != 0 ? manager->poll_usec : USEC_NEVER;
}

static uint64_t full_deadline_usec(const Manager *manager) {
        return min_u64(fired_deadline_usec(manager), poll_deadline_usec(manager));
}

static uint64_t sampling_deadline_usec(const Manager *manager) {
        return max_u64(min_u64(manager->decisions.deadline_usec, full_deadline_usec(manager)),
                       manager->rested_usec);
}

static bool has_step_in_force(const Manager *manager) {
        for (unsigned r = 0; r < manager->config->n_rules; r++)
                if (policy_rule_state(manager->policy, r) >= INCIDENT_ACTING)
                        return true;
        return false;
}

/* A hold follows a unit across a restart, and leaves a parent in which something untouchable is born. A
 * standing claim has to be there before a new job has got going. */
static bool follows_tree_closely(const Manager *manager) {
        return has_step_in_force(manager) ||
               (manager->config->prevents != 0 && manager->config->mode == MODE_ENFORCE);
}

static uint64_t tree_deadline_usec(const Manager *manager) {
        return manager->tree_has_changed && follows_tree_closely(manager)
                       ? manager->sensor.frame.now_usec + TREE_FRAME_GAP_USEC
                       : USEC_NEVER;
}

static void schedule(Manager *manager) {
        uint64_t deadline_usec =
                min_u64(sampling_deadline_usec(manager), executor_deadline_usec(&manager->executor));

        deadline_usec =
                min_u64(deadline_usec, min_u64(link_deadline_usec(&manager->link), manager->naming.due_usec));
        deadline_usec = min_u64(deadline_usec, tree_deadline_usec(manager));
        if (!manager->is_ready && clock_now_usec() < manager->names_due_usec)
                deadline_usec = min_u64(deadline_usec, manager->names_due_usec);
        sd_event_source_set_time(manager->timer, max_u64(deadline_usec, 1));
        sd_event_source_set_enabled(manager->timer, SD_EVENT_ONESHOT);
}

static void carry_out(Manager *manager, const Frame *frame) {
        const Decisions *decisions = &manager->decisions;

        executor_apply(&manager->executor, frame, decisions);
        saved_limits_update(&manager->saved_limits, manager->policy, frame);
        for (const Order *order = decisions->orders; order < decisions->orders + decisions->n_orders;
             order++) {
                if (order->action->type == ACTION_NOTIFY) {
                        Result result = notifier_wake(&manager->notifier, order->action);
                        context_post(&manager->executor.context, order->token, &result);
                }
        }
        link_apply(&manager->link, frame, decisions);
        for (unsigned i = 0; i < decisions->n_events; i++) {
                reporter_tell(&manager->reporter, &decisions->events[i]);
                owners_tell(&manager->owners, manager->config, &decisions->events[i], manager->helper_fd);
        }
        standing_claims_tell(&manager->claim_log, manager->policy, frame);
        overflows_tell(decisions, &manager->executor.context.growers);
        if (decisions->n_claims > 0 && frame->sampling == SAMPLE_FULL)
                locks_request(&manager->sensor.locks, manager->fs, &manager->blocking_work);
        if (decisions->wants_log_sender)
                log_sender_request(&manager->log_sender, decisions->wants_log_sender, manager->helper_fd,
                                   frame->now_usec);
}

static void follow_tree(void *userdata) {
        Manager *manager = userdata;

        manager->tree_has_changed = true;
        naming_advance(&manager->naming);
        tree_refresh_inherited(&manager->sensor.tree);
        triggers_refresh(&manager->triggers);
        unit_setup_advance(&manager->unit_setup);
        manager->sensor.tree.revised = (SlotSet){ 0 };
}

static void run_frame(Manager *manager, Sampling sampling, const Instruction *instruction) {
        Sensor *sensor = &manager->sensor;

        /* An instruction names a slot, which must not change hands meanwhile. */
        if (!instruction && (tree_update(&sensor->tree) || clock_now_usec() >= manager->triggers.retry_usec ||
                             unit_setup_is_due(&manager->unit_setup)))
                follow_tree(manager);
        for (unsigned i = 0; i < manager->decisions.n_claims; i++)
                sensor_attend(sensor, manager->decisions.claims[i].slot);
        for (unsigned i = 0; i < manager->decisions.n_measured; i++)
                sensor_attend(sensor, manager->decisions.measured[i]);

        Frame *frame = sensor_sample(
                sensor, sampling,
                clock_now_usec() >= manager->rested_usec ? &manager->decisions.sizing_marks : NULL);
        manager->tree_has_changed = false;
        frame->log_sender = log_sender_slot(&manager->log_sender, frame);
        frame->results = manager->results;
        frame->n_results = executor_take_results(&manager->executor, manager->results);
        frame->fired_rules = sampling == SAMPLE_FULL ? manager->fired_rules : 0;
        frame->fired_usec = manager->fired_usec;
        manager->fired_rules &= ~frame->fired_rules;
        frame->instruction = instruction;
        recorder_prepare(&manager->record_writer.recorder, manager->policy, frame);
        policy_step(manager->policy, frame, &manager->decisions);
        carry_out(manager, frame);
        recorder_take_frame(&manager->record_writer.recorder, manager->policy, frame, &manager->decisions);
        record_writer_kick(&manager->record_writer, manager->decisions.n_events > 0);
        learnt_advance(&manager->learnt, manager->config, frame);
        frame->instruction = NULL;
        tree_reap(&sensor->tree);

        uint64_t now_usec = clock_now_usec();
        if (sampling == SAMPLE_FULL) {
                manager->next_full_usec = frame->now_usec + FULL_FRAME_GAP_USEC;
                manager->poll_usec =
                        now_usec +
                        max_u64(min_u64(POLL_REST_PER_WORK * (now_usec - frame->now_usec), POLL_MOST_USEC),
                                POLL_LEAST_USEC);
        }
        if (sampling == SAMPLE_FULL && now_usec >= manager->handover_usec && !has_step_in_force(manager)) {
                manager->handover_usec = now_usec + POLL_LEAST_USEC;
                triggers_follow_activity(&manager->triggers);
        }
        if (frame->sampling != SAMPLE_HEADROOM)
                manager->rested_usec =
                        now_usec + min_u64(REST_PER_WORK * (now_usec - frame->now_usec), SEC(1));
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata) {
        Manager *manager = userdata;
        uint64_t now_usec = clock_now_usec();
        Sampling sampling = SAMPLE_HEADROOM;

        (void)source, (void)usec;
        if (now_usec >= manager->naming.due_usec)
                naming_advance(&manager->naming);
        if (now_usec >= sampling_deadline_usec(manager))
                sampling =
                        now_usec >= full_deadline_usec(manager) ? SAMPLE_FULL : manager->decisions.sampling;
        run_frame(manager, sampling, NULL);
        return 0;
}

static void on_fired(void *userdata, uint32_t rules) {
        Manager *manager = userdata;

        if ((manager->fired_rules & ~manager->decisions.patient_rules) == 0)
                manager->fired_usec = clock_now_usec();
        manager->fired_rules |= rules;
        /* The first news of a stall does not wait. That is at most once for each rule and incident. */
        for (unsigned r = 0; r < manager->config->n_rules; r++)
                if ((rules & BIT(r)) && policy_rule_state(manager->policy, r) == INCIDENT_IDLE)
                        manager->next_full_usec = manager->rested_usec = 0;
}

static int on_tree_event(sd_event_source *source, int fd, uint32_t events, void *userdata) {
        Manager *manager = userdata;

        (void)fd, (void)events;
        if (tree_update(&manager->sensor.tree))
                follow_tree(manager);
        uint64_t now_usec = clock_now_usec();
        manager->n_tree_events = now_usec - manager->tree_event_usec > 2 * TREE_EVENTS_GAP_USEC
                                         ? 1
                                         : manager->n_tree_events + 1;
        manager->tree_event_usec = now_usec;
        if (manager->n_tree_events < PROMPT_TREE_EVENTS || manager->sensor.tree.has_more_events ||
            follows_tree_closely(manager))
                return 0;
        sd_event_source_set_enabled(source, SD_EVENT_OFF);
        sd_event_source_set_time(manager->tree_timer, now_usec + TREE_EVENTS_GAP_USEC);
        return sd_event_source_set_enabled(manager->tree_timer, SD_EVENT_ONESHOT);
}

static int on_tree_timer(sd_event_source *source, uint64_t usec, void *tree_events) {
        (void)source, (void)usec;
        return sd_event_source_set_enabled(tree_events, SD_EVENT_ON);
}

static int on_worker(sd_event_source *source, int fd, uint32_t events, void *userdata) {
        (void)source, (void)fd, (void)events;
        worker_collect(userdata);
        return 0;
}

static int on_write(sd_event_source *source, int fd, uint32_t events, void *executor) {
        (void)source, (void)fd, (void)events;
        executor_take_alarm(executor);
        return 0;
}

static int on_helper(sd_event_source *source, int fd, uint32_t events, void *userdata) {
        Manager *manager = userdata;
        HelperReply reply;

        if (recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) != sizeof(reply)) {
                if (!(events & (EPOLLHUP | EPOLLERR)))
                        return 0;
                limitation_set(
                        LIMITATION_HELPER,
                        "The helper process has died, so exec and unit actions are unavailable: restart reliefd.");
                return sd_event_source_set_enabled(source, SD_EVENT_OFF);
        }
        if (reply.kind == HELPER_HAS_WATCHDOG || reply.kind == HELPER_ENABLE_IO) {
                unit_setup_take_reply(&manager->unit_setup, &reply);
                follow_tree(manager);
        } else if (reply.kind == HELPER_FIND_LOG_SENDER) {
                log_sender_take_reply(&manager->log_sender, &reply, clock_now_usec());
        } else {
                executor_take_reply(&manager->executor, &reply);
        }
        return 0;
}

/* Without either reliefd would be blind, or its holds less safe, so it makes way for a new daemon. */
static int on_child_died(sd_event_source *source, int fd, uint32_t events, void *userdata) {
        (void)fd, (void)events, (void)userdata;
        log_message(LOG_ERR, 0, "The process reliefd-poller or reliefd-undo has died, so reliefd stops.");
        return sd_event_exit(sd_event_source_get_event(source), -ECHILD);
}

static void announce_config(const Manager *manager, const char *occasion) {
        const Config *config = manager->config;
        const char *consequence = config->mode == MODE_ENFORCE
                                          ? ""
                                          : ", which changes nothing until a file says \"mode = enforce\"";

        log_info("%s with role %s, in mode %s%s.", occasion, config->role, mode_names[config->mode],
                 consequence);
        for (const Pattern *pattern = config->patterns; pattern < config->patterns + config->n_patterns;
             pattern++)
                if (pattern_is_unmatched(&manager->sensor.tree, pattern))
                        log_warning("%s:%u: the pattern %s matches no cgroup at present.",
                                    ESCAPED(pattern->file), pattern->line, ESCAPED(pattern->text));
}

static void adopt_config(void *userdata, Config *config) {
        Manager *manager = userdata;
        Frame *frame = &manager->sensor.frame;

        frame->now_usec = clock_now_usec();
        policy_reconfigure(manager->policy, config, frame, &manager->decisions);
        tree_set_config(&manager->sensor.tree, config);
        guard_set_config(&manager->executor.context.guard, config);
        link_set_config(&manager->link, config);
        if (manager->control.listener)
                notifier_configure(&manager->notifier, manager->event, config);
        config_free(manager->config);
        manager->config = config;
        manager->fired_rules = 0;
        carry_out(manager, frame);
        recorder_take_events(&manager->record_writer.recorder, frame->now_usec, &manager->decisions);
        recorder_set_config(&manager->record_writer.recorder, config);
        follow_tree(manager);
        announce_config(manager, "Reloaded");
}

static void obey(Manager *manager, const ControlRequest *request) {
        char buffer[SENTENCE_MAX];
        Text error = TEXT_IN(buffer);
        Instruction instruction;

        if (!instruction_parse(request, manager->policy, &manager->sensor.frame, &instruction, &error)) {
                control_refuse(&manager->control, request->client, buffer);
                return;
        }
        if (instruction.kind == INSTRUCTION_PAUSE)
                executor_call_off(&manager->executor);
        run_frame(manager, SAMPLE_HEADROOM, &instruction);
        control_reply(&manager->control, request->client,
                      instruction_conclude(&instruction, manager->policy, &manager->decisions));
}

static void sample_unless_fresh(Manager *manager, uint64_t extra_gap_usec) {
        if (clock_now_usec() >= max_u64(manager->next_full_usec + extra_gap_usec, manager->rested_usec))
                run_frame(manager, SAMPLE_FULL, NULL);
        tree_refresh_inherited(&manager->sensor.tree);
}

static void take_snapshot(void *userdata, MetricsSnapshot *snapshot) {
        Manager *manager = userdata;

        sample_unless_fresh(manager, SNAPSHOT_GAP_USEC);
        metrics_snapshot_take(snapshot, manager->config, manager->policy, &manager->learnt,
                              &manager->sensor.frame);
        snapshot->n_dropped_entries = manager->reporter.n_dropped;
}

static void on_command(void *userdata, const ControlRequest *request) {
        Manager *manager = userdata;
        Control *control = &manager->control;

        if (strcmp(request->command, "status") == 0) {
                sample_unless_fresh(manager, 0);
                control_reply(control, request->client,
                              status_build(&manager->sensor, &manager->triggers, manager->policy,
                                           manager->reporter.n_dropped, manager->link.connection != NULL));
        } else if (strcmp(request->command, "sizes") == 0) {
                sample_unless_fresh(manager, 0);
                control_reply(control, request->client,
                              sizes_build(&manager->learnt, &manager->sensor.frame));
        } else if (strcmp(request->command, "holds") == 0) {
                control_reply(control, request->client,
                              status_build_brief(manager->config, manager->policy, &manager->sensor.frame));
        } else if (strcmp(request->command, "config") == 0) {
                control_reply(control, request->client, status_build_config(manager->config));
        } else if (strcmp(request->command, "reload") == 0) {
                reload_request(&manager->reload, request->client);
        } else if (instruction_kind_of(request->command) < INSTRUCTION_KIND_COUNT) {
                obey(manager, request);
        } else {
                control_refuse(control, request->client, "this reliefd has no such command");
        }
}

static int on_hangup(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata) {
        (void)source, (void)info;
        reload_request(userdata, 0);
        return 0;
}

static int add_sources(Manager *manager, const Children *children) {
        Worker *workers[] = { &manager->blocking_work,           &manager->config_reader,
                              &manager->executor.context.writer, &manager->executor.context.reclaimer,
                              &manager->reporter.worker,         &manager->record_writer.worker,
                              &manager->naming.worker,           &manager->link.worker };
        sd_event *event = manager->event;
        int r = sd_event_add_time(event, &manager->timer, CLOCK_MONOTONIC, 1, MSEC(1), on_timer, manager);

        for (size_t i = 0; r >= 0 && i < ELEMENTSOF(workers); i++)
                r = sd_event_add_io(event, NULL, workers[i]->event_fd, EPOLLIN, on_worker, workers[i]);
        if (r >= 0)
                r = sd_event_add_io(event, &manager->tree_events, manager->sensor.tree.inotify_fd, EPOLLIN,
                                    on_tree_event, manager);
        if (r >= 0)
                r = sd_event_add_time(event, &manager->tree_timer, CLOCK_MONOTONIC, 1, MSEC(1), on_tree_timer,
                                      manager->tree_events);
        if (r >= 0 && manager->executor.context.write_watch.fd >= 0)
                r = sd_event_add_io(event, NULL, manager->executor.context.write_watch.fd, EPOLLIN, on_write,
                                    &manager->executor);
        if (r >= 0)
                r = sd_event_add_io(event, NULL, children->helper_fd, EPOLLIN, on_helper, manager);
        if (r >= 0)
                r = sd_event_add_io(event, NULL, children->poller_fd, EPOLLIN, on_child_died, NULL);
        if (r >= 0)
                r = sd_event_add_io(event, NULL, children->undo_pidfd, EPOLLIN, on_child_died, NULL);
        if (r >= 0)
                r = sd_event_add_signal(event, NULL, SIGHUP, on_hangup, &manager->reload);
        /* With no handler, a signal ends the loop. */
        if (r >= 0)
                r = sd_event_add_signal(event, NULL, SIGTERM, NULL, NULL);
        if (r >= 0)
                r = sd_event_add_signal(event, NULL, SIGINT, NULL, NULL);
        return r < 0 ? r : sd_event_set_watchdog(event, true);
}

/* Field by field: most of these tables should stay untouched, and so take no memory. */
static void connect_parts(Manager *manager, const ManagerOptions *options) {
        manager->unit_setup = (UnitSetup){ .tree = &manager->sensor.tree, .helper_fd = manager->helper_fd };
        manager->reload = (Reload){
                .source = options->source,
                .worker = &manager->config_reader,
                .control = &manager->control,
                .adopt = adopt_config,
                .userdata = manager,
        };
        manager->control.on_command = on_command;
        manager->control.userdata = manager;
        manager->triggers.event = manager->event;
        manager->triggers.worker = &manager->blocking_work;
        manager->triggers.poller_fd = options->children.poller_fd;
        manager->triggers.tree = &manager->sensor.tree;
        manager->triggers.root_is_host = sensor_sees_whole_host(&manager->sensor);
        manager->triggers.host_cpu_is_read =
                manager->triggers.root_is_host && !manager->sensor.host_files.reads_hide_triggers;
        manager->triggers.on_fired = on_fired;
        manager->triggers.userdata = manager;
        manager->learnt.policy = manager->policy;
        manager->naming.tree = &manager->sensor.tree;
        manager->naming.on_change = follow_tree;
        manager->naming.userdata = manager;
        manager->executor.context.guard.identify = container_table_identify;
        manager->executor.context.guard.userdata = &manager->sensor.tree.containers;
        manager->link.context = &manager->executor.context;
        manager->link.naming = &manager->naming;
        manager->link.config = manager->config;
        manager->link.take_snapshot = take_snapshot;
        manager->link.userdata = manager;
}

/* The host is guarded without them too. */
static void open_sockets(Manager *manager) {
        int r = control_listen(&manager->control, manager->event);

        if (r >= 0)
                r = link_listen(&manager->link, manager->event);
        if (r < 0)
                limitation_set(
                        LIMITATION_SOCKETS,
                        "Cannot listen in " RUNTIME_DIR
                        " (%s), so reliefctl and the gateway may not reach reliefd: make room there, and restart it.",
                        error_text(r));
        notifier_configure(&manager->notifier, manager->event, manager->config);
}

static int start_workers(Manager *manager, Ledger *ledger) {
        int r = worker_start(&manager->blocking_work, "blocking-work")
                        ?: worker_start(&manager->link.worker, "link");

        r = r ?: worker_start_for_disk(&manager->config_reader, "config-reader");
        r = r ?: worker_start_for_disk(&manager->naming.worker, "names");
        r = r ?: record_writer_start(&manager->record_writer, manager->config);
        return r
                       ?: executor_start(&manager->executor, manager->fs, ledger, manager->config,
                                         manager->helper_fd);
}

static int start(Manager *manager, const ManagerOptions *options) {
        uint64_t seed = 0;

        getrandom(&seed, sizeof(seed), GRND_INSECURE);
        startup_note_limitations(manager->fs);
        manager->policy = policy_new(manager->config, seed);
        int r = manager->policy ? sd_event_new(&manager->event) : -ENOMEM;
        if (r >= 0)
                r = start_workers(manager, options->ledger);
        if (r < 0)
                return log_error(r, "Cannot start the event loop and its threads");
        r = sensor_init(&manager->sensor, manager->fs, manager->config, manager->probes);
        if (r < 0)
                return log_error(r, "Cannot follow the cgroup tree");

        connect_parts(manager, options);
        r = add_sources(manager, &options->children);
        if (r < 0)
                return log_error(r, "Cannot set up the event loop");
        bool owns_runtime_dir = options->ledger->file.path != NULL;
        if (owns_runtime_dir) {
                open_sockets(manager);
                manager->learnt.worker = &manager->record_writer.worker;
                saved_limits_load(&manager->saved_limits, manager->policy, &manager->naming,
                                  &manager->executor.context.writer);
        }
        realtime_lock_memory();
        realtime_raise_priority(pthread_self());
        realtime_raise_priority(manager->executor.context.writer.thread);
        /* Until the first triggers are armed. */
        realtime_raise_priority(manager->blocking_work.thread);
        manager->names_due_usec = clock_now_usec() + NAMES_PATIENCE_USEC;
        follow_tree(manager);
        /* A rehearsal: it brings in, and so locks, the pages that an incident needs. */
        Instruction pause;
        run_frame(manager, SAMPLE_FULL, owns_runtime_dir && pause_load(&pause) ? &pause : NULL);
        return 0;
}

static int run_loop(Manager *manager) {
        int r = 0;

        while (r >= 0 && sd_event_get_state(manager->event) != SD_EVENT_FINISHED) {
                if (!manager->is_ready && !triggers_are_arming(&manager->triggers) &&
                    (!manager->naming.job.busy || clock_now_usec() >= manager->names_due_usec)) {
                        manager->is_ready = true;
                        realtime_drop_priority(manager->blocking_work.thread);
                        announce_config(manager, "Started");
                        sd_notify(false, "READY=1");
                }
                schedule(manager);
                r = sd_event_run(manager->event, USEC_NEVER);
        }
        if (r < 0)
                return log_error(r, "The event loop failed");
        sd_event_get_exit_code(manager->event, &r);
        return r;
}

static int stop(Manager *manager, Ledger *ledger) {
        sd_notify(false, "STOPPING=1");
        control_close(&manager->control);
        manager->sensor.frame.now_usec = clock_now_usec();
        policy_reconfigure(manager->policy, NULL, &manager->sensor.frame, &manager->decisions);
        for (unsigned i = 0; i < manager->decisions.n_events; i++)
                reporter_tell(&manager->reporter, &manager->decisions.events[i]);
        recorder_take_events(&manager->record_writer.recorder, manager->sensor.frame.now_usec,
                             &manager->decisions);

        bool has_stopped = executor_stop(&manager->executor);
        /* This ends the commands that are under way, before their undo. */
        shutdown(manager->helper_fd, SHUT_RDWR);
        /* A write that is stuck in the kernel may yet land, so its record must stay for the next undo. */
        if (!has_stopped) {
                undo_knobs_for_now(manager->fs, ledger);
                return log_error(-EBUSY,
                                 "A write is stuck; \"reliefd --undo\" finishes the undo once it is over");
        }
        return undo_all(manager->fs, ledger, UNDO_EVERYTHING) > 0 ? -EIO : 0;
}

int manager_run(const ManagerOptions *options) {
        realtime_refuse_huge_pages();
        /* Its tables are large and mostly never touched. It is never freed: a thread that is stuck in the
         * kernel may still be using it at exit. */
        Manager *manager = mmap(NULL, sizeof(*manager), PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

        if (manager == MAP_FAILED)
                return log_error(-errno, "Cannot reserve memory");
        manager->config = options->config;
        manager->fs = options->fs;
        manager->helper_fd = options->children.helper_fd;
        manager->probes = startup_load_probes(options->children.poller_fd);
        int r = reporter_start(&manager->reporter);
        if (r < 0)
                return log_error(r, "Cannot start a thread");

        r = start(manager, options);
        if (r >= 0) {
                int loop_result = run_loop(manager);
                r = stop(manager, options->ledger) ?: loop_result;
                record_writer_stop(&manager->record_writer);
        }
        reporter_stop(&manager->reporter);
        return r;
}
