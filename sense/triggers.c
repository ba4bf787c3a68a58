/* SPDX-License-Identifier: MIT */
#include "sense/triggers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/limitation.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "sense/pressure.h"
#include "sense/trigger_poller.h"

#define UNPRIVILEGED_WINDOW_USEC SEC(2) /* without CAP_SYS_RESOURCE, a window is a multiple of this */
#define RETRY_USEC SEC(5)
#define ASLEEP_USEC MINUTES(10)
#define SHORT_LIVED_USEC SEC(10)
#define HANDOVERS_AT_ONCE 4

static void advance(Trigger *trigger);

static int write_trigger(int fd, const Condition *condition, uint64_t window_usec) {
        char text[40];
        int length =
                snprintf(text, sizeof(text), "%s %" PRIu64 " %" PRIu64, stall_kind_names[condition->kind],
                         condition->threshold_usec * window_usec / condition->window_usec, window_usec);

        /* With the NUL: /proc/pressure overwrites the last byte. */
        return or_errno(write(fd, text, length + 1));
}

static int arm(Trigger *trigger, bool on_host) {
        const Triggers *owner = trigger->owner;
        _cleanup_close_ int dir_fd = cgroup_open_exactly(owner->tree->fs, trigger->path, trigger->cgroup_id);

        if (dir_fd < 0)
                return -ESRCH;
        _cleanup_close_ int fd = or_errno(openat(dir_fd, pressure_file(trigger->condition.resource, on_host),
                                                 O_RDWR | O_NONBLOCK | O_CLOEXEC));
        if (fd < 0)
                return fd == -ENOENT && faccessat(dir_fd, "cgroup.procs", F_OK, 0) < 0 ? -ESRCH : fd;

        trigger->window_usec = trigger->condition.window_usec;
        int r = write_trigger(fd, &trigger->condition, trigger->window_usec);
        if (r == -EINVAL) {
                trigger->window_usec += UNPRIVILEGED_WINDOW_USEC - 1;
                trigger->window_usec -= trigger->window_usec % UNPRIVILEGED_WINDOW_USEC;
                r = write_trigger(fd, &trigger->condition, trigger->window_usec);
        }
        if (r < 0)
                return r == -ENODEV ? -ESRCH : r;
        trigger->fd = trigger_poller_add(owner->poller_fd, fd);
        return trigger->fd < 0 ? trigger->fd : 0;
}

static void run_job(Job *job) {
        Trigger *trigger = container_of(job, Trigger, job);

        trigger->error = arm(trigger, trigger->slot == SLOT_ROOT && trigger->owner->root_is_host);
        /* A container may not write to its own root's files. Its stalls show in the host's too. */
        if (trigger->error < 0 && trigger->slot == SLOT_ROOT && !trigger->owner->root_is_host)
                trigger->error = arm(trigger, true);
}

static void disarm(Trigger *trigger) {
        trigger->source = sd_event_source_disable_unref(trigger->source);
        close_and_clear(&trigger->fd);
}

static int on_event(sd_event_source *source, int fd, uint32_t events, void *userdata) {
        Trigger *trigger = userdata;
        char fired[64];

        (void)source, (void)events;
        if (read(fd, fired, sizeof(fired)) > 0) {
                if (trigger->owner->tree->cgroups[trigger->slot].id == trigger->cgroup_id)
                        tree_attend(trigger->owner->tree, trigger->slot);
                trigger->owner->on_fired(trigger->owner->userdata, trigger->rules);
        } else {
                /* Its cgroup has gone or turned pressure accounting off. */
                disarm(trigger);
                advance(trigger);
        }
        return 0;
}

static void explain_failure(const Trigger *trigger) {
        if (trigger->error == -ENOENT)
                limitation_set(
                        LIMITATION_TRIGGERS,
                        "Cannot watch %s: its pressure accounting is off. Write 1 to its cgroup.pressure, or boot without cgroup_disable=pressure.",
                        ESCAPED(trigger->path));
        else if (trigger->error != -ESRCH)
                limitation_set(LIMITATION_TRIGGERS,
                               "Cannot watch %s (%s): reliefd needs root and a writable cgroup file system.",
                               ESCAPED(trigger->path), error_text(trigger->error));
}

static bool any_has_failed(const Triggers *triggers) {
        for (const Trigger *trigger = triggers->table; trigger < triggers->table + triggers->n_used;
             trigger++)
                if (trigger->owner && trigger->retry_usec != 0)
                        return true;
        return false;
}

static void finish_job(Job *job) {
        Trigger *trigger = container_of(job, Trigger, job);
        Triggers *owner = trigger->owner;

        if (trigger->error == 0)
                trigger->error = sd_event_add_io(owner->event, &trigger->source, trigger->fd, EPOLLIN,
                                                 on_event, trigger);
        if (trigger->error >= 0) {
                if (trigger->window_usec != trigger->condition.window_usec)
                        limitation_set(
                                LIMITATION_TRIGGER_WINDOW,
                                "Triggers use windows of 2 s, so reliefd reacts later: grant it CAP_SYS_RESOURCE.");
                trigger->retry_usec = 0;
                if (!any_has_failed(owner))
                        limitation_clear(LIMITATION_TRIGGERS);
        } else {
                disarm(trigger);
                explain_failure(trigger);
                trigger->retry_usec = clock_now_usec() + RETRY_USEC;
        }
        advance(trigger);
}

static void advance(Trigger *trigger) {
        Triggers *owner = trigger->owner;

        if (trigger->job.busy || (trigger->rules != 0 && trigger->source))
                return;
        disarm(trigger);
        if (trigger->rules == 0)
                trigger->owner = NULL;
        else if (clock_now_usec() >= trigger->retry_usec)
                worker_submit(owner->worker, &trigger->job);
        else
                owner->retry_usec = min_u64(owner->retry_usec, trigger->retry_usec);
}

static bool is_same(const Trigger *trigger, const Cgroup *cgroup, const Condition *condition) {
        return trigger->cgroup_id == cgroup->id && trigger->condition.resource == condition->resource &&
               trigger->condition.kind == condition->kind &&
               trigger->condition.window_usec == condition->window_usec &&
               trigger->condition.threshold_usec == condition->threshold_usec;
}

static bool want(Triggers *triggers, Slot slot, const Condition *condition, unsigned rule) {
        const Cgroup *cgroup = &triggers->tree->cgroups[slot];
        Trigger *vacant = NULL;
        unsigned n_on_cgroups = 0;

        for (Trigger *trigger = triggers->table; trigger < triggers->table + triggers->n_used; trigger++) {
                if (!trigger->owner) {
                        vacant = vacant ?: trigger;
                } else if (is_same(trigger, cgroup, condition)) {
                        trigger->rules |= BIT(rule);
                        return true;
                } else {
                        n_on_cgroups += trigger->slot != SLOT_ROOT;
                }
        }
        /* The host's triggers always find room. */
        if (slot != SLOT_ROOT && n_on_cgroups == CGROUP_TRIGGERS_MAX)
                return false;
        if (!vacant && triggers->n_used < TRIGGERS_MAX)
                vacant = &triggers->table[triggers->n_used++];
        if (!vacant)
                return false;
        *vacant = (Trigger){
                .owner = triggers,
                .rules = BIT(rule),
                .slot = slot,
                .cgroup_id = cgroup->id,
                .condition = *condition,
                .job = { .run = run_job, .done = finish_job },
                .fd = -EBADF,
        };
        snprintf(vacant->path, sizeof(vacant->path), "%s", cgroup->path);
        return true;
}

/* Returns the rules for which there was no room. */
static uint32_t want_rules(Triggers *triggers, Slot slot, uint32_t rules) {
        const Config *config = triggers->tree->config;
        uint32_t left_out = 0;

        for (unsigned r = 0; r < config->n_rules; r++) {
                for (unsigned i = 0; i < config->rules[r].n_when && (rules & BIT(r)); i++) {
                        Condition condition = config->rules[r].when[i];

                        if (slot == SLOT_ROOT && triggers->host_cpu_is_read &&
                            condition_needs_no_trigger(&config->rules[r], &condition))
                                continue;
                        /* For the whole host that line is always zero. */
                        if (slot == SLOT_ROOT && condition.resource == RESOURCE_CPU)
                                condition.kind = STALL_SOME;
                        if (!condition.is_headroom && !want(triggers, slot, &condition, r))
                                left_out |= BIT(r);
                }
        }
        return left_out;
}

static void advance_all(Triggers *triggers) {
        triggers->retry_usec = USEC_NEVER;
        for (Trigger *trigger = triggers->table; trigger < triggers->table + triggers->n_used; trigger++)
                if (trigger->owner)
                        advance(trigger);
        if (!any_has_failed(triggers))
                limitation_clear(LIMITATION_TRIGGERS);
}

static void unwant(Triggers *triggers, const SlotSet *slots) {
        for (Trigger *trigger = triggers->table; trigger < triggers->table + triggers->n_used; trigger++)
                if (slot_set_has(slots, trigger->slot))
                        trigger->rules = 0;
}

static void set_served(Triggers *triggers, Slot slot, bool is_served) {
        triggers->n_served += is_served - slot_set_has(&triggers->served, slot);
        slot_set_put(&triggers->served, slot, is_served);
}

/* Returns whether there was room for all its triggers. */
static bool serve(Triggers *triggers, Slot slot) {
        bool has_all = want_rules(triggers, slot, triggers->tree->cgroups[slot].membership.watched_by) == 0;

        set_served(triggers, slot, true);
        slot_set_put(&triggers->left_out, slot, !has_all);
        return has_all;
}

/* One that has triggers keeps them. Returns whether there was such a one. */
static bool take_revisions(Triggers *triggers) {
        const Tree *tree = triggers->tree;
        bool has_served = false;

        /* The root is revised whenever all are. */
        if (slot_set_has(&tree->revised, SLOT_ROOT))
                triggers->left_out_rules = 0;
        FOREACH_IN_SET(slot, &tree->revised, CGROUPS_MAX) {
                bool is_watched = slot_set_has(&tree->watched, slot) && slot != SLOT_ROOT;

                slot_set_put(&triggers->left_out, slot, is_watched);
                if (!slot_set_has(&triggers->served, slot) && slot != SLOT_ROOT)
                        continue;
                if (!has_served)
                        unwant(triggers, &tree->revised);
                has_served = true;
                if (is_watched)
                        serve(triggers, slot);
                else
                        set_served(triggers, slot, false);
        }
        return has_served;
}

static bool fill_vacancies(Triggers *triggers) {
        bool has_filled = false;

        FOREACH_IN_SET(slot, &triggers->left_out, triggers->tree->n_slots) {
                if (triggers->n_served == WATCHED_CGROUPS_MAX && !slot_set_has(&triggers->served, slot))
                        break;
                has_filled = true;
                if (!serve(triggers, slot))
                        break;
        }
        return has_filled;
}

static uint32_t find_left_out_rules(const Triggers *triggers) {
        const Tree *tree = triggers->tree;
        uint32_t rules = triggers->left_out_rules;

        if (slot_set_next(&triggers->left_out, 0, tree->n_slots) >= tree->n_slots)
                return 0;
        FOREACH_IN_SET(slot, rules != 0 ? &tree->revised : &triggers->left_out, tree->n_slots)
                if (slot_set_has(&triggers->left_out, slot))
                        rules |= tree->cgroups[slot].membership.watched_by;
        return rules;
}

static void want_host(Triggers *triggers) {
        const Config *config = triggers->tree->config;
        uint32_t rules = triggers->left_out_rules | triggers->tree->cgroups[SLOT_ROOT].membership.watched_by;

        for (unsigned r = 0; r < config->n_rules; r++)
                if (config->rules[r].mode != MODE_OFF && rule_watches_host(&config->rules[r]))
                        rules |= BIT(r);
        unwant(triggers, &(SlotSet){ { BIT(SLOT_ROOT) } });
        want_rules(triggers, SLOT_ROOT, rules);
}

void triggers_refresh(Triggers *triggers) {
        bool has_changed = take_revisions(triggers);

        /* What is no longer wanted makes room. */
        for (Trigger *trigger = triggers->table; has_changed && trigger < triggers->table + triggers->n_used;
             trigger++)
                if (trigger->owner && trigger->rules == 0 && trigger->slot != SLOT_ROOT)
                        advance(trigger);
        has_changed |= fill_vacancies(triggers);

        uint32_t left_out_rules = find_left_out_rules(triggers);
        if (!has_changed && left_out_rules == triggers->left_out_rules &&
            clock_now_usec() < triggers->retry_usec)
                return;
        triggers->left_out_rules = left_out_rules;
        if (left_out_rules != 0)
                limitation_set(
                        LIMITATION_WATCH_COUNT,
                        "Too many cgroups are watched to give each its own triggers, so some stalls are seen late: watch at most %d.",
                        WATCHED_CGROUPS_MAX);
        want_host(triggers);
        advance_all(triggers);
}

static Slot find_sleeper(const Triggers *triggers, uint64_t now_usec) {
        FOREACH_IN_SET(slot, &triggers->served, triggers->tree->n_slots) {
                uint64_t runnable_usec = triggers->tree->nodes[slot].runnable_usec;

                if (runnable_usec == 0 || now_usec - runnable_usec >= ASLEEP_USEC)
                        return slot;
        }
        return SLOT_NONE;
}

void triggers_follow_activity(Triggers *triggers) {
        const Tree *tree = triggers->tree;
        uint64_t now_usec = clock_now_usec();
        unsigned n_handed = 0;

        FOREACH_IN_SET(slot, &tree->followed, tree->n_slots) {
                uint64_t born_usec = tree->cgroups[slot].born_usec;

                if (!slot_set_has(&triggers->left_out, slot) || !tree->nodes[slot].lively ||
                    (born_usec != 0 && now_usec - born_usec < SHORT_LIVED_USEC))
                        continue;
                Slot sleeper = find_sleeper(triggers, now_usec);
                SlotSet sleepers = { 0 };

                if (sleeper == SLOT_NONE || n_handed++ == HANDOVERS_AT_ONCE)
                        return;
                slot_set_add(&sleepers, sleeper);
                unwant(triggers, &sleepers);
                advance_all(triggers);
                set_served(triggers, sleeper, false);
                slot_set_add(&triggers->left_out, sleeper);
                serve(triggers, slot);
                triggers->left_out_rules |= tree->cgroups[sleeper].membership.watched_by;
                want_host(triggers);
                advance_all(triggers);
        }
}

bool triggers_are_arming(const Triggers *triggers) {
        for (unsigned i = 0; i < triggers->n_used; i++)
                if (triggers->table[i].job.busy)
                        return true;
        return false;
}
