/* SPDX-License-Identifier: MIT */
#pragma once

/* Every type of action: X(constant, its name in the configuration, the members of its ActionTypeInfo). */

/* clang-format off */
#define ACTION_TYPES(X) \
        X(THROTTLE, "throttle", .effects = EFFECT_CAPS | EFFECT_FREES_CACHE, \
          .verbs = { "throttle", "Throttled", "Lifted the throttle on" }, \
          .defaults = { .floor_share = 0.05, .floor_bytes = MIB(32) }) \
        X(RECLAIM, "reclaim", .effects = EFFECT_FREES_CACHE, \
          .verbs = { "reclaim memory from", "Reclaimed memory from", NULL }, \
          .defaults = { .amount.share = 0.25 }) \
        X(FREEZE, "freeze", .effects = EFFECT_STOPS, \
          .verbs = { "freeze", "Froze", "Thawed" }) \
        X(SIGNAL, "signal", .effects = EFFECT_EXTERNAL, \
          .verbs = { "signal", "Signalled", NULL }, \
          .defaults = { .scope = SCOPE_MAIN }) \
        X(TERMINATE, "terminate", .effects = EFFECT_STOPS | EFFECT_ENDS, \
          .verbs = { "terminate", "Sent SIGTERM to", NULL }, \
          .defaults = { .signal = SIGTERM, .wait_usec = SEC(5) }) \
        X(KILL, "kill", .effects = EFFECT_STOPS | EFFECT_ENDS, \
          .verbs = { "kill", "Killed", NULL }, \
          .defaults = { .signal = SIGKILL }) \
        X(EXEC, "exec", .effects = EFFECT_EXTERNAL, \
          .defaults = { .timeout_usec = SEC(10) }) \
        X(UNIT, "unit", .effects = EFFECT_EXTERNAL, \
          .defaults = { .timeout_usec = SEC(10) }) \
        X(ALERT, "alert", .effects = EFFECT_EXTERNAL, .is_for_user = true, \
          .verbs = { "warn the owner of", "Warned the owner of", NULL }, \
          .defaults = { .timeout_usec = SEC(30) }) \
        X(NOTIFY, "notify", .effects = EFFECT_EXTERNAL | EFFECT_FOR_HOST, \
          .verbs = { "ask services to drop their caches", "Asked services to drop their caches", NULL }, \
          .defaults = { .socket = "/run/reliefd/memory-pressure" }) \
        X(SHED, "shed", .effects = EFFECT_EXTERNAL | EFFECT_FOR_HOST | EFFECT_DELEGATED, \
          .has_undo = true, .sets_weight = true, \
          .verbs = { "lower the load balancer's weight", "Lowered the load balancer's weight", \
                     "Raised the load balancer's weight" }, \
          .defaults = { .min_weight_percent = 10 }) \
        X(TAINT, "taint", .effects = EFFECT_EXTERNAL | EFFECT_FOR_HOST | EFFECT_DELEGATED, \
          .has_undo = true, .needs_kubernetes = true, \
          .verbs = { "taint the node", "Tainted the node", "Lifted the node's taint" }, \
          .defaults = { .taint_key = "reliefd/pressure" }) \
        X(EVICT, "evict", .effects = EFFECT_EXTERNAL | EFFECT_DELEGATED, .needs_kubernetes = true, \
          .verbs = { "evict", "Evicted", NULL }, \
          .defaults = { .wait_usec = MINUTES(2) }) \
        X(WEBHOOK, "webhook", .effects = EFFECT_EXTERNAL | EFFECT_FOR_HOST | EFFECT_DELEGATED, \
          .verbs = { "call the webhook", "Called the webhook", NULL }, \
          .defaults = { .timeout_usec = SEC(10) })
/* clang-format on */

typedef enum ActionType {
#define X(constant, ...) ACTION_##constant,
        ACTION_TYPES(X)
#undef X
        ACTION_TYPE_COUNT,
} ActionType;
