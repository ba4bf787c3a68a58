/* SPDX-License-Identifier: MIT */
#pragma once

/* Watches the sufferer after a step, and keeps the step or undoes it. */

#include "policy/context.h"

/*  `elapsed_usec` is since the last full frame, and 0 if this is not one. */
void verify(const Context *context, Incident *incident, uint64_t elapsed_usec);
