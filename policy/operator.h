/* SPDX-License-Identifier: MIT */
#pragma once

/* What an operator has asked for: a pause of all action, or an exemption for one workload. */

#include "policy/context.h"

typedef struct Operator {
        uint64_t paused_until_usec; /* 0: not paused */
        Exemptions exemptions;
} Operator;

/* Carries out the frame's instruction, and ends a pause whose time is up. */
void operator_obey(const Context *context, Operator *state);
