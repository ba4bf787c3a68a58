/* SPDX-License-Identifier: MIT */
#include "common/model/config.h"

#include <string.h>

#include "common/model/effect.h"

const char *const resource_names[RESOURCE_COUNT] = { "memory", "io", "cpu" };
const char *const stall_kind_names[STALL_KIND_COUNT] = { "some", "full" };
const char *const mode_names[MODE_COUNT] = { "off", "observe", "enforce" };
const char *const confirm_names[CONFIRM_COUNT] = { "psi", "ebpf" };

bool rule_watches_host(const Rule *rule) {
        for (unsigned i = 0; i < rule->n_watch; i++)
                if (rule->watch[i].kind == SELECTOR_HOST)
                        return true;
        return false;
}

unsigned rule_count_host_steps(const Config *config, const Rule *rule) {
        unsigned count = 0;

        for (unsigned i = 0; i < rule->n_steps; i++)
                count += action_is_for_host(&config->actions[rule->steps[i]]);
        return count;
}

uint32_t config_trimmed_groups(const Config *config) {
        uint32_t groups = 0;

        for (unsigned g = 0; g < config->n_groups; g++)
                groups |= config->groups[g].trim ? BIT(g) : 0;
        return groups;
}

unsigned config_built_in_action(const Config *config, ActionType type) {
        unsigned action = 0;

        while (strcmp(config->actions[action].name, action_type_names[type]) != 0)
                action++;
        return action;
}

bool config_needs_gateway(const Config *config) {
        for (unsigned i = 0; i < config->n_actions; i++)
                if (action_is_delegated(&config->actions[i]))
                        return true;
        return config->metrics_address || config->kubernetes.is_used;
}
