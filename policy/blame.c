/* SPDX-License-Identifier: MIT */
/* Every workload gets a score for its use of the short resource. The targets are to blame if together
 * they score at least half of what everybody else does; the one with the top score is then the culprit.
 * For memory, growth alone is scored whenever it explains the shortage. */

#include <string.h>

#include "policy/hold.h"
#include "policy/score.h"
#include "policy/tenant.h"
#include "policy/usage.h"

#define TARGETS_PART 0.5
#define CPU_PART 0.8        /* of what is left over: any busy task makes another wait now and then */
#define SUFFERER_WEIGHT 0.5 /* its own use is what the host is for */
#define RUNAWAY_SECONDS 60  /* in which it would eat into the reserve */
#define RESERVE_MAX_BYTES GIB(1)

static void rank_among(Ranked ranking[CANDIDATES_MAX], Ranked entry) {
        for (unsigned i = CANDIDATES_MAX; i-- > 0 && entry.score > ranking[i].score;) {
                if (i + 1 < CANDIDATES_MAX)
                        ranking[i + 1] = ranking[i];
                ranking[i] = entry;
        }
}

static void take_tallies(const Inquiry *inquiry, unsigned rank, Tally *targets, Tally *others,
                         Ranked ranking[CANDIDATES_MAX]) {
        const Turn *turn = inquiry->turn;

        *targets = *others = (Tally){ .top = SLOT_NONE };
        memset(ranking, 0, CANDIDATES_MAX * sizeof(Ranked));
        tally_add(others, SLOT_NONE, unowned_bytes(inquiry, SLOT_NONE));
        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots) {
                if (!is_workload(inquiry, slot))
                        continue;
                double points = score(inquiry, slot);
                rank_among(ranking, (Ranked){ slot, points });
                if (is_candidate(inquiry, slot, rank))
                        tally_add(targets, slot, points);
                else
                        tally_add(others, slot, points * (is_favoured(inquiry, slot) ? SUFFERER_WEIGHT : 1));
        }
}

/* Idle, or taken by other workloads and the kernel. Under a shared quota, idle CPUs are no help. */
static double cpus_left_over(const Inquiry *inquiry, const Tally *targets) {
        return inquiry->finding->arena != SLOT_ROOT
                       ? 0
                       : 1 - targets->sum - score(inquiry, inquiry->finding->sufferer);
}

static bool targets_are_to_blame(const Inquiry *inquiry, const Tally *targets, const Tally *others) {
        if (targets->top == SLOT_NONE || !is_big_enough(inquiry, targets->top))
                return false;
        /* Nobody named this one as expendable, so it has to be the worst of all. */
        if (is_offered_by_host(inquiry->turn, targets->top))
                return targets->top_score >= others->top_score;
        if (inquiry->finding->cause == RESOURCE_CPU &&
            targets->sum < CPU_PART * cpus_left_over(inquiry, targets))
                return false;
        return targets->sum >= TARGETS_PART * others->sum;
}

static Slot innermost(const Inquiry *inquiry, const Tally *targets, unsigned rank) {
        const Turn *turn = inquiry->turn;
        Slot chosen = targets->top;

        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots)
                if (slot_is_within(turn->cgroups, slot, chosen) && is_candidate(inquiry, slot, rank) &&
                    score(inquiry, slot) >= INNER_PART * targets->top_score)
                        chosen = slot;
        return chosen;
}

/* A job that is frozen already is passed over while another can still be. */
static Slot newest(const Inquiry *inquiry, Slot top, unsigned rank) {
        const Turn *turn = inquiry->turn;
        Slot of_all = top, unfrozen = SLOT_NONE;

        /* The kernel numbers cgroups in the order in which they are made. */
        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots) {
                uint64_t id = turn->cgroups[slot].id;

                if (!is_candidate(inquiry, slot, rank) || !is_workload(inquiry, slot) ||
                    !is_big_enough(inquiry, slot))
                        continue;
                if (id > turn->cgroups[of_all].id)
                        of_all = slot;
                if ((unfrozen == SLOT_NONE || id > turn->cgroups[unfrozen].id) &&
                    !holds_freeze(turn->policy, turn->cgroups, slot))
                        unfrozen = slot;
        }
        return unfrozen != SLOT_NONE && another_job_runs(turn, unfrozen) ? unfrozen : of_all;
}

/* A host that merely runs close to full is no reason to end something that nobody offered. */
static bool is_steady_bystander(const Inquiry *inquiry, Slot slot) {
        const Turn *turn = inquiry->turn;
        const Host *host = &turn->frame->host;

        if (inquiry->finding->sufferer != SLOT_NONE || !is_offered_by_host(turn, slot))
                return false;
        uint64_t reserve_bytes = min_u64(
                amount_bytes(inquiry->finding->condition->headroom, host->ram_bytes) / 2, RESERVE_MAX_BYTES);
        double pace = inquiry->finding->by_growth ? growth_bytes_per_sec(turn->rates, slot) : 0;
        return host->headroom_bytes >= reserve_bytes + RUNAWAY_SECONDS * pace;
}

static Reason reason_to_spare_target(const Inquiry *inquiry, Slot slot) {
        const Turn *turn = inquiry->turn;
        Slot sufferer = inquiry->finding->sufferer;

        if (sufferer != SLOT_NONE && rule_watches_host(turn->rule) &&
            slot_is_within(turn->cgroups, sufferer, slot))
                return REASON_OWN_LOAD;
        return is_steady_bystander(inquiry, slot) ? REASON_STEADY : REASON_OK;
}

static Reason reason_to_spare_other(const Inquiry *inquiry, Slot slot) {
        if (is_sufferers_own(inquiry, slot))
                return REASON_OWN_LOAD;
        if (!is_target(inquiry->turn, slot))
                return REASON_NOT_A_TARGET;
        return is_exempt(inquiry, slot) ? REASON_RELEASED : REASON_NO_STEP_LEFT;
}

/* Beside a copy that has filled the cache, a compiler that grows a little is not why memory is short. */
static bool growth_explains(const Inquiry *inquiry) {
        const Turn *turn = inquiry->turn;
        uint64_t growers_bytes = 0, scanners_bytes = 0;

        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots) {
                const Cgroup *cgroup = &turn->cgroups[slot];

                if (!is_workload(inquiry, slot))
                        continue;
                if (is_growing(turn, slot))
                        growers_bytes += pinned_bytes(&cgroup->memory);
                else if (inquiry->finding->sufferer != SLOT_NONE && is_churning(turn, slot) &&
                         !is_at_own_memory_limit(turn, slot) && !is_sufferers_own(inquiry, slot) &&
                         !(cgroup->membership.groups & BIT(GROUP_PROTECTED)))
                        scanners_bytes += cgroup->memory.cache_bytes;
        }
        return growers_bytes > scanners_bytes ||
               (inquiry->finding->sufferer == SLOT_NONE && tenant_grows(inquiry));
}

/* Several neighbours can crowd the sufferer out though none alone takes as much as it does. */
static Slot most_to_blame(const Inquiry *inquiry, const Tally *others) {
        Tally neighbours = { .top = SLOT_NONE };

        if (inquiry->finding->cause == RESOURCE_MEMORY || !is_favoured(inquiry, others->top))
                return others->top;
        FOREACH_CGROUP(slot, inquiry->turn->cgroups, inquiry->turn->frame->n_slots)
                if (is_workload(inquiry, slot) && !is_sufferers_own(inquiry, slot) &&
                    !is_target(inquiry->turn, slot))
                        tally_add(&neighbours, slot, score(inquiry, slot));
        return neighbours.sum > others->top_score && is_big_enough(inquiry, neighbours.top) ? neighbours.top
                                                                                            : others->top;
}

static void name_culprit(const Inquiry *inquiry, Finding *finding, Slot slot, Reason reason) {
        finding->culprit = slot;
        finding->reason = reason;
        if (slot != SLOT_NONE && finding->cause != RESOURCE_MEMORY)
                finding->use_share = score(inquiry, slot);
}

static void name_other(const Inquiry *inquiry, Finding *finding, Slot slot) {
        name_culprit(inquiry, finding, slot, reason_to_spare_other(inquiry, slot));
}

static Slot target_to_blame(const Inquiry *inquiry, const Tally *targets, const Tally *others,
                            unsigned rank) {
        Slot of_tenant = tenant_part_to_blame(inquiry, rank);

        if (of_tenant != SLOT_NONE || !targets_are_to_blame(inquiry, targets, others))
                return of_tenant;
        return inquiry->turn->rule->pick == PICK_NEWEST ? newest(inquiry, targets->top, rank)
                                                        : innermost(inquiry, targets, rank);
}

void blame(const Turn *turn, Finding *finding) {
        Inquiry inquiry = { .turn = turn, .finding = finding };
        Tally targets, others;
        unsigned rank = 0;

        finding->by_growth = finding->cause == RESOURCE_MEMORY && growth_explains(&inquiry);
        do {
                take_tallies(&inquiry, rank, &targets, &others, finding->ranking);
                Slot chosen = target_to_blame(&inquiry, &targets, &others, rank);

                if (chosen != SLOT_NONE) {
                        name_culprit(&inquiry, finding, chosen, reason_to_spare_target(&inquiry, chosen));
                        return;
                }
        } while (++rank < turn->rule->n_targets);

        if (others.top == SLOT_NONE && others.top_score >= memory_that_matters(&turn->frame->host))
                name_culprit(&inquiry, finding, SLOT_NONE,
                             unowned_shared_bytes(&inquiry) >= others.top_score / 2 ? REASON_UNOWNED_MEMORY
                                                                                    : REASON_KERNEL_MEMORY);
        else if (others.top == SLOT_NONE || !is_big_enough(&inquiry, others.top))
                name_culprit(&inquiry, finding, SLOT_NONE, REASON_NO_CULPRIT);
        else
                name_other(&inquiry, finding, most_to_blame(&inquiry, &others));
}
