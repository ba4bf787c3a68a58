/* SPDX-License-Identifier: MIT */
#pragma once

/* What each type of action does to its target. Policy matches these against the facts. */

#include "common/model/config.h"

typedef enum Effect {
        EFFECT_CAPS = 1 << 0,        /* the short resource */
        EFFECT_STOPS = 1 << 1,       /* growth, and all use of disk and CPU */
        EFFECT_FREES_CACHE = 1 << 2, /* and whatever can be swapped out */
        EFFECT_ENDS = 1 << 3,        /* for good, which frees private memory too */
        EFFECT_EXTERNAL = 1 << 4,    /* only the operator knows */
        EFFECT_FOR_HOST = 1 << 5,    /* none on the target, so it needs none */
        EFFECT_DELEGATED = 1 << 6,   /* the gateway carries it out */
} Effect;

static inline unsigned action_effects(const Action *action) {
        switch (action->type) {
        case ACTION_THROTTLE:
                return EFFECT_CAPS | EFFECT_FREES_CACHE;
        case ACTION_RECLAIM:
                return EFFECT_FREES_CACHE;
        case ACTION_FREEZE:
                return EFFECT_STOPS;
        case ACTION_TERMINATE:
        case ACTION_KILL:
                return EFFECT_STOPS | EFFECT_ENDS;
        case ACTION_NOTIFY:
                return EFFECT_EXTERNAL | EFFECT_FOR_HOST;
        case ACTION_SHED:
        case ACTION_TAINT:
        case ACTION_WEBHOOK:
                return EFFECT_EXTERNAL | EFFECT_FOR_HOST | EFFECT_DELEGATED;
        case ACTION_EVICT:
                return EFFECT_EXTERNAL | EFFECT_DELEGATED;
        default:
                return EFFECT_EXTERNAL;
        }
}

static inline bool action_is_for_host(const Action *action) {
        return action_effects(action) & EFFECT_FOR_HOST;
}

static inline bool action_is_delegated(const Action *action) {
        return action_effects(action) & EFFECT_DELEGATED;
}

/* Whether it is carried out once and has something to be undone with. */
static inline bool action_has_undo(const Action *action) {
        return action->undo_signal != 0 || action->undo_command.size > 0 || action->type == ACTION_SHED ||
               action->type == ACTION_TAINT;
}
