/* SPDX-License-Identifier: MIT */
#pragma once

#include "policy/resource.h"

const ResourceType *resource_type(Resource resource);

bool contentions_are_same(const Contention *a, const Contention *b);

/* The same, but for sets of CPUs or nodes that only share some. */
bool contentions_overlap(const Contention *a, const Contention *b);

bool takes_part(const View *view, const Contention *contention, Slot slot);
