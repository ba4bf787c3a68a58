/* SPDX-License-Identifier: MIT */
#pragma once

/* All that a loaded Config points to, and the settings that the daemon's model has no place for. */

#include "common/model/config.h"
#include "config/arena.h"
#include "config/words.h"

typedef struct Store {
        Config config; /* first, so that a Config leads back to its Store */
        Arena strings;

        Group groups[GROUPS_MAX];
        Action actions[ACTIONS_MAX];
        Rule rules[RULES_MAX];
        Mode own_rule_modes[RULES_MAX]; /* before the daemon's mode caps them */
        Pattern patterns[PATTERNS_MAX];

        bool has_gateway;
        bool has_kubernetes;
} Store;

/* Each in the order of its array, so that words_find() gives an index into it. */
Words store_group_names(const Store *store);
Words store_action_names(const Store *store);
Words store_rule_names(const Store *store);
