/* SPDX-License-Identifier: MIT */
#include "common/model/action.h"

#define SHED_SLIVER_PERCENT 20

const char *const scope_names[SCOPE_COUNT] = { "auto", "main", "largest", "cgroup" };
const char *const unit_verb_names[UNIT_VERB_COUNT] = { "stop", "start", "restart" };
const char *const taint_effect_names[TAINT_EFFECT_COUNT] = { "PreferNoSchedule", "NoSchedule", "NoExecute" };

const char *const action_type_names[ACTION_TYPE_COUNT] = {
#define X(constant, name, ...) name,
        ACTION_TYPES(X)
#undef X
};

unsigned shed_weight_percent(const Action *action, unsigned n_steps) {
        unsigned percent = 100U >> min_u64(n_steps, 7);

        return max_u64(percent < SHED_SLIVER_PERCENT ? 0 : percent, action->min_weight_percent);
}
