/* SPDX-License-Identifier: MIT */

#include "policy/blame.h"

#include <string.h>

#include "policy/pods.h"
#include "policy/resources/table.h"
#include "policy/stall.h"

#define NO_TIER UINT64_MAX

typedef struct Search {
        const View *view;
        const ResourceType *type;
        const Symptom *symptom;
        const Rule *rule;
        unsigned incident;
        BlameSpace *space;
        Blame *blame;
} Search;

/* "targets = host" offers leaves. A tenant makes its own, and could make each too small to be blamed, or
 * leave its memory charged to none. So it is judged as a whole. */
static bool is_offered(const Search *search, Slot slot) {
        const InheritedTraits *inherited = &search->view->cgroups[slot].inherited;
        unsigned rule = search->symptom->rule;

        return is_target(search->view, rule, slot) ||
               (inherited->is_subdivided && (inherited->whole_for & BIT(rule)) &&
                is_unnamed(search->view, rule, slot));
}

/* The outermost of what is offered, and the leaves outside those. */
static bool is_workload(const Search *search, Slot slot) {
        const Cgroup *cgroups = search->view->cgroups;

        if (!cgroups[slot].inherited.is_leaf && !is_offered(search, slot))
                return false;
        for (Slot up = cgroups[slot].parent; up != SLOT_NONE; up = cgroups[up].parent)
                if (is_offered(search, up))
                        return false;
        return takes_part(search->view, &search->blame->shortage.finding->contention, slot);
}

/* An exemption is no licence to run the host out of memory. */
static bool is_spared_by_operator(const Search *search, Slot slot) {
        return (search->symptom->sufferer != SLOT_NONE || search->symptom->is_beside_claims) &&
               is_exempt(search->view, slot);
}

static bool is_passed_over(const Search *search, Slot slot) {
        const View *view = search->view;

        for (; slot != SLOT_ROOT && view->held->n_slots > 0; slot = view->cgroups[slot].parent) {
                const Hold *hold = view->held->own[slot] ? hold_find(view->holds, search->incident,
                                                                     ACTION_NONE(search->symptom->rule), slot)
                                                         : NULL;

                if (hold && view->now_usec < hold->barred_until_usec)
                        return true;
        }
        return false;
}

static bool is_candidate(const Search *search, Slot slot) {
        const Cgroup *cgroup = &search->view->cgroups[slot];

        return is_offered(search, slot) && cgroup->populated && !is_passed_over(search, slot) &&
               !is_spared_by_operator(search, slot) &&
               (!search->symptom->is_beside_claims || (cgroup->membership.groups & BIT(GROUP_BATCH)));
}

static unsigned rank_of(const Search *search, Slot slot) {
        return search->view->cgroups[slot].membership.rank[search->symptom->rule];
}

/* Targets are tried from the lowest tier up. The rule's entries make the tiers, but for pods in the kubelet's
 * order, whichever entry names them. */
static uint64_t tier_of(const Search *search, Slot slot) {
        unsigned rule = search->symptom->rule;

        if (!search->type->is_rate && search->blame->shortage.measure != BY_CHURN &&
            is_judged_as_pod(search->view, rule, slot) && !is_unnamed(search->view, rule, slot))
                return pod_order(search->view, slot);
        return (uint64_t)rank_of(search, slot) << POD_ORDER_BITS;
}

static double score_of(const Search *search, Slot slot) {
        return search->type->score(search->view, &search->blame->shortage, slot);
}

/* Keeps the top `most`, from the top down. Returns the new count. */
static unsigned rank_among(Ranked ranking[], unsigned count, unsigned most, Ranked entry) {
        unsigned at = count;

        for (; at > 0 && entry.score > ranking[at - 1].score; at--)
                if (at < most)
                        ranking[at] = ranking[at - 1];
        if (at < most)
                ranking[at] = entry;
        return min_u64(count + 1, most);
}

static void score_workloads(const Search *search) {
        Workloads *workloads = &search->space->workloads;
        unsigned n_ranked = 0;

        workloads->count = 0;
        FOREACH_SLOT_IN(slot, search->view, possible_users(search->view, search->type))
                if (is_workload(search, slot))
                        workloads->slots[workloads->count++] = slot;
        if (search->type->measure)
                search->type->measure(search->view, workloads, &search->blame->shortage);

        /* Only those that use any of it stay. */
        unsigned count = workloads->count;
        workloads->count = 0;
        for (unsigned i = 0; i < count; i++) {
                Ranked entry = { workloads->slots[i], score_of(search, workloads->slots[i]) };

                if (entry.score <= 0)
                        continue;
                n_ranked = rank_among(search->blame->ranking, n_ranked, CANDIDATES_MAX, entry);
                search->space->scores[workloads->count] = (float)entry.score;
                workloads->slots[workloads->count++] = entry.slot;
        }
}

/* The workloads, seen with the rule's targets up to one tier. */
typedef struct Sides {
        Scores scores;
        Ranked top_other;
        Ranked top_neighbour; /* of the others, apart from the sufferer */
        double neighbours;
        uint64_t next_tier;
        unsigned n_targets;
        Ranked targets[MEMBERS_MAX];
} Sides;

static void keep_top(Ranked *top, Ranked entry) {
        if (entry.score > top->score)
                *top = entry;
}

static void take_sides(const Search *search, uint64_t tier, Sides *sides) {
        const Workloads *workloads = &search->space->workloads;
        double unowned = search->blame->shortage.unowned_score;

        sides->scores = (Scores){ .others = unowned };
        sides->top_other = (Ranked){ SLOT_NONE, unowned };
        sides->top_neighbour = (Ranked){ SLOT_NONE, 0 };
        sides->neighbours = sides->n_targets = 0;
        sides->next_tier = NO_TIER;
        for (unsigned i = 0; i < workloads->count; i++) {
                Ranked entry = { workloads->slots[i], search->space->scores[i] };
                bool is_own = is_sufferers_own(search->view, search->symptom, entry.slot);

                if (is_candidate(search, entry.slot)) {
                        uint64_t its_tier = tier_of(search, entry.slot);

                        *(its_tier <= tier ? &sides->scores.targets : &sides->scores.later_targets) +=
                                entry.score;
                        if (its_tier <= tier)
                                sides->n_targets =
                                        rank_among(sides->targets, sides->n_targets, MEMBERS_MAX, entry);
                        else
                                sides->next_tier = min_u64(sides->next_tier, its_tier);
                        continue;
                }
                *(is_own ? &sides->scores.sufferer : &sides->neighbours) += entry.score;
                if (!is_own)
                        keep_top(&sides->top_neighbour, entry);
                /* The sufferer's own use is what the host is for. */
                else if (!rule_watches_host(search->rule))
                        entry.score *= HALF;
                sides->scores.others += entry.score;
                keep_top(&sides->top_other, entry);
        }
}

static Slot innermost(const Search *search, Ranked outer) {
        const View *view = search->view;
        Slot chosen = outer.slot;

        /* Without the memory controller, a named workload can lie inside what "host" offers. */
        if (view->cgroups[chosen].inherited.is_leaf && !is_unnamed(view, search->symptom->rule, chosen))
                return chosen;
        FOREACH_SLOT_IN(slot, view, possible_users(view, search->type))
                if (is_offered(search, slot) && slot_is_within(view->cgroups, slot, chosen) &&
                    rank_of(search, slot) <= rank_of(search, outer.slot) && is_candidate(search, slot) &&
                    score_of(search, slot) >= MOST * outer.score)
                        chosen = slot;
        return chosen;
}

/* Those that make up most of the targets' use, and then their peers. Returns their score. */
static double pick_culprits(const Search *search, const Sides *sides, Members *ret) {
        double sum = 0, least = 0;

        for (ret->count = 0; ret->count < sides->n_targets; ret->count++) {
                Ranked entry = sides->targets[ret->count];

                if (sum < MOST * sides->scores.targets)
                        least = entry.score;
                else if (entry.score < HALF * least)
                        break;
                ret->slots[ret->count] = innermost(search, entry);
                sum += entry.score;
        }
        return sum;
}

bool another_job_runs(const View *view, unsigned rule, Slot target) {
        /* Its turn is worth waiting for only if it has memory to give back. */
        double least_bytes = NEGLIGIBLE * pinned_bytes(&view->cgroups[target].memory);

        FOREACH_SLOT(slot, view)
                if (is_target(view, rule, slot) && view->cgroups[slot].populated &&
                    ((idle_usec(view->rates, slot) < RECENT_USEC &&
                      pinned_bytes(&view->cgroups[slot].memory) >= least_bytes) ||
                     growing_bytes_per_sec(view->growth, slot) > 0) &&
                    !slots_are_related(view->cgroups, slot, target) && !is_frozen(view, slot))
                        return true;
        return false;
}

/* A job that is frozen already is passed over while another can still be. The kernel numbers cgroups in the
 * order in which they are made. */
static double pick_newest(const Search *search, const Sides *sides, Members *ret) {
        const View *view = search->view;
        const Ranked *of_all = sides->targets, *unfrozen = NULL;

        for (const Ranked *entry = sides->targets; entry < sides->targets + sides->n_targets &&
                                                   entry->score >= NEGLIGIBLE * sides->targets[0].score;
             entry++) {
                uint64_t id = view->cgroups[entry->slot].id;

                if (id > view->cgroups[of_all->slot].id)
                        of_all = entry;
                if ((!unfrozen || id > view->cgroups[unfrozen->slot].id) && !is_frozen(view, entry->slot))
                        unfrozen = entry;
        }
        const Ranked *newest =
                unfrozen && another_job_runs(view, search->symptom->rule, unfrozen->slot) ? unfrozen : of_all;
        *ret = (Members){ 1, { newest->slot } };
        return newest->score;
}

static bool blame_targets(const Search *search, const Sides *sides) {
        Blame *blame = search->blame;
        const Symptom *symptom = search->symptom;

        if (sides->n_targets == 0 || !search->type->explains(&blame->shortage, &sides->scores))
                return false;
        double score = (search->rule->pick == PICK_NEWEST ? pick_newest : pick_culprits)(search, sides,
                                                                                         &blame->members);
        Slot chief = blame->members.slots[0];

        /* Nobody named these as expendable, so they have to be the worst of all. */
        if (is_unnamed(search->view, symptom->rule, chief) && score < sides->top_other.score)
                return false;
        blame->use_share = search->type->is_rate ? smaller(score, 1) : 0;
        /* On a busy host, work that slows only itself is just work. */
        if (blame->members.count == 1 && symptom->sufferer != SLOT_NONE && rule_watches_host(search->rule) &&
            slot_is_within(search->view->cgroups, symptom->sufferer, chief))
                blame->reason = REASON_OWN_LOAD;
        return true;
}

static Reason reason_to_spare(const Search *search, Slot slot) {
        if (is_sufferers_own(search->view, search->symptom, slot))
                return REASON_OWN_LOAD;
        if (!is_offered(search, slot))
                return REASON_NOT_A_TARGET;
        return is_spared_by_operator(search, slot) ? REASON_RELEASED : REASON_NO_STEP_LEFT;
}

/* Where it writes logs on behalf of others. */
static LogPlace log_place_of(const char *path) {
        const char *name = strrchr(path, '/') + 1;

        if (strcmp(name, "systemd-journald.service") == 0)
                return LOGS_IN_JOURNAL;
        return strcmp(name, "docker.service") == 0 || strcmp(name, "containerd.service") == 0 ||
                               strstr(name, "-conmon-")
                       ? LOGS_IN_FILES
                       : LOGS_NOWHERE;
}

static void name_other(const Search *search, const Sides *sides) {
        const View *view = search->view;
        Blame *blame = search->blame;
        Ranked named = sides->top_other;

        /* Several neighbours can crowd the sufferer out though none alone takes as much as it does. */
        if (search->type->is_rate && sides->neighbours > named.score && !rule_watches_host(search->rule))
                named = sides->top_neighbour;
        blame->members.count = 0;
        if (named.slot == SLOT_NONE ||
            (search->type->is_rate && sides->neighbours + sides->scores.sufferer < NEGLIGIBLE)) {
                blame->reason = named.slot == SLOT_NONE && named.score > 0 ? blame->shortage.unowned_reason
                                                                           : REASON_NO_CULPRIT;
                return;
        }
        blame->reason = reason_to_spare(search, named.slot);
        blame->use_share = search->type->is_rate ? score_of(search, named.slot) : 0;
        blame->wants_log_sender = log_place_of(view->cgroups[named.slot].path);
        Slot sender = view->frame->log_sender;
        if (blame->wants_log_sender && sender != SLOT_ROOT && sender < view->frame->n_slots &&
            cgroup_is_live(&view->cgroups[sender])) {
                named.slot = sender;
                blame->reason = REASON_LOG_FLOOD;
        }
        blame->members = (Members){ 1, { named.slot } };
}

void blame_find(const View *view, BlameSpace *space, const Finding *finding, unsigned incident, Blame *ret) {
        Search search = {
                .view = view,
                .type = resource_type(finding->contention.resource),
                .symptom = &finding->symptom,
                .rule = &view->config->rules[finding->symptom.rule],
                .incident = incident,
                .space = space,
                .blame = ret,
        };
        uint64_t tier = 0;
        Sides sides;

        *ret = (Blame){ .shortage = { .finding = finding } };
        if (finding->symptom.sufferer != SLOT_NONE)
                stall_grade(view, &ret->shortage);
        score_workloads(&search);
        do {
                take_sides(&search, tier, &sides);
                if (blame_targets(&search, &sides))
                        return;
        } while ((tier = sides.next_tier) != NO_TIER);
        name_other(&search, &sides);
}
