/* SPDX-License-Identifier: MIT */

#include "policy/vitals.h"

#include "policy/stall.h"

Slot incident_sufferer(const Context *context, const Incident *incident) {
        const View *view = &context->view;
        const Sufferer *sufferer = &incident->sufferer;

        return is_same_cgroup(view, sufferer->slot, sufferer->cgroup_id) &&
                               view->cgroups[sufferer->slot].populated
                       ? sufferer->slot
                       : SLOT_NONE;
}

BudgetBasis basis_with(const Context *context, const Incident *incident, const Slot held[], unsigned n_held) {
        const View *view = &context->view;
        const ResourceType *type = type_of(incident);
        BudgetBasis basis = {
                .contention = &incident->contention,
                .sufferer = incident_sufferer(context, incident),
                .threshold_share = incident->sufferer.threshold_share,
                .vitals.total = type->total(view, &incident->contention),
                .while_short = incident->while_short.vitals.total,
                .capacity = incident->budget.capacity,
                .unheld = incident->budget.unheld,
                .limit = incident->budget.limit,
        };
        Vitals *vitals = &basis.vitals;

        if (basis.sufferer != SLOT_NONE) {
                vitals->stall_share = stall_share_of(view, basis.sufferer, incident->sufferer.resource,
                                                     incident->sufferer.kind);
                vitals->cpu_share = rate_share(view->rates, basis.sufferer, COUNTER_CPU_USEC);
        }
        for (unsigned i = 0; i < n_held; i++) {
                vitals->held = load_sum(vitals->held, type->use(view, &incident->contention, held[i]));
                basis.backlog_bytes += type->backlog_bytes ? type->backlog_bytes(view, held[i]) : 0;
        }
        FOREACH_SLOT_IN(slot, view, possible_users(view, type))
                if (view->cgroups[slot].parent == SLOT_ROOT)
                        vitals->others =
                                load_sum(vitals->others, type->use(view, &incident->contention, slot));
        vitals->others = load_larger(load_sum(vitals->others, load_scaled(vitals->held, -1)), (Load){ 0 });
        return basis;
}

BudgetBasis basis_of(const Context *context, const Incident *incident) {
        const ResourceType *type = type_of(incident);
        Slot held[HOLDS_MAX];
        unsigned n_held = 0;
        bool all_yield = true;

        FOREACH_HOLD_OF(hold, context, incident) {
                if (!is_throttle(context, hold) || hold->slot == SLOT_NONE)
                        continue;
                held[n_held++] = hold->slot;
                all_yield &=
                        hold_yields_to(hold, context->view.cgroups, incident_sufferer(context, incident));
        }
        BudgetBasis basis = basis_with(context, incident, held, n_held);

        basis.culprits_yield = all_yield;
        for (unsigned i = 0; all_yield && type->is_kept_waiting && i < n_held && !basis.culprits_wait; i++)
                basis.culprits_wait = type->is_kept_waiting(&context->view, held[i]);
        return basis;
}
