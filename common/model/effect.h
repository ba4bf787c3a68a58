/* SPDX-License-Identifier: MIT */
#pragma once

/* What each type of action does to its target. Policy matches these against the facts. */

#include "common/model/action.h"

typedef enum Effect {
        EFFECT_CAPS = 1 << 0,        /* the short resource */
        EFFECT_STOPS = 1 << 1,       /* growth, and all use of disk and CPU */
        EFFECT_FREES_CACHE = 1 << 2, /* and whatever can be swapped out */
        EFFECT_ENDS = 1 << 3,        /* for good, which frees private memory too */
        EFFECT_EXTERNAL = 1 << 4,    /* only the operator knows */
        EFFECT_FOR_HOST = 1 << 5,    /* none on the target, so it needs none */
        EFFECT_DELEGATED = 1 << 6,   /* the gateway carries it out */
} Effect;

/* For sentences. Where one is NULL, the step is called by its name. */
typedef struct ActionVerbs {
        const char *plain;
        const char *past;
        const char *undone;
} ActionVerbs;

/* A row of action_types.h. */
typedef struct ActionTypeInfo {
        unsigned effects;
        bool has_undo;    /* without one being configured */
        bool sets_weight; /* to shed_weight_percent(), in as many steps as that takes */
        bool needs_kubernetes;
        bool is_for_user; /* who owns the target */
        ActionVerbs verbs;
        Action defaults;
} ActionTypeInfo;

extern const ActionTypeInfo action_types[ACTION_TYPE_COUNT];

static inline unsigned action_effects(const Action *action) {
        return action_types[action->type].effects;
}

/* It ends its target, or has it evicted. */
static inline bool action_removes(const Action *action) {
        return (action_effects(action) & EFFECT_ENDS) || action->type == ACTION_EVICT;
}

static inline bool action_is_for_host(const Action *action) {
        return action_effects(action) & EFFECT_FOR_HOST;
}

static inline bool action_is_delegated(const Action *action) {
        return action_effects(action) & EFFECT_DELEGATED;
}

/* A slow server or desktop gets no more time than a quick one, and holds up nothing that can be done here. */
static inline bool action_is_awaited(const Action *action) {
        return !action_is_delegated(action) && !action_types[action->type].is_for_user;
}

/* Whether it is carried out once and has something to be undone with. */
static inline bool action_has_undo(const Action *action) {
        return action->undo_signal != 0 || action->undo_command.size > 0 ||
               action_types[action->type].has_undo;
}
