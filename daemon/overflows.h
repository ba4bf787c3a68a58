/* SPDX-License-Identifier: MIT */
#pragma once

/* Policy and the writer thread cannot report a limitation, so the loop tells of their full tables. */

#include "actions/growers.h"
#include "common/model/decisions.h"

void overflows_tell(const Decisions *decisions, const Growers *growers);
