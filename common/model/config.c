/* SPDX-License-Identifier: MIT */
#include "common/model/config.h"

#include "common/model/effect.h"

#define SHED_SLIVER_PERCENT 20

const char *const resource_names[RESOURCE_COUNT] = { "memory", "io", "cpu" };
const char *const stall_kind_names[STALL_KIND_COUNT] = { "some", "full" };
const char *const mode_names[MODE_COUNT] = { "off", "observe", "enforce" };
const char *const scope_names[SCOPE_COUNT] = { "auto", "main", "largest", "cgroup" };
const char *const unit_verb_names[UNIT_VERB_COUNT] = { "stop", "start", "restart" };
const char *const taint_effect_names[TAINT_EFFECT_COUNT] = { "PreferNoSchedule", "NoSchedule", "NoExecute" };
const char *const confirm_names[CONFIRM_COUNT] = { "psi", "ebpf" };

const char *const action_type_names[ACTION_TYPE_COUNT] = {
        [ACTION_THROTTLE] = "throttle", [ACTION_RECLAIM] = "reclaim",     [ACTION_FREEZE] = "freeze",
        [ACTION_SIGNAL] = "signal",     [ACTION_TERMINATE] = "terminate", [ACTION_KILL] = "kill",
        [ACTION_EXEC] = "exec",         [ACTION_UNIT] = "unit",           [ACTION_NOTIFY] = "notify",
        [ACTION_SHED] = "shed",         [ACTION_TAINT] = "taint",         [ACTION_EVICT] = "evict",
        [ACTION_WEBHOOK] = "webhook",
};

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

bool config_needs_gateway(const Config *config) {
        for (unsigned i = 0; i < config->n_actions; i++)
                if (action_is_delegated(&config->actions[i]))
                        return true;
        return config->metrics_address || config->kubernetes.is_used;
}

unsigned shed_weight_percent(const Action *action, unsigned n_steps) {
        unsigned percent = 100U >> min_u64(n_steps, 7);

        return max_u64(percent < SHED_SLIVER_PERCENT ? 0 : percent, action->min_weight_percent);
}
