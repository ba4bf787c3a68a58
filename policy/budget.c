/* SPDX-License-Identifier: MIT */

#include "policy/budget.h"

/* Large requests get no limit on operations. With one, the kernel queues the parts of each request that it
 * splits behind all that wait for the limit on bytes, and then lets the whole backlog go at once. */
Limit limit_of(Load load) {
        return (Limit){ .amount = (uint64_t)load.amount,
                        .operations = has_small_requests(load) ? (uint64_t)load.operations + 1 : 0 };
}

static void set_limit(Budget *budget, Load limit) {
        budget->limit = limit;
        budget->since_change = (Average){ 0 };
}

static void raise_limit(Budget *budget, double added) {
        budget->follows_capacity = false;
        budget->last_calm = budget->limit;
        budget->before_cut = (Load){ 0 };
        set_limit(budget, load_scaled(budget->limit, 1 + added / budget->limit.amount));
}

static void start_from_capacity(const ResourceType *type, Budget *budget, BudgetBasis *basis) {
        /* Write-back has lulls, in which its use says nothing. */
        if (basis->backlog_bytes > 0)
                budget->unheld = load_larger(
                        budget->unheld, load_sum(budget->capacity, load_scaled(basis->vitals.others, -1)));
        basis->capacity = budget->capacity;
        basis->unheld = budget->unheld;
        basis->is_draining = budget->is_draining;
        budget->limit = type->first_budget(basis);
}

Budget budget_first(const ResourceType *type, BudgetBasis *basis, double deficit) {
        bool has_backlog = basis->backlog_bytes > seconds(HURRY_USEC) * smaller(basis->vitals.total.amount,
                                                                                basis->while_short.amount);
        Budget budget = {
                .is_set = true,
                .is_draining = has_backlog,
                .follows_capacity = has_backlog,
                .capacity = has_backlog ? basis->while_short : basis->vitals.total,
                .unheld = basis->vitals.held,
                .limit.amount = larger(basis->vitals.held.amount - deficit, 0),
        };

        if (type->is_rate)
                start_from_capacity(type, &budget, basis);
        return budget;
}

double budget_overbooked_share(const View *view, const ResourceType *type, const BudgetBasis *basis) {
        double share =
                type->sure_room ? share_of(larger(-type->sure_room(view, basis), 0), basis->limit.amount) : 0;

        return share > 1 - MOST ? smaller(share, MOST) : 0;
}

Budget budget_tighter(const View *view, const ResourceType *type, const Budget *budget,
                      const BudgetBasis *basis, double deficit) {
        Budget next = *budget;
        Load limit = budget->limit;
        double used =
                smaller(type->is_rate ? budget->since_change.vitals.held.amount : basis->vitals.held.amount,
                        limit.amount);
        /* One that is hardly reached would need many cuts before it bites. Write-back has lulls, but reaches
         * any. */
        double reached_share =
                basis->backlog_bytes > NEGLIGIBLE * limit.amount ? 1 : share_of(used, limit.amount);

        double overbooked_share = budget_overbooked_share(view, type, basis);

        next.has_relapsed = budget->last_calm.amount > 0 && overbooked_share == 0;
        next.is_draining = next.follows_capacity = false;
        next.before_cut = next.has_relapsed ? (Load){ 0 } : limit;
        next.last_calm = (Load){ 0 };
        if (next.has_relapsed)
                set_limit(&next, budget->last_calm);
        else if (type->is_rate)
                set_limit(&next, load_scaled(limit, smaller(CUT_FACTOR * larger(reached_share, CUT_FACTOR),
                                                            1 - overbooked_share)));
        else /* The deficit was more than it seemed, so take at least as much again. */
                set_limit(&next,
                          (Load){ .amount = larger(
                                          used - larger(deficit, budget->unheld.amount - limit.amount), 0) });
        return next;
}

Budget budget_extended(const ResourceType *type, const Budget *budget, Load newcomers, double deficit) {
        Budget next = *budget;

        next.unheld = load_larger(budget->unheld, load_sum(budget->limit, newcomers));
        next.before_cut = next.last_calm = (Load){ 0 };
        set_limit(&next, type->is_rate ? budget->limit
                                       : (Load){ .amount = budget->limit.amount +
                                                           larger(newcomers.amount - deficit, 0) });
        return next;
}

void budget_follow_capacity(const ResourceType *type, Budget *budget, BudgetBasis *basis) {
        budget->capacity = basis->while_short;
        basis->vitals.others = budget->since_change.vitals.others;
        budget->unheld = (Load){ 0 };
        basis->backlog_bytes = larger(basis->backlog_bytes, 1);
        start_from_capacity(type, budget, basis);
}

bool budget_take_sure_room(const View *view, const ResourceType *type, Budget *budget, BudgetBasis basis) {
        if (!budget->is_set || !type->sure_room || budget->before_cut.amount > 0 || budget->has_relapsed ||
            budget->is_draining || budget->since_change.usec == 0 ||
            basis.vitals.stall_share >= basis.threshold_share)
                return false;
        /* The first budget knew the capacity from one moment. */
        basis.capacity = load_larger(budget->capacity, basis.while_short);
        double added = type->sure_room(view, &basis);

        if (added <= NEGLIGIBLE * budget->limit.amount)
                return false;
        budget->capacity = basis.capacity;
        raise_limit(budget, added);
        return true;
}

void budget_undo_cut(Budget *budget) {
        set_limit(budget, budget->before_cut);
        budget->before_cut = (Load){ 0 };
}

void budget_double(Budget *budget) {
        budget->is_draining = budget->follows_capacity = false;
        set_limit(budget, load_scaled(budget->limit, 1 / CUT_FACTOR));
        budget->last_calm = budget->before_cut = (Load){ 0 };
}

Easing budget_ease(const View *view, const ResourceType *type, Budget *budget, const BudgetBasis *basis,
                   bool is_used_up, bool may_probe) {
        double amount = budget->limit.amount,
               added = ADD_SHARE * (type->is_rate ? budget->capacity : budget->unheld).amount;
        bool is_at_work = basis->sufferer != SLOT_NONE && type->is_at_work(view, basis);
        bool wants_more = basis->backlog_bytes > NEGLIGIBLE * amount || basis->culprits_wait;

        /* Raised to what they had before, and still calm: the throttle has nothing left to show, unless it
         * keeps a backlog from the disk's queue, or waiting tasks from the sufferer's CPUs. */
        if (!is_used_up || amount <= 0 || (amount >= budget->unheld.amount && !(is_at_work && wants_more)))
                return EASING_DONE;
        if (is_at_work) {
                double least = NEGLIGIBLE * smaller(amount, added / HALF),
                       room = budget->has_relapsed ? 0 : type->room(view, basis);

                added = smaller(added, may_probe ? larger(room, least) : room);
                if (type->ceiling)
                        added = smaller(added, type->ceiling(basis) - amount);
                if (added < least)
                        return EASING_NO_ROOM;
        }
        raise_limit(budget, added);
        return EASING_EASED;
}
