/* SPDX-License-Identifier: MIT */
#pragma once

/* What must hold in every scenario, judged against the model's truth. */

#include "tests/sim/scenario.h"

typedef enum Property {
        PROPERTY_NEVER_TOUCHED,
        PROPERTY_RIGHT_CULPRIT,
        PROPERTY_GENTLEST_STEP,
        PROPERTY_ONE_STEP_AT_A_TIME,
        PROPERTY_NO_FLAPPING,
        PROPERTY_HOLDS_END,
        PROPERTY_CALM_LEFT_ALONE,
        PROPERTY_RELIEVED,
        PROPERTY_COUNT,
} Property;

extern const char *const property_names[PROPERTY_COUNT];

typedef struct Judgement {
        unsigned tested; /* bits index Property: the scenario gave it a chance to fail */
        unsigned broken;
        const char *how[PROPERTY_COUNT];
        uint64_t uptime_usec[PROPERTY_COUNT];
} Judgement;

/* Plays the scenario until its trouble has stopped and policy is idle again. */
Judgement play_and_judge(Scenario *scenario);
