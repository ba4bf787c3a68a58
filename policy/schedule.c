/* SPDX-License-Identifier: MIT */

#include "policy/schedule.h"

#include <stdlib.h>

#define FOREACH_CONDITION(when, config)                                                                      \
        for (const Rule *rule = (config)->rules; rule < (config)->rules + (config)->n_rules; rule++)         \
                for (const Condition *(when) = rule->when;                                                   \
                     (when) < rule->when + rule->n_when && rule->mode != MODE_OFF; (when)++)

static uint64_t pool_tick_usec(const View *view, Slot subtree, MemoryPool pool) {
        const Host *host = view->host;
        double fill = (double)FILL_BYTES_PER_SEC_PER_CPU * min_u64(max_u64(host->n_cpus, 1), FILL_CPUS_MAX);
        double margin = (double)pool.headroom_bytes, fall = fall_bytes_per_sec(view->growth, host, subtree);

        FOREACH_CONDITION(when, view->config) {
                uint64_t threshold_bytes = amount_bytes(when->headroom, pool.size_bytes);

                if (threshold_bytes < pool.headroom_bytes)
                        margin = smaller(margin, (double)(pool.headroom_bytes - threshold_bytes));
        }
        bool is_falling = fall * seconds(TICK_HOLDING_USEC) > margin;
        /* A whole tick past the threshold, a spike has taken what the threshold was meant to keep. */
        if (is_falling && margin / fall < seconds(TICK_FAST_USEC))
                return (uint64_t)larger(margin / fall * SEC(1), NEGLIGIBLE * TICK_FAST_USEC);
        return max_u64(min_u64((uint64_t)(margin / larger(fill, 2 * fall) * SEC(1)), TICK_IDLE_USEC),
                       is_falling ? TICK_FAST_USEC : TICK_USEC);
}

static uint64_t headroom_tick_usec(const View *view) {
        const Host *host = view->host;
        uint64_t usec = min_u64(pool_tick_usec(view, SLOT_ROOT, host_pool(host, SLOT_ROOT)),
                                pool_tick_usec(view, host->pods, host_pool(host, host->pods)));

        /* Once the claims hold batch work back, there is no threshold of theirs left to cross. */
        return view->claimed->bytes == 0 || view->now_usec - view->claimed->pressed_usec < SETTLE_USEC
                       ? usec
                       : min_u64(usec,
                                 pool_tick_usec(view, SLOT_ROOT, pool_beside_claims(host, view->claimed)));
}

static bool is_about_to_run_out(const View *view) {
        return memory_is_running_out(view->growth, view->host, view->host->pods) ||
               (view->claimed->is_wanted &&
                pool_beside_claims(view->host, view->claimed).headroom_bytes <
                        seconds(HURRY_USEC) * fall_bytes_per_sec(view->growth, view->host, SLOT_ROOT));
}

/* When memory is being taken and little is free, or a write backlog builds up, a stall may be next. Sampling
 * for a while beforehand has the evidence ready when the trigger fires. */
static void watch_leading_signs(const View *view, Schedule *schedule) {
        const Host *host = view->host;
        uint64_t move_bytes = (uint64_t)(MEMORY_MOVE_SHARE * host->ram_bytes);
        uint64_t taken_bytes = max_u64(less_by(schedule->most_free_bytes, host->free_bytes),
                                       less_by(schedule->most_headroom_bytes, host->headroom_bytes));
        bool is_taken = taken_bytes > move_bytes;
        bool is_dirtied = host->dirty_bytes > schedule->least_dirty_bytes + move_bytes;

        schedule->most_free_bytes = max_u64(host->free_bytes, is_taken ? 0 : schedule->most_free_bytes);
        schedule->most_headroom_bytes =
                max_u64(host->headroom_bytes, is_taken ? 0 : schedule->most_headroom_bytes);
        schedule->least_dirty_bytes =
                is_dirtied ? host->dirty_bytes : min_u64(host->dirty_bytes, schedule->least_dirty_bytes);
        /* This look may have caught only the start, so more than as much again may be gone by the next. */
        if (is_dirtied ||
            (is_taken && less_by(host->free_bytes, 2 * taken_bytes) < AMPLE_FREE_SHARE * host->ram_bytes))
                schedule->fast_until_usec = view->now_usec + FAST_SAMPLING_USEC;
}

/* Real-time work starves the kernel's thread that fires triggers, so a wait for the CPUs is looked for too.
 */
static bool cpus_may_be_short(const View *view, Schedule *schedule) {
        uint64_t stall_usec = less_by(view->host->cpu_stall_usec, schedule->cpu_stall_usec);
        double share = share_of((double)stall_usec, (double)(view->now_usec - schedule->cpu_stall_seen_usec));
        bool is_first = schedule->cpu_stall_seen_usec == 0;

        if (view->now_usec - schedule->cpu_stall_seen_usec < HALF * TICK_IDLE_USEC)
                return false;
        schedule->cpu_stall_usec = view->host->cpu_stall_usec;
        schedule->cpu_stall_seen_usec = view->now_usec;
        FOREACH_CONDITION(when, view->config)
                if (!is_first && !when->is_headroom && when->resource == RESOURCE_CPU &&
                    (rule->n_steps > 0 || condition_needs_no_trigger(rule, when)) &&
                    share >= threshold_share(when))
                        return true;
        return false;
}

/* A held job or a chronic stall fires triggers again and again. Sampling goes on, and will show any change.
 */
static bool is_patient(const View *view, const RuleState *state) {
        return state->is_awake && view->now_usec - state->awake_since_usec >= SETTLE_USEC;
}

static uint64_t gap_for_cpu_share_usec(const Schedule *schedule, double cpu_share) {
        return (uint64_t)((double)schedule->cost_usec / cpu_share);
}

/* For samples that no fresh stall and no step waits for. */
static uint64_t affordable_usec(const Schedule *schedule, uint64_t tick_usec) {
        return max_u64(tick_usec,
                       min_u64(gap_for_cpu_share_usec(schedule, ROUTINE_CPU_SHARE), HALF * TICK_IDLE_USEC));
}

static uint64_t calm_tick_usec(const Schedule *schedule) {
        return max_u64(TICK_CALM_USEC,
                       min_u64(gap_for_cpu_share_usec(schedule, CALM_CPU_SHARE), SETTLE_USEC));
}

static uint64_t rule_tick_usec(const View *view, const RuleState *state, const Schedule *schedule) {
        if (!state->is_awake)
                return USEC_NEVER;
        /* Evidence that was at hand, and just short of a step, should not wait a whole tick. */
        if (view->now_usec < min_u64(state->just_fired_until_usec, schedule->fast_until_usec) &&
            rates_are_ready(view->rates))
                return TICK_FAST_USEC;
        if (is_patient(view, state))
                return calm_tick_usec(schedule);
        return view->now_usec - state->awake_since_usec < TICK_CALM_USEC
                       ? TICK_USEC
                       : affordable_usec(schedule, TICK_HOLDING_USEC);
}

/* A rule that only explains sees a held job wait for as long as it is held. */
static uint64_t last_unsettled_usec(const Config *config, const Incident *incident) {
        uint64_t usec = max_u64(incident->last_needed_usec, incident->eased_usec);

        for (unsigned r = 0; r < config->n_rules; r++)
                if (config->rules[r].n_steps > 0)
                        usec = max_u64(usec, incident->parts[r].last_short_usec);
        return usec;
}

static uint64_t incident_tick_usec(const View *view, const Incident *incident, const Schedule *schedule) {
        /* If the stall returns, a trigger says so. */
        bool is_calm = incident->state >= INCIDENT_HOLDING &&
                       view->now_usec - last_unsettled_usec(view->config, incident) >= SETTLE_USEC;

        if (incident->state == INCIDENT_SUSPECTED || incident->state == INCIDENT_ACTING)
                return TICK_USEC;
        if (incident->state == INCIDENT_VERIFYING)
                return TICK_HOLDING_USEC;
        if (!incident->check.is_open && (incident->state == INCIDENT_WATCHING || is_calm))
                return calm_tick_usec(schedule);
        return affordable_usec(schedule, TICK_HOLDING_USEC);
}

static uint64_t full_tick_usec(const Context *context, const Schedule *schedule) {
        const View *view = &context->view;
        uint64_t tick_usec = view->now_usec < schedule->fast_until_usec
                                     ? affordable_usec(schedule, 2 * TICK_USEC)
                                     : USEC_NEVER;

        context->out->patient_rules = 0;
        for (unsigned r = 0; r < view->config->n_rules; r++) {
                tick_usec = min_u64(tick_usec, rule_tick_usec(view, &context->rules[r], schedule));
                context->out->patient_rules |= is_patient(view, &context->rules[r]) ? BIT(r) : 0;
        }
        FOREACH_INCIDENT(incident, context->incidents)
                tick_usec = min_u64(tick_usec, incident_tick_usec(view, incident, schedule));
        return tick_usec;
}

bool schedule_needs_fresh_rates(const Context *context, const Schedule *schedule) {
        const View *view = &context->view;

        /* Samples that follow a leading sign are of the trouble itself, and a hold's checks need rates. */
        if (view->rates->span_usec <= RATE_FADE_USEC || view->now_usec < schedule->fast_until_usec ||
            context->holds->n_used > 0)
                return false;
        for (unsigned r = 0; r < view->config->n_rules; r++) {
                const Rule *rule = &view->config->rules[r];

                if ((view->frame->fired_rules & BIT(r)) && !context->rules[r].is_awake && rule->n_steps > 0 &&
                    !(rule->causes & BIT(RESOURCE_MEMORY)))
                        return true;
        }
        return false;
}

static void note_full_frame(const View *view, Schedule *schedule) {
        uint64_t cost_usec = less_by(view->host->own_cpu_usec, schedule->own_cpu_usec);

        /* After a long rest, most of that time was not this sample's. */
        schedule->cost_usec = schedule->expects_full ? cost_usec : 0;
        schedule->counted_usec = view->now_usec;
        schedule->own_cpu_usec = view->host->own_cpu_usec;
}

/* A host may sit under a threshold all day, so there only a further fall is worth a look at the sizes. */
static uint64_t sizing_mark_bytes(const View *view, Slot subtree, uint64_t mark_bytes) {
        MemoryPool pool = host_pool(view->host, subtree);
        uint64_t threshold_bytes = 0;

        FOREACH_CONDITION(when, view->config)
                threshold_bytes = max_u64(threshold_bytes, amount_bytes(when->headroom, pool.size_bytes));
        return min_u64(threshold_bytes,
                       max_u64(view->frame->sampling == SAMPLE_HEADROOM ? mark_bytes : 0,
                               less_by(pool.headroom_bytes, view->host->reserve_bytes / GROWTH_NOTCHES)));
}

void schedule_next(const Context *context, Schedule *schedule, uint64_t prevention_usec) {
        const View *view = &context->view;
        Sampling sampling = view->frame->sampling;
        Decisions *out = context->out;

        if (sampling == SAMPLE_FULL)
                note_full_frame(view, schedule);
        if (sampling >= SAMPLE_SIZES)
                schedule->sized_headroom_bytes = view->host->headroom_bytes;
        watch_leading_signs(view, schedule);

        uint64_t tick_usec = full_tick_usec(context, schedule);
        uint64_t full_usec = tick_usec == USEC_NEVER ? USEC_NEVER : schedule->counted_usec + tick_usec;
        if (cpus_may_be_short(view, schedule) && tick_usec == USEC_NEVER && sampling != SAMPLE_FULL)
                full_usec = view->now_usec;
        full_usec = min_u64(full_usec,
                            max_u64(prevention_usec, schedule->counted_usec + affordable_usec(schedule, 0)));
        if (sampling == SAMPLE_FULL)
                schedule->expects_full =
                        tick_usec != USEC_NEVER || prevention_usec < view->now_usec + TICK_IDLE_USEC;

        out->sizing_marks = schedule->sizing_marks = (HeadroomMarks){
                sizing_mark_bytes(view, SLOT_ROOT, schedule->sizing_marks.host_bytes),
                sizing_mark_bytes(view, view->host->pods, schedule->sizing_marks.pods_bytes),
        };
        /* Sizes are sampled as headroom moves, so that growth is known when it matters. */
        uint64_t moved_bytes = llabs((int64_t)(view->host->headroom_bytes - schedule->sized_headroom_bytes));
        bool needs_sizes =
                sampling == SAMPLE_HEADROOM && (moved_bytes > MEMORY_MOVE_SHARE * view->host->ram_bytes ||
                                                (tick_usec != USEC_NEVER && is_about_to_run_out(view)));
        out->sampling = needs_sizes ? SAMPLE_SIZES : SAMPLE_HEADROOM;
        out->deadline_usec = view->now_usec + (needs_sizes ? 0 : headroom_tick_usec(view));
        if (full_usec <= out->deadline_usec) {
                out->sampling = SAMPLE_FULL;
                out->deadline_usec = full_usec;
        }
}
