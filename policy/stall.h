/* SPDX-License-Identifier: MIT */
#pragma once

#include "policy/resource.h"

/* The share of the time for which it stalls, less what our own sampling takes from it. */
double stall_share_of(const View *view, Slot slot, Resource resource, StallKind kind);

/* Sets severity and is_slight, by the sufferer's worst stall among the rule's conditions. */
void stall_grade(const View *view, Shortage *shortage);
