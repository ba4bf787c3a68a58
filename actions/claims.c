/* SPDX-License-Identifier: MIT */
#include "actions/claims.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"

/* Nothing tells us when systemd or an operator rewrites a knob. */
#define RECHECK_USEC MSEC(500)
#define PENDING_POLL_USEC MSEC(50)
#define RESTORE_RETRY_USEC SEC(1)

#define FOREACH_CLAIMANT(claimant, knob)                                                                     \
        for (Claimant * (claimant) = (knob)->claimants;                                                      \
             (claimant) < (knob)->claimants + ELEMENTSOF((knob)->claimants); (claimant)++)

static void advance(ClaimedKnob *knob);

static void run_job(Job *job) {
        ClaimedKnob *knob = container_of(job, ClaimedKnob, job);
        ApplyOptions options = { .is_new_step = knob->job_is_new_step,
                                 .may_reclaim = knob->worker == &knob->context->reclaimer };

        knob->result = knob->job_restores
                               ? setting_restore(&knob->setting, knob->context)
                               : setting_apply(&knob->setting, knob->context, knob->job_limit, options);
}

static void answer_claimants(ClaimedKnob *knob) {
        Outcome outcome = knob->result.outcome;

        FOREACH_CLAIMANT(claimant, knob) {
                if (!claimant->asked || (outcome == OUTCOME_DONE && claimant->answered) ||
                    (outcome == OUTCOME_STARTED && claimant->started))
                        continue;
                context_post(knob->context, claimant->token, &knob->result);
                claimant->started = true;
                claimant->answered = outcome != OUTCOME_STARTED;
        }
}

static void finish_job(Job *job) {
        ClaimedKnob *knob = container_of(job, ClaimedKnob, job);
        uint64_t pause_usec = RECHECK_USEC;

        if (knob->job_restores) {
                pause_usec = setting_is_ours(&knob->setting) ? RESTORE_RETRY_USEC : 0;
                if (setting_is_ours(&knob->setting) && !knob->told_stuck)
                        log_message(LOG_ERR, knob->result.error,
                                    "Cannot restore %s of %s, and will keep trying",
                                    knob_file(knob->setting.record.knob),
                                    ESCAPED(knob->setting.record.cgroup.path));
                knob->told_stuck = setting_is_ours(&knob->setting);
        } else {
                answer_claimants(knob);
                knob->given_up = !result_is_success(&knob->result);
                if (knob->result.outcome == OUTCOME_STARTED)
                        pause_usec = setting_type(&knob->setting)->is_pending ? PENDING_POLL_USEC : 0;
        }
        knob->due_usec = clock_now_usec() + pause_usec;
        advance(knob);
}

static bool has_new_claimant(ClaimedKnob *knob) {
        FOREACH_CLAIMANT(claimant, knob)
                if (claimant->token != 0 && !claimant->asked)
                        return true;
        return false;
}

static bool job_is_outdated(const ClaimedKnob *knob) {
        return knob->job_restores == knob->wanted ||
               (knob->wanted && (knob->limit.amount != knob->job_limit.amount ||
                                 knob->limit.operations != knob->job_limit.operations));
}

/* The reclaimer may be busy for seconds, so only what lowers memory.high waits for it. */
static bool job_reclaims(const ClaimedKnob *knob) {
        return knob->wanted && setting_type(&knob->setting)->reclaims && !knob->job_is_new_step &&
               setting_is_ours(&knob->setting) && knob->result.outcome == OUTCOME_STARTED;
}

static void advance(ClaimedKnob *knob) {
        ActionContext *context = knob->context;

        if (knob->job.busy) {
                if (knob->worker == &context->reclaimer && job_is_outdated(knob))
                        worker_interrupt(knob->worker);
                return;
        }
        if (!knob->wanted && !setting_is_ours(&knob->setting)) {
                knob->context = NULL;
                return;
        }
        knob->job_is_new_step = has_new_claimant(knob);
        if (knob->wanted && knob->given_up && !knob->job_is_new_step) {
                knob->due_usec = USEC_NEVER;
                return;
        }
        if (!knob->job_is_new_step && !job_is_outdated(knob) && clock_now_usec() < knob->due_usec)
                return;

        FOREACH_CLAIMANT(claimant, knob)
                claimant->asked = claimant->token != 0;
        knob->job_restores = !knob->wanted;
        knob->job_limit = knob->limit;
        knob->worker = job_reclaims(knob) ? &context->reclaimer : &context->writer;
        worker_submit(knob->worker, &knob->job);
}

static ClaimedKnob *find_or_add(Claims *claims, ActionContext *context, const Cgroup *cgroup,
                                const Claim *claim) {
        ClaimedKnob *vacant = NULL;

        for (ClaimedKnob *knob = claims->knobs; knob < claims->knobs + claims->n_used; knob++) {
                if (!knob->context)
                        vacant = vacant ?: knob;
                else if (knob->setting.record.cgroup.id == cgroup->id &&
                         knob->setting.record.knob == claim->knob &&
                         knob->setting.record.device == claim->device)
                        return knob;
        }
        if (!vacant && claims->n_used < CLAIMED_KNOBS_MAX)
                vacant = &claims->knobs[claims->n_used++];
        if (vacant)
                *vacant = (ClaimedKnob){
                        .context = context,
                        .job = { .run = run_job, .done = finish_job },
                        .setting.record = { .cgroup = cgroup_ref(cgroup),
                                            .knob = claim->knob,
                                            .device = claim->device },
                };
        return vacant;
}

static void add_claim(ClaimedKnob *knob, const Claim *claim) {
        Claimant *entry = NULL;

        knob->limit =
                knob->wanted ? setting_type(&knob->setting)->merge(knob->limit, claim->limit) : claim->limit;
        knob->wanted = true;
        FOREACH_CLAIMANT(claimant, knob)
                if (claimant->token == claim->token || (!entry && claimant->token == 0))
                        entry = claimant;
        if (entry) {
                entry->token = claim->token;
                entry->listed = true;
        }
}

static void drop_unlisted_claimants(ClaimedKnob *knob) {
        FOREACH_CLAIMANT(claimant, knob) {
                if (!claimant->listed)
                        *claimant = (Claimant){ 0 };
                claimant->listed = false;
        }
}

void claims_reconcile(Claims *claims, ActionContext *context, const Frame *frame,
                      const Decisions *decisions) {
        for (unsigned i = 0; i < claims->n_used; i++)
                claims->knobs[i].wanted = false;
        for (const Claim *claim = decisions->claims; claim < decisions->claims + decisions->n_claims;
             claim++) {
                ClaimedKnob *knob = find_or_add(claims, context, &frame->cgroups[claim->slot], claim);

                if (knob) {
                        add_claim(knob, claim);
                } else {
                        Result full = result_of(-ENOSPC);
                        context_post(context, claim->token, &full);
                }
        }

        /* Releases go first: a throttle would delay the freeze or the kill that replaces it. */
        for (int wanted = 0; wanted <= 1; wanted++) {
                for (ClaimedKnob *knob = claims->knobs; knob < claims->knobs + claims->n_used; knob++) {
                        if (knob->context && knob->wanted == wanted) {
                                drop_unlisted_claimants(knob);
                                advance(knob);
                        }
                }
        }
}

uint64_t claims_deadline_usec(const Claims *claims) {
        uint64_t deadline_usec = USEC_NEVER;

        for (const ClaimedKnob *knob = claims->knobs; knob < claims->knobs + claims->n_used; knob++)
                if (knob->context && !knob->job.busy)
                        deadline_usec = min_u64(deadline_usec, knob->due_usec);
        return deadline_usec;
}
