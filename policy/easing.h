/* SPDX-License-Identifier: MIT */
#pragma once

#include "policy/context.h"

/* After calm, undoes the incident's holds one notch at a time, the harshest first. */
void ease(const Context *context, Incident *incident);
