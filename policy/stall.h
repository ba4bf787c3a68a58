/* SPDX-License-Identifier: MIT */
#pragma once

#include "policy/resource.h"

/* The share of the time for which it stalls, less what our own sampling takes from it. */
double stall_share_of(const View *view, Slot slot, Resource resource, StallKind kind);

/* Its worst stall among the rule's conditions, in multiples of the least that is worth an ending. */
double stall_severity(const View *view, const Symptom *symptom);

/* It wakes the rule, but is under its end-above. */
bool stall_is_slight(const View *view, const Symptom *symptom);
