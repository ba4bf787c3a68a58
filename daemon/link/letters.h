/* SPDX-License-Identifier: MIT */
#pragma once

/* What reliefd tells the gateway. The loop fills in a letter; a thread spells it out and sends it. */

#include "actions/guard.h"
#include "common/base/worker.h"
#include "daemon/link/census.h"

typedef enum LetterKind {
        LETTER_SETTINGS,
        LETTER_HOLDS,
        LETTER_ORDER,
        LETTER_EVENT,
        LETTER_CENSUS,
} LetterKind;

/* The shed and taint actions that are in force. */
typedef struct Delegation {
        char action[CONFIG_NAME_MAX];
        unsigned weight_percent;
} Delegation;

typedef struct Delegations {
        unsigned count;
        Delegation list[ACTIONS_MAX];
} Delegations;

typedef struct Letter {
        Job job;
        void *owner;
        int fd;
        LetterKind kind;
        int refusal; /* the guard's, of an eviction */
        union {
                json_t *settings;
                Delegations holds;
                const Census *census;
                struct {
                        Event event;
                        uint32_t token;
                        Guard *guard;
                        CgroupRef target;
                };
        };
} Letter;

/* A Job's run. A gateway that does not take the whole letter in time is hung up on. */
void letter_send(Job *job);

json_t *settings_json(const Config *config);
void delegations_of(const Decisions *decisions, Delegations *ret);
