/* SPDX-License-Identifier: MIT */
#pragma once

/* What the configuration says about a cgroup. Masks of rules and groups index the Config's arrays. */

#include "common/model/identity.h"

typedef struct Membership {
        uint32_t groups;     /* it or an ancestor is a member */
        uint32_t watched_by; /* this very cgroup matches the rule's "watch" */
        uint32_t offered_to; /* the rule may act on it: below a target, and not outranked */
        uint32_t matched_by; /* this very cgroup matches the rule's "targets" */
        uint32_t by_host;    /* offered only because "targets" says host */
        uint64_t allowed_actions;
        uint8_t rank[RULES_MAX]; /* which entry of the rule's "targets" offers it */
} Membership;

/* The identity is NULL outside pods and containers. Below a container, and past `tenant_length` bytes of the
 * path unless that is 0, the names are not root's choice. Never allocates. */
Membership membership_of(const Config *config, const char *path, const Identity *identity,
                         size_t tenant_length);

/* Whether the pattern, where it stands in the configuration, matches this very cgroup. */
bool pattern_applies(const Config *config, const Pattern *pattern, const char *path, const Identity *identity,
                     size_t tenant_length);

/* Whether `path` is `ancestor` or lies below it. */
bool path_is_within(const char *path, const char *ancestor);
