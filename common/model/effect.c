/* SPDX-License-Identifier: MIT */
#include "common/model/effect.h"

#include <signal.h>

const ActionTypeInfo action_types[ACTION_TYPE_COUNT] = {
#define X(constant, name, ...) { __VA_ARGS__ },
        ACTION_TYPES(X)
#undef X
};
