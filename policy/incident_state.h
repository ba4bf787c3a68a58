/* SPDX-License-Identifier: MIT */
#pragma once

typedef enum IncidentState {
        INCIDENT_IDLE,
        INCIDENT_SUSPECTED, /* woken; gathering evidence */
        INCIDENT_WATCHING,  /* nothing is held, and there is nothing to do */
        INCIDENT_ACTING,    /* a step has been taken and has not had its effect yet */
        INCIDENT_VERIFYING, /* it has; gathering evidence of what it did */
        INCIDENT_HOLDING,
        INCIDENT_EASING,
        INCIDENT_STATE_COUNT,
} IncidentState;
