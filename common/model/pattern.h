/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/model/config.h"

/* Whether the pattern matches this very cgroup (not an ancestor). Paths start with a slash; the root
 * matches nothing. Never allocates, and takes at most pattern length times path length steps. */
bool pattern_matches(const Pattern *pattern, const char *path);

/* Whether it has no wildcard. */
bool pattern_is_literal(const Pattern *pattern);
