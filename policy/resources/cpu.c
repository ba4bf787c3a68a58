/* SPDX-License-Identifier: MIT */

#include "policy/resources/cpu.h"

#include "policy/stall.h"

static bool quota_explains(const View *view, const Symptom *symptom, Slot slot) {
        return rate_share(view->rates, slot, COUNTER_CPU_THROTTLED_USEC) >= HALF * symptom->stall_share;
}

/* The kernel counts throttling only where the quota is set, which for a pod is its containers. */
static bool is_at_own_quota(const View *view, const Symptom *symptom) {
        const Cgroup *cgroup = &view->cgroups[symptom->sufferer];

        if (cgroup->membership.watched_by & BIT(symptom->rule))
                return throttled_within_share(view->rates, symptom->sufferer) >= HALF * symptom->stall_share;
        return cgroup->inherited.is_leaf && quota_explains(view, symptom, symptom->sufferer);
}

static bool diagnose(const View *view, const Symptom *symptom, FindingVisitor visit, void *userdata) {
        if (symptom->condition->resource != RESOURCE_CPU)
                return false;

        const Cgroup *sufferer = &view->cgroups[symptom->sufferer];
        Finding finding = finding_of(symptom, RESOURCE_CPU,
                                     is_at_own_quota(view, symptom) ? REASON_OWN_LIMIT : REASON_OK);
        Slot up = sufferer->parent;

        while (up != SLOT_ROOT && !quota_explains(view, symptom, up))
                up = view->cgroups[up].parent;
        finding.contention.subtree = up;
        if (cpu_set_count(&sufferer->cpus) < view->host->n_cpus)
                finding.contention.cpus = sufferer->cpus;
        visit(&finding, userdata);
        return true;
}

static Load total(const View *view, const Contention *contention) {
        if (contention->subtree != SLOT_ROOT)
                return (Load){ .amount = rate_per_sec(view->rates, contention->subtree, COUNTER_CPU_USEC) };
        return (Load){ .amount = (double)SEC(cpu_set_count(&contention->cpus) ?: view->host->n_cpus) };
}

/* A quota is for all its CPUs, shared with the sufferer or not. */
static Load use(const View *view, const Contention *contention, Slot slot) {
        (void)contention;
        return (Load){ .amount = rate_per_sec(view->rates, slot, COUNTER_CPU_USEC) };
}

static double score(const View *view, const Shortage *shortage, Slot slot) {
        const Contention *contention = &shortage->finding->contention;
        const CpuSet *theirs = &view->cgroups[slot].cpus;
        double usec = use(view, contention, slot).amount;

        if (usec == 0)
                return 0;
        if (cpu_set_count(&contention->cpus) > 0)
                usec *= cpu_set_count(theirs) > 0
                                ? (double)cpu_set_count_shared(theirs, &contention->cpus) /
                                          cpu_set_count(theirs)
                                : (double)cpu_set_count(&contention->cpus) / view->host->n_cpus;
        return share_of(usec, total(view, contention).amount);
}

/* Any busy task makes another wait now and then, so they must use most of what is idle or others' too. */
static bool explains(const Shortage *shortage, const Scores *scores) {
        (void)shortage;
        return scores->targets >= NEGLIGIBLE &&
               scores->targets >= HALF * (scores->others + scores->later_targets) &&
               scores->targets + scores->later_targets >=
                       MOST * (1 - scores->targets - scores->later_targets - scores->sufferer);
}

static bool is_doubtful(const Shortage *shortage, double use_share, unsigned effects) {
        (void)shortage, (void)effects;
        return use_share < CPU_HOG_SHARE;
}

static Reason why_futile(const View *view, const Shortage *shortage, const Members *members, Slot slot,
                         unsigned effects, bool may_end) {
        (void)view, (void)shortage, (void)members, (void)slot, (void)may_end;
        return effects == EFFECT_FREES_CACHE ? REASON_FREES_NOTHING : REASON_OK;
}

static bool is_kept_waiting(const View *view, Slot slot) {
        return stall_share_of(view, slot, RESOURCE_CPU, STALL_SOME) >= HALF;
}

/* The wait for a CPU grows in step with the culprits' use. */
static double harmless_amount(const BudgetBasis *basis, double amount) {
        return amount * FILL_SHARE * basis->threshold_share /
               larger(basis->vitals.stall_share, NEGLIGIBLE * basis->threshold_share);
}

static Load first_budget(const BudgetBasis *basis) {
        return (Load){ .amount = smaller(harmless_amount(basis, basis->unheld.amount),
                                         CUT_FACTOR * basis->unheld.amount) };
}

static Load floor_of(const View *view, const BudgetBasis *basis, const Action *action, Slot slot,
                     double share) {
        (void)view, (void)slot;
        return (Load){ .amount = larger(share * action->floor_share * basis->unheld.amount,
                                        CPU_LEAST_SHARE * SEC(1)) };
}

static double room(const View *view, const BudgetBasis *basis) {
        (void)view;
        /* Near a full CPU the wait shoots up with no warning. */
        return HALF * (harmless_amount(basis, basis->limit.amount) - basis->limit.amount);
}

/* Throttled culprits take their CPUs in bursts, and the sufferer's work must fit between them. Where it does
 * not, its queue grows without end, though its wait may stay under the rule's threshold. One that fills its
 * CPUs already sets no bound. Culprits that yield shut it out of none. */
static double ceiling(const BudgetBasis *basis) {
        double cpus = basis->vitals.cpu_share,
               usable_cpus = larger((double)((uint64_t)cpus + 1),
                                    basis->culprits_yield ? basis->capacity.amount / SEC(1) : 0),
               share = cpus / usable_cpus / (1 - NEGLIGIBLE);

        return share >= 1 ? basis->capacity.amount : (1 - share) * basis->unheld.amount;
}

/* The first budget could not count on the culprits' weight. */
static double sure_room(const View *view, const BudgetBasis *basis) {
        return basis->culprits_yield
                       ? larger(smaller(room(view, basis), MOST * ceiling(basis) - basis->limit.amount), 0)
                       : 0;
}

static bool is_at_work(const View *view, const BudgetBasis *basis) {
        return idle_usec(view->rates, basis->sufferer) < RECENT_USEC;
}

const ResourceType resource_cpu = {
        .knob = KNOB_CPU_MAX,
        .is_rate = true,
        .stalls = BIT(RESOURCE_CPU),
        .diagnose = diagnose,
        .score = score,
        .explains = explains,
        .is_doubtful = is_doubtful,
        .why_futile = why_futile,
        .use = use,
        .total = total,
        .is_kept_waiting = is_kept_waiting,
        .first_budget = first_budget,
        .floor = floor_of,
        .room = room,
        .sure_room = sure_room,
        .ceiling = ceiling,
        .is_at_work = is_at_work,
};
