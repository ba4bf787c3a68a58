/* SPDX-License-Identifier: MIT */
#pragma once

/* Weights by which batch work yields the CPUs or the disks. */

#include "policy/prevention/standing.h"
#include "policy/prevention/subtrees.h"

void weights_list(Listing *listing, const Subtrees *subtrees, Resource resource);
