/* SPDX-License-Identifier: MIT */
#include "actions/claims.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"

/* A knob that systemd rewrites is to be back within half a second, also where it cannot be watched. */
#define RECHECK_USEC MSEC(400)
/* systemd makes a cgroup first, and writes its own values a moment later. */
#define FIRST_RECHECK_USEC (RECHECK_USEC / 16)
/* Writes come in bursts. A few alarms are followed up as soon as a new knob is, and then one in this time. */
#define ALARM_RECHECK_USEC (RECHECK_USEC / 4)
#define ALARM_CREDIT_USEC SEC(1)
#define PENDING_POLL_USEC MSEC(50)
/* As units start, systemd switches a controller off and on again several times. */
#define CONTROLLER_SETTLE_USEC SEC(2)
#define RESTORE_RETRY_USEC SEC(1)

#define BUCKETS 509

#define FOREACH_KNOB(knob, claims)                                                                           \
        for (ClaimedKnob * (knob) = (claims)->knobs; (knob) < (claims)->knobs + (claims)->n_used; (knob)++)

#define FOREACH_CLAIMANT(claimant, knob)                                                                     \
        for (Claimant * (claimant) = (knob)->claimants;                                                      \
             (claimant) < (knob)->claimants + (knob)->n_claimants; (claimant)++)

static void run_job(Job *job) {
        ClaimedKnob *knob = container_of(job, ClaimedKnob, job);
        ActionContext *context = knob->claims->context;
        ApplyOptions options = { .is_new_step = knob->job_is_new_step,
                                 .may_reclaim = knob->job_reclaims,
                                 .needs_stock = knob->job_needs_stock };

        knob->result = knob->job_restores ? setting_restore(&knob->setting, context)
                                          : setting_apply(&knob->setting, context, knob->job_limit, options);
}

static void run_recheck(Job *job) {
        Claims *claims = container_of(job, Claims, recheck_job);

        for (unsigned i = 0; i < claims->n_rechecked; i++) {
                ClaimedKnob *knob = claims->rechecked[i];

                knob->is_watched = setting_watch(&knob->setting, claims->context);
                knob->is_settled = setting_is_intact(&knob->setting, claims->context);
        }
}

static bool has_new_claimant(ClaimedKnob *knob) {
        FOREACH_CLAIMANT(claimant, knob)
                if (!claimant->asked)
                        return true;
        return false;
}

static bool job_is_outdated(const ClaimedKnob *knob) {
        return knob->job_restores == knob->wanted ||
               (knob->wanted && memcmp(&knob->limit, &knob->job_limit, sizeof(Limit)) != 0);
}

static void submit(ClaimedKnob *knob, bool reclaims) {
        ActionContext *context = knob->claims->context;

        knob->job_is_new_step = has_new_claimant(knob);
        FOREACH_CLAIMANT(claimant, knob)
                claimant->asked = true;
        knob->job_restores = !knob->wanted;
        knob->job_limit = knob->limit;
        knob->job_reclaims = reclaims;
        knob->job_needs_stock = knob->needs_stock;
        knob->wait = KNOB_WAITS_FOR_WORKER;
        if (reclaims)
                knob->claims->reclaiming = knob;
        worker_submit(reclaims || setting_type(&knob->setting)->may_hang ? &context->reclaimer
                                                                         : &context->writer,
                      &knob->job);
}

/* The reclaimer may be busy for seconds, so only a further step towards the same limit waits for it. */
static bool needs_reclaimer(const ClaimedKnob *knob) {
        return knob->wanted && setting_type(&knob->setting)->reclaims &&
               knob->result.outcome == OUTCOME_STARTED;
}

static void advance(ClaimedKnob *knob, uint64_t now_usec) {
        Claims *claims = knob->claims;

        if (knob->wait == KNOB_WAITS_FOR_WORKER) {
                if (knob == claims->reclaiming && job_is_outdated(knob))
                        worker_interrupt(&claims->context->reclaimer);
                return;
        }
        knob->wait = KNOB_WAITS_FOR_TIME;
        if (!knob->wanted && !setting_is_ours(&knob->setting)) {
                setting_unwatch(&knob->setting, claims->context);
                knob->claims = NULL;
                return;
        }
        bool is_new_step = has_new_claimant(knob);
        if (knob->wanted && knob->given_up && !is_new_step)
                return;

        bool has_changed = is_new_step || job_is_outdated(knob);
        if (!has_changed && now_usec < knob->due_usec)
                claims->due_usec = min_u64(claims->due_usec, knob->due_usec);
        else if (!has_changed && knob->is_settled)
                knob->wait = KNOB_WAITS_FOR_RECHECK;
        else if (!has_changed && needs_reclaimer(knob) && claims->reclaiming)
                knob->wait = KNOB_WAITS_FOR_RECLAIMER;
        else
                submit(knob, !has_changed && needs_reclaimer(knob));
}

static void start_recheck(Claims *claims) {
        if (claims->recheck_job.busy)
                return;
        claims->n_rechecked = 0;
        claims->n_alarms_before_recheck = claims->context->write_watch.n_alarms;
        FOREACH_KNOB(knob, claims) {
                if (knob->wait == KNOB_WAITS_FOR_RECHECK && claims->n_rechecked < RECHECK_BATCH_MAX) {
                        knob->wait = KNOB_WAITS_FOR_WORKER;
                        claims->rechecked[claims->n_rechecked++] = knob;
                }
        }
        if (claims->n_rechecked > 0)
                worker_submit(&claims->context->writer, &claims->recheck_job);
}

/* The first checks come sooner. The period doubles, so that knobs of any age share their ticks. */
static uint64_t next_recheck_usec(const ClaimedKnob *knob, uint64_t now_usec) {
        uint64_t period_usec = FIRST_RECHECK_USEC;

        while (period_usec < min_u64(now_usec - knob->claimed_usec, RECHECK_USEC))
                period_usec *= 2;
        return next_tick_usec(now_usec, period_usec);
}

static uint64_t alarm_recheck_usec(Claims *claims, uint64_t now_usec) {
        if (now_usec >= claims->alarm_due_usec) {
                claims->alarms_paid_until_usec =
                        max_u64(claims->alarms_paid_until_usec, less_by(now_usec, ALARM_CREDIT_USEC)) +
                        ALARM_RECHECK_USEC;
                claims->alarm_due_usec =
                        max_u64(claims->alarms_paid_until_usec, now_usec + FIRST_RECHECK_USEC);
        }
        return claims->alarm_due_usec;
}

static void finish_recheck(Job *job) {
        Claims *claims = container_of(job, Claims, recheck_job);
        uint64_t now_usec = clock_now_usec();
        bool has_alarm = claims->n_alarms_before_recheck != claims->context->write_watch.n_alarms;

        for (unsigned i = 0; i < claims->n_rechecked; i++) {
                ClaimedKnob *knob = claims->rechecked[i];

                knob->wait = KNOB_WAITS_FOR_TIME;
                knob->due_usec = !knob->is_settled   ? 0
                                 : !knob->is_watched ? next_recheck_usec(knob, now_usec)
                                 : has_alarm         ? alarm_recheck_usec(claims, now_usec)
                                                     : next_tick_usec(now_usec, WATCHED_RECHECK_USEC);
                advance(knob, now_usec);
        }
        start_recheck(claims);
}

/* The knobs take turns, a step each. */
static void pass_on_reclaimer(Claims *claims) {
        size_t last = claims->reclaiming - claims->knobs;

        claims->reclaiming = NULL;
        for (size_t i = 1; i < claims->n_used && !claims->reclaiming; i++)
                if (claims->knobs[(last + i) % claims->n_used].wait == KNOB_WAITS_FOR_RECLAIMER)
                        submit(&claims->knobs[(last + i) % claims->n_used], true);
}

static void answer_claimants(ClaimedKnob *knob) {
        Outcome outcome = knob->result.outcome;

        FOREACH_CLAIMANT(claimant, knob) {
                if (!claimant->asked || (result_is_success(&knob->result) && claimant->answered) ||
                    (outcome == OUTCOME_STARTED && claimant->started))
                        continue;
                context_post(knob->claims->context, claimant->token, &knob->result);
                claimant->started = true;
                claimant->answered = outcome != OUTCOME_STARTED;
        }
}

static bool awaits_controller(ClaimedKnob *knob, uint64_t now_usec) {
        bool is_failing = knob->setting.has_lost_controller;

        knob->failing_since_usec = is_failing ? knob->failing_since_usec ?: now_usec : 0;
        if (is_failing && now_usec - knob->failing_since_usec < CONTROLLER_SETTLE_USEC)
                return true;
        knob->failing_since_usec = 0;
        return false;
}

static void finish_job(Job *job) {
        ClaimedKnob *knob = container_of(job, ClaimedKnob, job);
        const KnobRecord *record = &knob->setting.record;
        uint64_t now_usec = clock_now_usec(), period_usec = RECHECK_USEC;

        if (knob->job_restores) {
                bool is_stuck = setting_is_ours(&knob->setting);

                if (is_stuck && !knob->told_stuck)
                        log_message(LOG_ERR, knob->result.error,
                                    "Cannot restore %s of %s, and will keep trying", knob_file(record->knob),
                                    ESCAPED(record->cgroup.path));
                knob->told_stuck = is_stuck;
                period_usec = RESTORE_RETRY_USEC;
        } else if (awaits_controller(knob, now_usec)) {
                knob->given_up = false;
                period_usec = PENDING_POLL_USEC;
        } else {
                answer_claimants(knob);
                knob->given_up = !result_is_success(&knob->result);
                if (knob->result.outcome == OUTCOME_STARTED)
                        period_usec = setting_type(&knob->setting)->is_pending ? PENDING_POLL_USEC : 0;
        }
        knob->is_settled = !knob->job_restores && knob->result.outcome == OUTCOME_DONE;
        knob->due_usec = knob->is_settled   ? next_recheck_usec(knob, now_usec)
                         : period_usec == 0 ? 0
                                            : next_tick_usec(now_usec, period_usec);
        knob->wait = KNOB_WAITS_FOR_TIME;
        if (knob->job_reclaims)
                pass_on_reclaimer(knob->claims);
        advance(knob, now_usec);
}

void claims_init(Claims *claims, ActionContext *context) {
        claims->context = context;
        claims->due_usec = USEC_NEVER;
        claims->recheck_job = (Job){ .run = run_recheck, .done = finish_recheck };
}

/* Made anew for each list of claims. */
typedef struct KnobIndex {
        ClaimedKnob *buckets[BUCKETS]; /* by the cgroup's id */
        unsigned first_vacant;         /* none before it is */
} KnobIndex;

static void index_add(KnobIndex *index, ClaimedKnob *knob) {
        ClaimedKnob **bucket = &index->buckets[knob->setting.record.cgroup.id % BUCKETS];

        knob->next_in_bucket = *bucket;
        *bucket = knob;
}

static ClaimedKnob *find_or_add(Claims *claims, KnobIndex *index, const Cgroup *cgroup, const Claim *claim) {
        ClaimedKnob *knob;

        for (knob = index->buckets[cgroup->id % BUCKETS]; knob; knob = knob->next_in_bucket)
                if (knob->setting.record.cgroup.id == cgroup->id &&
                    knob->setting.record.knob == claim->knob && knob->setting.record.device == claim->device)
                        return knob;

        while (index->first_vacant < claims->n_used && claims->knobs[index->first_vacant].claims)
                index->first_vacant++;
        if (index->first_vacant == CLAIMED_KNOBS_MAX)
                return NULL;
        claims->n_used = max_u64(claims->n_used, index->first_vacant + 1);
        knob = &claims->knobs[index->first_vacant];
        *knob = (ClaimedKnob){
                .claims = claims,
                .claimed_usec = clock_now_usec(),
                .job = { .run = run_job, .done = finish_job },
                .setting.record = { .cgroup = cgroup_ref(cgroup),
                                    .knob = claim->knob,
                                    .device = claim->device },
        };
        index_add(index, knob);
        return knob;
}

/* One that finds no room, because others are just leaving, comes again with the next decisions. */
static void add_claim(ClaimedKnob *knob, const Claim *claim) {
        knob->limit =
                knob->wanted ? setting_type(&knob->setting)->merge(knob->limit, claim->limit) : claim->limit;
        knob->needs_stock = claim->needs_stock && (!knob->wanted || knob->needs_stock);
        knob->wanted = true;
        FOREACH_CLAIMANT(claimant, knob) {
                if (claimant->token == claim->token) {
                        claimant->listed = true;
                        return;
                }
        }
        if (claim->token != 0 && knob->n_claimants < ELEMENTSOF(knob->claimants))
                knob->claimants[knob->n_claimants++] = (Claimant){ .token = claim->token, .listed = true };
}

static void drop_unlisted_claimants(ClaimedKnob *knob) {
        unsigned n_listed = 0;

        FOREACH_CLAIMANT(claimant, knob) {
                if (claimant->listed) {
                        claimant->listed = false;
                        knob->claimants[n_listed++] = *claimant;
                }
        }
        knob->n_claimants = n_listed;
}

static void take_claim(Claims *claims, KnobIndex *index, const Frame *frame, const Claim *claim) {
        ClaimedKnob *knob = find_or_add(claims, index, &frame->cgroups[claim->slot], claim);

        if (knob) {
                add_claim(knob, claim);
        } else {
                Result full = result_of(-ENOSPC);
                context_post(claims->context, claim->token, &full);
        }
}

static void take_claims(Claims *claims, const Frame *frame, const Decisions *decisions) {
        KnobIndex index = { 0 };

        FOREACH_KNOB(knob, claims) {
                knob->wanted = false;
                if (knob->claims)
                        index_add(&index, knob);
        }
        for (unsigned i = 0; i < decisions->n_claims; i++)
                take_claim(claims, &index, frame, &decisions->claims[i]);
        for (unsigned i = 0; i < decisions->n_standing_claims; i++)
                take_claim(claims, &index, frame, &decisions->standing_claims[i]);
}

void claims_reconcile(Claims *claims, const Frame *frame, const Decisions *decisions) {
        uint64_t now_usec = clock_now_usec();

        while (claims->n_used > 0 && !claims->knobs[claims->n_used - 1].claims)
                claims->n_used--;
        take_claims(claims, frame, decisions);
        claims->due_usec = USEC_NEVER;

        /* Releases go first: a throttle would delay the freeze or the kill that replaces it. */
        for (int wanted = 0; wanted <= 1; wanted++) {
                FOREACH_KNOB(knob, claims) {
                        if (knob->claims && knob->wanted == wanted) {
                                drop_unlisted_claimants(knob);
                                advance(knob, now_usec);
                        }
                }
        }
        start_recheck(claims);
}

void claims_take_alarm(Claims *claims) {
        uint64_t due_usec = alarm_recheck_usec(claims, clock_now_usec());

        FOREACH_KNOB(knob, claims) {
                if (knob->claims && knob->wait == KNOB_WAITS_FOR_TIME && knob->is_watched) {
                        knob->due_usec = min_u64(knob->due_usec, due_usec);
                        claims->due_usec = min_u64(claims->due_usec, due_usec);
                }
        }
}

unsigned claims_knobs_in_use(const Claims *claims) {
        unsigned knobs = 0;

        for (unsigned i = 0; i < claims->n_used; i++)
                if (claims->knobs[i].claims)
                        knobs |= BIT(claims->knobs[i].setting.record.knob);
        return knobs;
}

uint64_t claims_deadline_usec(const Claims *claims) {
        return claims->due_usec;
}
