/* SPDX-License-Identifier: MIT */
#pragma once

/* The evaluation context: one frame's view, and the tables that acting on it changes. */

#include "policy/blame.h"
#include "policy/incident.h"
#include "policy/notices.h"
#include "policy/resources/table.h"
#include "policy/rule_state.h"

/* Room to work in. Nothing in it outlasts a frame. */
typedef struct Workspace {
        HoldIndex held;
        DiskMemo disk_memo;
        BlameSpace blame;
        uint16_t counts[CGROUPS_MAX];
} Workspace;

typedef struct Context {
        View view;
        bool is_paused;
        Holds *holds;
        Incidents *incidents;
        RuleState *rules;
        Notices *notices;
        Workspace *space;
        Decisions *out;
} Context;

static inline unsigned index_of(const Context *context, const Incident *incident) {
        return incident - context->incidents->table;
}

static inline const ResourceType *type_of(const Incident *incident) {
        return resource_type(incident->contention.resource);
}

static inline const Rule *rule_at(const Context *context, unsigned rule) {
        return &context->view.config->rules[rule];
}

static inline const Action *action_at(const Context *context, unsigned action) {
        return &context->view.config->actions[action];
}

#define FOREACH_HOLD_OF(hold, context, of)                                                                   \
        FOREACH_HOLD(hold, (context)->holds)                                                                 \
                if ((hold)->incident == index_of(context, of))

static inline bool is_in_force(const Context *context, const Hold *hold) {
        return hold_is_in_force(hold, context->view.config);
}

static inline bool is_throttle(const Context *context, const Hold *hold) {
        return hold->count > 0 && (hold_effects(hold, context->view.config) & EFFECT_CAPS);
}

static inline bool is_standstill(const Context *context, const Hold *hold) {
        return is_throttle(context, hold) && context->incidents->table[hold->incident].budget.is_standstill;
}

/* A limit of either kind waits for its workload to start again. */
static inline bool is_limit(const Context *context, const Hold *hold) {
        return is_throttle(context, hold) || hold_is_hard_limit(hold);
}

static inline bool holds_anything(const Context *context, const Incident *incident) {
        FOREACH_HOLD_OF(hold, context, incident)
                if (is_in_force(context, hold))
                        return true;
        return false;
}

static inline bool is_short_for(const Context *context, const Incident *incident, unsigned rule) {
        return incident->parts[rule].short_since_usec != 0 &&
               context->view.now_usec - incident->parts[rule].last_short_usec <=
                       rule_pause_usec(rule_at(context, rule));
}

/* Call it after holds have been taken or released. */
static inline void reindex(const Context *context) {
        hold_index_build(&context->space->held, context->holds, context->view.config, context->view.frame);
}

static inline bool must_hurry(const Context *context, const Incident *incident) {
        return !type_of(incident)->is_rate &&
               memory_is_running_out(context->view.growth, context->view.host, incident->contention.subtree);
}
