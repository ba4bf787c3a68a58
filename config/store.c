/* SPDX-License-Identifier: MIT */
#include "config/store.h"

_Static_assert(ACTIONS_MAX + ACTION_TYPE_COUNT <= WORDS_MAX, "the words of allow = must fit");

static Words names_in_array(const char *first_name, size_t stride, unsigned count) {
        Words names = { 0 };

        for (unsigned i = 0; i < count; i++)
                words_add(&names, first_name + i * stride);
        return names;
}

Words store_group_names(const Store *store) {
        return names_in_array((const char *)store->groups + offsetof(Group, name), sizeof(Group),
                              store->config.n_groups);
}

Words store_action_names(const Store *store) {
        return names_in_array((const char *)store->actions + offsetof(Action, name), sizeof(Action),
                              store->config.n_actions);
}

Words store_rule_names(const Store *store) {
        return names_in_array((const char *)store->rules + offsetof(Rule, name), sizeof(Rule),
                              store->config.n_rules);
}
