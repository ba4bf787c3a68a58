/* SPDX-License-Identifier: MIT */
#pragma once

/* Measures an incident's sufferer and contention, for its checks and its budget. */

#include "policy/context.h"

/* SLOT_NONE if there is none, or it has gone. */
Slot incident_sufferer(const Context *context, const Incident *incident);

/* As of now, with these cgroups as the ones that are held. */
BudgetBasis basis_with(const Context *context, const Incident *incident, const Slot held[], unsigned n_held);

/* The same, with those that its throttle holds. */
BudgetBasis basis_of(const Context *context, const Incident *incident);
