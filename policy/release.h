/* SPDX-License-Identifier: MIT */
#pragma once

/* The ways in which holds end. */

#include "policy/state.h"

/* Whatever the stall does: the target left or became untouchable, someone else took the knob, the hold
 * hurts the sufferer, or its time is up. */
void release_due_holds(const Turn *turn);

/* After calm, one notch at a time. */
void release_gradually(const Turn *turn);
