/* SPDX-License-Identifier: MIT */
/* Every workload gets a score for its use of the short resource. The targets are to blame if together
 * they score at least half of what everybody else does; the one with the top score is then the culprit.
 * For memory, growth alone is scored whenever it explains the shortage. */

#include <string.h>

#include "daemon/policy/finding.h"
#include "daemon/policy/hold.h"
#include "daemon/policy/operator.h"
#include "daemon/policy/usage.h"

#define TARGETS_PART 0.5
#define CPU_PART 0.8        /* of what is left over: any busy task makes another wait now and then */
#define SUFFERER_WEIGHT 0.5 /* its own use is what the host is for */
#define SHARE_THAT_MATTERS 0.05
#define INTAKE_SECONDS 5
#define RUNAWAY_SECONDS 60 /* in which it would eat into the reserve */
#define RESERVE_MAX_BYTES GIB(1)
#define INNER_PART 0.6 /* a target inside another takes the blame from this part of its score */

typedef struct Inquiry {
        const Turn *turn;
        const Finding *finding;
} Inquiry;

typedef struct Tally {
        Slot top;
        double top_score;
        double sum;
} Tally;

static void tally_add(Tally *tally, Slot slot, double score) {
        tally->sum += score;
        if (score > tally->top_score) {
                tally->top = slot;
                tally->top_score = score;
        }
}

static bool is_sufferers_own(const Inquiry *inquiry, Slot slot) {
        Slot sufferer = inquiry->finding->sufferer;

        return sufferer != SLOT_NONE && slot_is_within(inquiry->turn->cgroups, slot, sufferer);
}

static bool is_favoured(const Inquiry *inquiry, Slot slot) {
        return is_sufferers_own(inquiry, slot) && !rule_watches_host(inquiry->turn->rule);
}

static double memory_score(const Inquiry *inquiry, Slot slot) {
        const Turn *turn = inquiry->turn;
        const Memory *memory = &turn->cgroups[slot].memory;

        if (inquiry->finding->by_growth)
                return is_growing(turn, slot) ? growth_bytes_per_sec(turn->rates, slot) : 0;
        /* Cache counts as headroom already. */
        if (inquiry->finding->sufferer == SLOT_NONE)
                return (double)pinned_bytes(memory);

        double score =
                (double)(memory->private_bytes + memory->shared_bytes) + grown_bytes(turn->rates, slot);
        if (is_favoured(inquiry, slot))
                return score + (double)memory->cache_bytes;
        if (!is_churning(turn, slot))
                return score;
        /* At its own limit it recycles its own pages and takes nobody else's. */
        return score + (double)memory->cache_bytes +
               (is_at_own_memory_limit(turn, slot) ? 0 : INTAKE_SECONDS * turnover_bytes_per_sec(turn, slot));
}

static double score(const Inquiry *inquiry, Slot slot) {
        switch (inquiry->finding->cause) {
        case RESOURCE_MEMORY:
                return memory_score(inquiry, slot);
        case RESOURCE_IO:
                return disk_shares(inquiry->turn, slot, inquiry->finding->family).greater;
        default:
                return cpu_share(inquiry->turn, slot, inquiry->finding->sufferer);
        }
}

static bool is_big_enough(const Inquiry *inquiry, Slot slot) {
        const Turn *turn = inquiry->turn;
        const Memory *memory = &turn->cgroups[slot].memory;

        if (inquiry->finding->cause != RESOURCE_MEMORY)
                return score(inquiry, slot) >= SHARE_THAT_MATTERS;
        return score(inquiry, slot) > 0 &&
               pinned_bytes(memory) + (is_churning(turn, slot) ? memory->cache_bytes : 0) >=
                       memory_that_matters(&turn->frame->host);
}

static bool is_target(const Turn *turn, Slot slot) {
        return turn->cgroups[slot].standing.target_of & BIT(turn->index);
}

static bool is_within_target(const Turn *turn, Slot slot) {
        for (; slot != SLOT_NONE; slot = turn->cgroups[slot].parent)
                if (is_target(turn, slot))
                        return true;
        return false;
}

/* Workloads do not overlap: the outermost targets, and the leaves outside them. */
static bool is_workload(const Inquiry *inquiry, Slot slot) {
        const Turn *turn = inquiry->turn;
        const Cgroup *cgroup = &turn->cgroups[slot];

        return (is_target(turn, slot) || cgroup->standing.is_leaf) &&
               !is_within_target(turn, cgroup->parent) &&
               slots_are_related(turn->cgroups, slot, inquiry->finding->arena);
}

/* A reprieve is no licence to run the host out of memory. */
static bool is_reprieved(const Inquiry *inquiry, Slot slot) {
        return inquiry->finding->sufferer != SLOT_NONE && operator_spares(inquiry->turn, slot);
}

static bool is_candidate(const Inquiry *inquiry, Slot slot, unsigned rank) {
        const Turn *turn = inquiry->turn;
        const Hold *hold = hold_find(turn, slot);

        return is_target(turn, slot) && turn->cgroups[slot].populated &&
               turn->cgroups[slot].membership.rank[turn->index] <= rank &&
               !(hold && turn->now_usec < hold->exhausted_until_usec) && !is_reprieved(inquiry, slot);
}

/* Left behind by workloads that have exited. */
static double unowned_shared_bytes(const Inquiry *inquiry) {
        const Turn *turn = inquiry->turn;
        uint64_t bytes = turn->frame->host.shared_bytes;

        if (inquiry->finding->cause != RESOURCE_MEMORY || inquiry->finding->by_growth ||
            inquiry->finding->arena != SLOT_ROOT)
                return 0;
        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots)
                if (turn->cgroups[slot].standing.is_leaf)
                        bytes = less_by(bytes, turn->cgroups[slot].memory.shared_bytes);
        return (double)bytes;
}

/* In use, and charged to no workload: ending one would not touch it. */
static double unowned_bytes(const Inquiry *inquiry) {
        const Turn *turn = inquiry->turn;
        uint64_t bytes = less_by(turn->frame->host.ram_bytes, turn->frame->host.headroom_bytes);
        double shared_bytes = unowned_shared_bytes(inquiry);

        if (inquiry->finding->sufferer != SLOT_NONE || inquiry->finding->by_growth)
                return shared_bytes;
        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots)
                if (turn->cgroups[slot].standing.is_leaf)
                        bytes = less_by(bytes, pinned_bytes(&turn->cgroups[slot].memory));
        return (double)bytes > shared_bytes ? (double)bytes : shared_bytes;
}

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
        tally_add(others, SLOT_NONE, unowned_bytes(inquiry));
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

static bool is_offered_by_host(const Turn *turn, Slot slot) {
        return turn->cgroups[slot].membership.by_host & BIT(turn->index);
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
        return is_reprieved(inquiry, slot) ? REASON_RELEASED : REASON_NO_STEP_LEFT;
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
        return growers_bytes > scanners_bytes;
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

void blame(const Turn *turn, Finding *finding) {
        Inquiry inquiry = { .turn = turn, .finding = finding };
        Tally targets, others;
        unsigned rank = 0;

        finding->by_growth = finding->cause == RESOURCE_MEMORY && growth_explains(&inquiry);
        do {
                take_tallies(&inquiry, rank, &targets, &others, finding->ranking);
                if (targets_are_to_blame(&inquiry, &targets, &others)) {
                        Slot chosen = turn->rule->pick == PICK_NEWEST ? newest(&inquiry, targets.top, rank)
                                                                      : innermost(&inquiry, &targets, rank);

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
