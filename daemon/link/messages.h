/* SPDX-License-Identifier: MIT */
#pragma once

/* What reliefd tells the gateway. The loop fills in a message; a thread spells it out and sends it. */

#include "actions/guard.h"
#include "common/base/worker.h"
#include "daemon/link/metrics_snapshot.h"

typedef enum MessageKind {
        MESSAGE_SETTINGS,
        MESSAGE_HOLDS,
        MESSAGE_ORDER,
        MESSAGE_EVENT,
        MESSAGE_SNAPSHOT,
} MessageKind;

/* The shed and taint actions that are in force. */
typedef struct Delegation {
        char action[CONFIG_NAME_MAX];
        unsigned weight_percent;
} Delegation;

typedef struct Delegations {
        unsigned count;
        Delegation list[ACTIONS_MAX];
} Delegations;

typedef struct Message {
        Job job;
        void *owner;
        int fd;
        MessageKind kind;
        int refusal; /* the guard's, of an eviction */
        union {
                json_t *settings;
                Delegations holds;
                const MetricsSnapshot *snapshot;
                struct {
                        Event event;
                        uint32_t token;
                        Guard *guard;
                        CgroupRef target;
                };
        };
} Message;

/* A Job's run. A gateway that does not take the whole message in time is hung up on. */
void message_send(Job *job);

json_t *settings_json(const Config *config);
void delegations_of(const Decisions *decisions, Delegations *ret);
