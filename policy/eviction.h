/* SPDX-License-Identifier: MIT */
#pragma once

#include "policy/view.h"

/* An eviction ends the whole pod, so it must be allowed for each of its containers. */
Reason why_not_evict(const View *view, unsigned rule, unsigned action, Slot target);
