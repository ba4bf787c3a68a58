/* SPDX-License-Identifier: MIT */
#pragma once

/* Takes a rule's findings to their incidents, and an incident from its announcement to the all-clear. */

#include "policy/assess.h"
#include "policy/context.h"
#include "policy/dismissals.h"

/* `assessment` is room to work in. */
void respond_for_rule(const Context *context, Dismissals *dismissals, Assessment *assessment, unsigned rule);

/* After all rules: eases or closes it, if calm has lasted. */
void incident_settle(const Context *context, Incident *incident);
