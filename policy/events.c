/* SPDX-License-Identifier: MIT */

#include "policy/events.h"

#include <stdio.h>
#include <string.h>

void emit(const Context *context, const Event *event) {
        if (context->out->n_events < EVENTS_MAX)
                context->out->events[context->out->n_events++] = *event;
        else
                context->out->overflows |= OVERFLOW_EVENTS;
}

void set_target(Event *event, const Cgroup *cgroup) {
        snprintf(event->target, sizeof(event->target), "%s", cgroup->path);
        event->target_names = names_of(cgroup->identity);
}

static void set_held_target(Event *event, const Hold *hold) {
        memcpy(event->target, hold->path, sizeof(event->target));
        event->target_names = hold->names;
}

static bool is_named_by_acting_rule(const Config *config, const Cgroup *cgroup, Resource cause) {
        uint32_t rules = cgroup->inherited.target_of & ~cgroup->membership.by_host;

        for (unsigned r = 0; r < config->n_rules; r++)
                if ((rules & BIT(r)) && config->rules[r].mode != MODE_OFF &&
                    (config->rules[r].causes & BIT(cause)))
                        return true;
        return false;
}

Event finding_event(const View *view, const Finding *finding, const Blame *blame, EventType type) {
        const Symptom *symptom = &finding->symptom;
        const Rule *rule = &view->config->rules[symptom->rule];
        Event event = {
                .type = type,
                .reason = blame ? blame->reason : finding->dismissal,
                .mode = rule->mode,
                .cause = blame ? finding->contention.resource : symptom->condition->resource,
                .confirmed_by = finding->confirmed_by,
                .numa_nodes = finding->contention.numa_nodes,
                .stalled_on = symptom->condition->resource,
                .stall_share = symptom->stall_share,
                .stall_usec = (uint64_t)(symptom->stall_share * symptom->condition->window_usec),
                .headroom_bytes = pool_of(view, finding).headroom_bytes,
                .is_beside_claims = symptom->is_beside_claims,
                .is_under_pods_limit =
                        symptom->sufferer == SLOT_NONE && finding->contention.subtree != SLOT_ROOT,
                .use_share = blame ? blame->use_share : 0,
                .has_host_steps = rule_count_host_steps(view->config, rule) > 0,
        };

        memcpy(event.rule, rule->name, sizeof(event.rule));
        if (symptom->sufferer != SLOT_NONE) {
                snprintf(event.sufferer, sizeof(event.sufferer), "%s", view->cgroups[symptom->sufferer].path);
                event.sufferer_names = names_of(view->cgroups[symptom->sufferer].identity);
        }
        for (unsigned i = 0; blame && i < blame->members.count; i++) {
                const Cgroup *member = &view->cgroups[blame->members.slots[i]];

                if (i == 0) {
                        set_target(&event, member);
                        event.is_others_target = is_named_by_acting_rule(view->config, member, event.cause);
                }
                event.use_bytes += resident_bytes(&member->memory) + member->memory.swap_bytes;
                event.growth_bytes_per_sec += growing_bytes_per_sec(view->growth, blame->members.slots[i]);
        }
        return event;
}

Event action_event(const Context *context, const Incident *incident, unsigned rule, unsigned index,
                   EventType type, Reason reason) {
        const Action *action = action_at(context, index);
        Event event = incident->about;

        event.type = type;
        event.reason = reason;
        memcpy(event.rule, rule_at(context, rule)->name, sizeof(event.rule));
        event.mode = rule_at(context, rule)->mode;
        event.has_action = true;
        event.action = action->type;
        memcpy(event.action_name, action->name, sizeof(event.action_name));
        event.signal = type == EVENT_RELEASED ? action->undo_signal : action->signal;
        if (action_effects(action) & EFFECT_CAPS) {
                event.limit = limit_of(incident->budget.limit);
                event.device = incident->contention.disk;
        }
        return event;
}

Event hold_event(const Context *context, const Hold *hold, EventType type, Reason reason) {
        Event event = action_event(context, &context->incidents->table[hold->incident], hold->rule,
                                   hold->action, type, reason);

        if (hold->slot != SLOT_ROOT)
                set_held_target(&event, hold);
        event.duration_usec = context->view.now_usec - hold->since_usec;
        event.device = hold->device;
        event.is_hard_limit = hold_is_hard_limit(hold);
        if (event.is_hard_limit)
                event.limit = hold->limit;
        if (action_types[event.action].sets_weight)
                event.limit.amount = shed_weight_percent(action_at(context, hold->action),
                                                         hold->count - (type == EVENT_RELEASED));
        return event;
}

static void list_begin(const Context *context, Event *event) {
        event->targets = (TargetList){ .paths = context->out->target_paths + context->out->n_target_paths };
}

/* Returns whether it is the first. */
static bool list_add(const Context *context, Event *event, const char *path) {
        Decisions *out = context->out;

        if (event->targets.count == TARGETS_MAX || out->n_target_paths == TARGET_PATHS_MAX) {
                out->overflows |= OVERFLOW_EVENTS;
                return false;
        }
        out->target_paths[out->n_target_paths++] = path;
        return ++event->targets.count == 1;
}

static void list_end(const Context *context, Event *event) {
        if (event->targets.count > 1)
                return;
        context->out->n_target_paths -= event->targets.count;
        event->targets = (TargetList){ 0 };
}

static void list_members_within(const Context *context, Event *event, const Members *members, Slot parent) {
        const View *view = &context->view;

        for (const Slot *slot = members->slots; slot < members->slots + members->count; slot++)
                if (*slot != parent && slot_is_within(view->cgroups, *slot, parent) &&
                    list_add(context, event, view->cgroups[*slot].path))
                        set_target(event, &view->cgroups[*slot]);
}

void list_members(const Context *context, Event *event, const Members *members) {
        list_begin(context, event);
        list_members_within(context, event, members, SLOT_ROOT);
        list_end(context, event);
}

void list_holds(const Context *context, Event *event, HoldTest test, const void *userdata) {
        list_begin(context, event);
        for (int are_parents = 0; are_parents <= 1; are_parents++) {
                FOREACH_HOLD(hold, context->holds) {
                        if (hold->slot == SLOT_ROOT || !test(context, hold, userdata))
                                continue;
                        if (hold->is_on_parent && !are_parents && hold->slot != SLOT_NONE)
                                list_members_within(context, event,
                                                    &context->incidents->table[hold->incident].members,
                                                    hold->slot);
                        else if (hold->is_on_parent == are_parents && list_add(context, event, hold->path))
                                set_held_target(event, hold);
                }
        }
        list_end(context, event);
}

void tell_exhausted(const Context *context, Incident *incident, const Members *members, Reason reason) {
        Event event = incident->about;

        if (incident->told_exhausted & BIT(reason))
                return;
        incident->told_exhausted |= BIT(reason);
        event.type = EVENT_EXHAUSTED;
        event.reason = reason;
        list_members(context, &event, members);
        emit(context, &event);
}

static bool took_step(const Context *context, const Hold *hold, const void *userdata) {
        const Notice *notice = userdata;

        (void)context;
        return hold->token - notice->first_token < notice->n_tokens &&
               (hold->count > 0 || !notice->has_succeeded);
}

void tell_results(const Context *context) {
        const Frame *frame = context->view.frame;
        Notice notice;

        for (const Result *result = frame->results; result < frame->results + frame->n_results; result++) {
                if (!notices_take_result(context->notices, result, &notice))
                        continue;
                list_holds(context, &notice.event, took_step, &notice);
                emit(context, &notice.event);
        }
}
