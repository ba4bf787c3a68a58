/* SPDX-License-Identifier: MIT */
#include "tests/sim/kernel/tick.h"

void tick_apply_limits(Tick *tick) {
        const Machine *machine = tick->machine;

        for (unsigned i = machine->n_live; i-- > 0;) {
                Slot slot = machine->order[i];
                Budget *budget = &tick->budgets[slot];

                budget->allowed_share =
                        budget->limit > 0 && budget->use > budget->limit ? budget->limit / budget->use : 1;
                if (slot != SLOT_ROOT)
                        tick->budgets[machine->cgroups[slot].parent].use +=
                                budget->use * budget->allowed_share;
        }
        for (unsigned i = 1; i < machine->n_live; i++) {
                Slot slot = machine->order[i];

                tick->budgets[slot].allowed_share *=
                        tick->budgets[machine->cgroups[slot].parent].allowed_share;
        }
}
