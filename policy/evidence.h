/* SPDX-License-Identifier: MIT */
#pragma once

#include "policy/blame.h"

void evidence_gather(const View *view, const Blame *blame, uint64_t woke_usec, Evidence *ret);
