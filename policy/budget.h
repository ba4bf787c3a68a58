/* SPDX-License-Identifier: MIT */
#pragma once

/* How much the culprits of one incident may use together. Rates have one controller: it starts from the
 * capacity, cuts by a factor while the sufferer stalls, adds while it is calm, and remembers where that went
 * wrong. Of memory, the deficit is taken and no more. */

#include "policy/average.h"

typedef struct Budget {
        bool is_set;
        bool has_relapsed;  /* the limit is as loose as is known to be harmless */
        bool is_standstill; /* in place of an ending */
        bool told_eased;
        bool is_draining;      /* a queue from before is being worked off */
        bool follows_capacity; /* which the backlog from before is still showing */
        Load capacity;
        Load unheld;
        Load limit;
        Load last_calm;          /* the limit before the latest easing; 0 if it was last cut */
        Load before_cut;         /* 0 unless the latest change was a cut */
        uint64_t bound_usec;     /* when the culprits last used it up */
        uint64_t unblocked_usec; /* when the sufferer was last seen not to wait for the culprits' backlog */
        Average since_change;
} Budget;

Limit limit_of(Load load);

/* The basis has the vitals of now, with the use of all who are to be held. */
Budget budget_first(const ResourceType *type, BudgetBasis *basis, double deficit);
Budget budget_tighter(const View *view, const ResourceType *type, const Budget *budget,
                      const BudgetBasis *basis, double deficit);
/* How much of the limit no longer fits, since others ask for more than they did. 0 unless that is sure. */
double budget_overbooked_share(const View *view, const ResourceType *type, const BudgetBasis *basis);
/* The same budget, for more culprits. */
Budget budget_extended(const ResourceType *type, const Budget *budget, Load newcomers, double deficit);

/* Starts anew from the capacity as it is now known. */
void budget_follow_capacity(const ResourceType *type, Budget *budget, BudgetBasis *basis);
/* The first budget is wary, since it must end the stall. Returns whether it was raised. */
bool budget_take_sure_room(const View *view, const ResourceType *type, Budget *budget, BudgetBasis basis);
void budget_undo_cut(Budget *budget);
void budget_double(Budget *budget);

typedef enum Easing {
        EASING_EASED,
        EASING_NO_ROOM, /* looser would hurt the sufferer again, for all we know */
        EASING_DONE,    /* the throttle can go altogether */
} Easing;

/* One notch looser. With `may_probe`, a small one even where there seems to be no room. */
Easing budget_ease(const View *view, const ResourceType *type, Budget *budget, const BudgetBasis *basis,
                   bool is_used_up, bool may_probe);
