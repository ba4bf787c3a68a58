/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/model/identity.h"

/* Whether the pattern matches this very cgroup (not an ancestor). Paths start with a slash; the root
 * matches nothing. Never allocates, and takes at most pattern length times path length steps. */
bool pattern_matches(const Pattern *pattern, const char *path);

/* Fills in Identity.selections. The description is a container's image and then its labels, as KEY=VALUE,
 * each ended by a NUL, and last an empty string; or NULL. False if more patterns match than there is room
 * for. */
bool patterns_select(const Config *config, const char *description, Identity *identity);

/* For a pattern with a prefix, the length of the path of the cgroup that it names; otherwise 0. */
size_t pattern_named_length(const Pattern *pattern, const Identity *identity);

/* Whether it is a path that starts at the top of the tree, and so says where it applies. */
bool pattern_is_anchored(const Pattern *pattern);

/* Whether it has no wildcard. */
bool pattern_is_literal(const Pattern *pattern);
