/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

typedef enum Property {
        PROPERTY_NEVER_TOUCHED,
        PROPERTY_RIGHT_CULPRIT,
        PROPERTY_GENTLEST_STEP,
        PROPERTY_ENDING_NEEDED,
        PROPERTY_ONE_STEP_AT_A_TIME,
        PROPERTY_NO_FLAPPING,
        PROPERTY_HOLDS_END,
        PROPERTY_CALM_LEFT_ALONE,
        PROPERTY_HEALTHY_LEFT_ALONE,
        PROPERTY_RELIEVED,
        PROPERTY_HARM_UNDONE,
        PROPERTY_NEVER_WORSE,
        PROPERTY_SAME_AT_SCALE,
        PROPERTY_ONE_INCIDENT,
        PROPERTY_COUNT,
} Property;

typedef struct Judgement {
        unsigned tested; /* bits index Property: the scenario gave it a chance to fail */
        unsigned broken;
        char how[PROPERTY_COUNT][100];
        uint64_t uptime_usec[PROPERTY_COUNT];
} Judgement;
