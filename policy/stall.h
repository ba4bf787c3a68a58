/* SPDX-License-Identifier: MIT */
#pragma once

#include "policy/view.h"

/* The share of the time for which it stalls, less what our own sampling takes from it. */
double stall_share_of(const View *view, Slot slot, Resource resource, StallKind kind);
