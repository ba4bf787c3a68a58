/* SPDX-License-Identifier: MIT */
#include "tools/gateway/shed.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "tools/gateway/tcp.h"

#define FULL_PERCENT 100

/* Several balancers may read one agent, each every 2 s by default. */
#define HEARING_USEC SEC(5)

typedef struct Agent {
        char *address; /* NULL: a free entry */
        sd_event_source *source;
        uint64_t lowered_usec; /* when it last said less than 100% */
        Answer state;
        unsigned weight_percent;
        Grievance grievance;
        bool is_wanted;
} Agent;

/* Room for those of the last configuration too, until they have been heard. */
static Agent agents[2 * ACTIONS_MAX];

#define FOREACH_AGENT(agent)                                                                                 \
        for (Agent * (agent) = agents; (agent) < agents + ELEMENTSOF(agents); (agent)++)                     \
                if ((agent)->address)

/* It reads nothing and keeps no connection, so a client has nothing to exhaust. */
static int on_check(sd_event_source *source, int listener_fd, uint32_t events, void *userdata) {
        _cleanup_close_ int fd = accept4(listener_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        const Agent *agent = userdata;

        (void)source, (void)events;
        if (fd >= 0)
                dprintf(fd, "%u%%\n", agent->weight_percent);
        return 0;
}

static Agent *agent_for(const char *address) {
        FOREACH_AGENT(agent)
                if (strcmp(agent->address, address) == 0)
                        return agent;
        for (Agent *agent = agents; agent < agents + ELEMENTSOF(agents); agent++) {
                if (!agent->address) {
                        *agent = (Agent){ .address = strdup(address), .state = ANSWER_DONE };
                        return agent->address ? agent : NULL;
                }
        }
        return NULL;
}

static void open_listener(Agent *agent, sd_event *event) {
        _cleanup_close_ int fd = tcp_listen(agent->address, &agent->state);

        if (fd >= 0 && sd_event_add_io(event, &agent->source, fd, EPOLLIN, on_check, agent) >= 0) {
                take_fd(&fd);
                sd_event_source_set_io_fd_own(agent->source, true);
        }
        grievance_note(&agent->grievance, "listen for agent checks", &agent->state);
}

static bool is_unheard(const Agent *agent) {
        return agent->source && agent->lowered_usec != 0 &&
               clock_now_usec() - agent->lowered_usec < HEARING_USEC;
}

void shed_reconcile(sd_event *event, json_t *actions, const json_t *holds) {
        const char *name;
        json_t *action;

        FOREACH_AGENT(agent) {
                agent->lowered_usec =
                        agent->weight_percent < FULL_PERCENT ? clock_now_usec() : agent->lowered_usec;
                agent->weight_percent = FULL_PERCENT;
                agent->is_wanted = false;
        }
        json_object_foreach(actions, name, action) {
                Agent *agent = string_at(action, "listen")[0] ? agent_for(string_at(action, "listen")) : NULL;

                if (!agent)
                        continue;
                agent->is_wanted = true;
                agent->weight_percent = json_object_get(holds, name) ? integer_at(holds, name) : FULL_PERCENT;
                if (!agent->source)
                        open_listener(agent, event);
        }
        FOREACH_AGENT(agent) {
                if (agent->is_wanted || is_unheard(agent))
                        continue;
                sd_event_source_disable_unref(agent->source);
                free(agent->address);
                *agent = (Agent){ 0 };
        }
}

Answer shed_confirm(const json_t *action) {
        FOREACH_AGENT(agent)
                if (strcmp(agent->address, string_at(action, "listen")) == 0)
                        return agent->state;
        return answer_of("failed", "too many agents are listening");
}

bool shed_is_unheard(void) {
        FOREACH_AGENT(agent)
                if (is_unheard(agent))
                        return true;
        return false;
}
