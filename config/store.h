/* SPDX-License-Identifier: MIT */
#pragma once

/* All that a loaded Config points to, and the settings that the daemon's model has no place for. */

#include "common/model/config.h"
#include "config/arena.h"
#include "config/words.h"

/* The keys of action types that this version checks and prints but does not carry out. */
typedef struct ActionExtras {
        const char *socket;
        const char *listen;
        unsigned min_weight;
        const char *taint_key;
        unsigned taint_effect;
        unsigned on_refusal;
        const char *url;
} ActionExtras;

typedef struct Store {
        Config config; /* first, so that a Config leads back to its Store */
        Arena strings;

        Group groups[GROUPS_MAX];
        Action actions[ACTIONS_MAX];
        ActionExtras action_extras[ACTIONS_MAX];
        Rule rules[RULES_MAX];
        Mode own_rule_modes[RULES_MAX]; /* before the daemon's mode caps them */
        Pattern patterns[PATTERNS_MAX];

        bool has_gateway;
        const char *metrics_address;
        bool has_kubernetes;
        const char *kubernetes_api;
        const char *kubernetes_node;
        const char *kubernetes_token_file;
        const char *kubernetes_ca_file;
} Store;

/* Each in the order of its array, so that words_find() gives an index into it. */
Words store_group_names(const Store *store);
Words store_action_names(const Store *store);
Words store_rule_names(const Store *store);
