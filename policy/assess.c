/* SPDX-License-Identifier: MIT */

#include "policy/assess.h"

#include "policy/resources/table.h"
#include "policy/rule_state.h"
#include "policy/stall.h"
#include "policy/yielding.h"

typedef struct Examination {
        const View *view;
        Assessment *assessment;
        bool is_short;
} Examination;

static bool needs_probes(const View *view, const Symptom *symptom) {
        return view->config->rules[symptom->rule].confirm == CONFIRM_EBPF && view->frame->has_probes &&
               symptom->condition->resource != RESOURCE_CPU;
}

/* Probes sum the time of tasks and PSI weighs the time of CPUs, so the two agree only roughly. */
static bool probes_agree(const View *view, const Symptom *symptom) {
        Counter probe = symptom->condition->resource == RESOURCE_MEMORY ? COUNTER_PROBE_MEMSTALL_USEC
                                                                        : COUNTER_PROBE_IOWAIT_USEC;

        return rate_share(view->rates, symptom->sufferer, probe) >=
               HALF * smaller(threshold_share(symptom->condition), symptom->stall_share);
}

/* A cache that refills is a reason to keep holds, so it outweighs the others. */
static double weight_of(const Finding *dismissed) {
        return dismissed->symptom.stall_share + (dismissed->dismissal == REASON_RECOVERING);
}

/* The worst sufferer is the one by which a step is judged, so it has to be one that can recover. */
static bool is_worse(const Finding *a, const Finding *b) {
        return a->symptom.stall_share - a->has_own_limit > b->symptom.stall_share - b->has_own_limit;
}

static void add_sufferer(Assessment *assessment, const Finding *finding) {
        Sufferers *entry = assessment->contentions, *mildest = entry;

        for (; entry < assessment->contentions + assessment->n_contentions; entry++) {
                if (contentions_are_same(&entry->worst[0].contention, &finding->contention))
                        break;
                if (is_worse(mildest->worst, entry->worst))
                        mildest = entry;
        }
        if (entry == assessment->contentions + INCIDENTS_MAX) {
                assessment->has_more_contentions = true;
                if (is_worse(finding, mildest->worst))
                        *mildest = (Sufferers){ 1, { *finding } };
        } else if (entry == assessment->contentions + assessment->n_contentions) {
                *entry = (Sufferers){ 1, { *finding } };
                assessment->n_contentions++;
        } else if (is_worse(finding, &entry->worst[0])) {
                *entry = (Sufferers){ 2, { *finding, entry->worst[0] } };
        } else if (entry->count == 1 || is_worse(finding, &entry->worst[1])) {
                entry->worst[1] = *finding;
                entry->count = 2;
        }
}

/* One that has a fair part of the disk or the CPUs waits because it asks for much. */
static bool is_starved(const View *view, const Finding *finding) {
        const ResourceType *type = resource_type(finding->contention.resource);
        double most_share = view->config->rules[finding->symptom.rule].starved_share;

        if (!type->is_rate || most_share >= 1)
                return true;
        Load own = type->use(view, &finding->contention, finding->symptom.sufferer),
             total = type->total(view, &finding->contention);
        return own.amount <= most_share * total.amount || own.operations < most_share * total.operations;
}

static void take_finding(const Finding *diagnosed, void *userdata) {
        Examination *examination = userdata;
        const View *view = examination->view;
        const Symptom *symptom = &diagnosed->symptom;
        Finding finding = *diagnosed, *dismissed = &examination->assessment->dismissed;

        finding.confirmed_by = needs_probes(view, symptom) ? CONFIRM_EBPF : CONFIRM_PSI;
        if (finding.dismissal != REASON_OK) {
                if (dismissed->dismissal == REASON_OK || weight_of(&finding) > weight_of(dismissed))
                        *dismissed = finding;
        } else if ((view->config->rules[symptom->rule].causes & BIT(finding.contention.resource)) &&
                   (finding.confirmed_by == CONFIRM_PSI || probes_agree(view, symptom)) &&
                   is_starved(view, &finding)) {
                add_sufferer(examination->assessment, &finding);
                examination->is_short = true;
        }
}

static bool is_our_doing(const View *view, const Symptom *symptom) {
        Resource resource = symptom->condition->resource;

        return is_held_or_above(view->held, view->cgroups, symptom->sufferer, HELD_THROTTLED | HELD_FROZEN) ||
               (resource != RESOURCE_CPU &&
                stalls_at_swap_limit(view, symptom->sufferer, symptom->stall_share)) ||
               (view->config->rules[symptom->rule].n_steps == 0 &&
                yields_by_weight(view, symptom->sufferer, resource));
}

/* Returns whether it waits on something that is short. */
static bool examine(const View *view, const Symptom *symptom, Assessment *assessment) {
        Examination examination = { view, assessment, false };

        if (is_our_doing(view, symptom)) {
                Finding finding = finding_of(symptom, symptom->condition->resource, REASON_OUR_HOLD);

                take_finding(&finding, &examination);
                return false;
        }
        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                if (resource_type(resource)->diagnose(view, symptom, take_finding, &examination))
                        break;
        return examination.is_short;
}

/* A trigger fires the moment that its threshold is crossed, when a rate is still short of it: the more so if
 * samples were few, and the rate is of longer than the trigger's window. But the trigger may have been
 * another workload's, so there is a least rate. */
static double threshold_at_trigger(const View *view, const Condition *when) {
        return HALF * threshold_share(when) *
               larger(share_of((double)when->window_usec, view->rates->span_usec), HALF);
}

static void assess_cgroup(const View *view, unsigned r, Slot slot, bool has_just_fired,
                          Assessment *assessment) {
        const Rule *rule = &view->config->rules[r];

        for (const Condition *when = rule->when; when < rule->when + rule->n_when; when++) {
                if (when->is_headroom)
                        continue;
                Symptom symptom = { r, slot, when, stall_share_of(view, slot, when->resource, when->kind),
                                    false };
                double threshold = has_just_fired ? threshold_at_trigger(view, when) : threshold_share(when);

                /* One that is watched only as a part of the host suffers only if the host does. */
                if (symptom.stall_share < threshold ||
                    (!(view->cgroups[slot].membership.watched_by & BIT(r)) &&
                     stall_share_of(view, SLOT_ROOT, when->resource, when->kind) < threshold))
                        continue;
                assessment->has_stall = true;
                if (assessment->is_conclusive && examine(view, &symptom, assessment))
                        return;
        }
}

static const Condition *headroom_breach(const Rule *rule, MemoryPool pool) {
        for (const Condition *condition = rule->when; condition < rule->when + rule->n_when; condition++)
                if (condition->is_headroom &&
                    pool.headroom_bytes < amount_bytes(condition->headroom, pool.size_bytes))
                        return condition;
        return NULL;
}

/* Returns whether the pool is short of headroom. */
static bool assess_pool(const View *view, unsigned r, Slot subtree, Assessment *assessment) {
        const Rule *rule = &view->config->rules[r];
        const Condition *breach = headroom_breach(rule, host_pool(view->host, subtree));
        bool is_beside_claims = !breach && subtree == SLOT_ROOT && view->claimed->is_wanted &&
                                rule_only_ends(view->config, rule);

        if (is_beside_claims)
                breach = headroom_breach(rule, pool_beside_claims(view->host, view->claimed));
        if (breach && view->frame->sampling >= SAMPLE_SIZES) {
                Finding finding = finding_of(&(Symptom){ r, SLOT_NONE, breach, 0, is_beside_claims },
                                             breach->resource, REASON_OK);

                finding.contention.subtree = subtree;
                add_sufferer(assessment, &finding);
        }
        return breach != NULL;
}

void assess(const View *view, unsigned r, bool has_just_fired, Assessment *ret) {
        bool watches_host = rule_watches_host(&view->config->rules[r]),
             is_full = view->frame->sampling == SAMPLE_FULL;

        ret->dismissed.dismissal = REASON_OK;
        ret->n_contentions = 0;
        ret->has_more_contentions = false;
        bool breach = assess_pool(view, r, SLOT_ROOT, ret);
        breach |= view->host->pods != SLOT_ROOT && assess_pool(view, r, view->host->pods, ret);
        ret->has_stall = breach;
        ret->is_conclusive =
                breach ? view->frame->sampling >= SAMPLE_SIZES : is_full && rates_are_ready(view->rates);
        if (breach || !is_full)
                return;
        FOREACH_SLOT_IN(slot, view, &view->rates->busy)
                if (((view->cgroups[slot].membership.watched_by & BIT(r)) ||
                     (watches_host && view->cgroups[slot].inherited.is_leaf)) &&
                    is_lively(view->rates, slot))
                        assess_cgroup(view, r, slot, has_just_fired, ret);
}
