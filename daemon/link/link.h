/* SPDX-License-Identifier: MIT */
#pragma once

/* reliefd's end of the link to the gateway. The gateway is not trusted: it can answer the orders that it was
 * given, mark pods and ask for a metrics snapshot, and nothing that it does holds up the loop. */

#include <systemd/sd-event.h>

#include "actions/context.h"
#include "common/model/targets.h"
#include "daemon/link/messages.h"
#include "sense/naming.h"

#define AWAITED_MAX (2 * RULES_MAX)
#define MESSAGES_MAX (AWAITED_MAX + 64)

typedef struct Awaited {
        uint32_t token; /* 0: a free entry */
        uint64_t due_usec;
} Awaited;

typedef struct Link {
        ActionContext *context;
        Naming *naming;
        const Config *config;
        /* Calls metrics snapshot_take(), after a sample if one is due. */
        void (*take_snapshot)(void *userdata, MetricsSnapshot *snapshot);
        void *userdata;

        Worker worker;
        sd_event_source *listener;
        sd_event_source *connection; /* NULL: no gateway */
        int retired_fd;              /* of an earlier connection, until its messages are back; or 0 */
        unsigned n_messages;
        bool is_snapshot_under_way;
        size_t length;
        char input[4 * LINK_REPORT_MAX];
        MetricsCounters counters;
        Awaited awaited[AWAITED_MAX];
        Delegations holds;
        Message messages[MESSAGES_MAX];
        MetricsSnapshot snapshot;
        TargetStore targets;
} Link;

int link_listen(Link *link, sd_event *event);
void link_set_config(Link *link, const Config *config);

/* Passes on the delegated orders and holds, and the events. Does not allocate. */
void link_apply(Link *link, const Frame *frame, const Decisions *decisions);

/* When link_apply() must next give up on an order. */
uint64_t link_deadline_usec(const Link *link);
