/* SPDX-License-Identifier: MIT */

#include "policy/reload.h"

#include <string.h>

#include "policy/release.h"

#define DROPPED UINT8_MAX

typedef struct Moves {
        uint8_t rules[RULES_MAX];
        uint8_t actions[ACTIONS_MAX];
} Moves;

static bool has_step(const Rule *rule, unsigned action) {
        for (unsigned step = 0; step < rule->n_steps; step++)
                if (rule->steps[step] == action)
                        return true;
        return false;
}

static bool has_its_steps(const Context *context, const Moves *moves, unsigned old, const Rule *rule) {
        FOREACH_HOLD(hold, context->holds)
                if (hold->rule == old && hold->action < ACTIONS_MAX &&
                    !has_step(rule, moves->actions[hold->action]))
                        return false;
        return rule->mode != MODE_OFF;
}

static Moves find_moves(const Context *context, const Config *config, bool keeps_changed) {
        const Config *old = context->view.config;
        Moves moves;

        memset(&moves, DROPPED, sizeof(moves));
        for (unsigned a = 0; config && a < old->n_actions; a++)
                for (unsigned b = 0; b < config->n_actions; b++)
                        if (strcmp(old->actions[a].name, config->actions[b].name) == 0 &&
                            old->actions[a].type == config->actions[b].type)
                                moves.actions[a] = b;
        for (unsigned a = 0; config && a < old->n_rules; a++)
                for (unsigned b = 0; b < config->n_rules; b++)
                        if (strcmp(old->rules[a].name, config->rules[b].name) == 0 &&
                            (old->rules[a].fingerprint == config->rules[b].fingerprint ||
                             (keeps_changed && has_its_steps(context, &moves, a, &config->rules[b]))))
                                moves.rules[a] = b;
        return moves;
}

static bool is_dropped(const Moves *moves, unsigned rule, unsigned action) {
        return moves->rules[rule] == DROPPED || (action < ACTIONS_MAX && moves->actions[action] == DROPPED);
}

static void drop_changed(const Context *context, Incident *incident, const Moves *moves, Reason reason) {
        bool has_lost_step = incident->step.last_token != 0 &&
                             is_dropped(moves, incident->step.rule, incident->step.action);

        FOREACH_HOLD_OF(hold, context, incident)
                if (is_dropped(moves, hold->rule, hold->action))
                        release_mark(context, hold, reason);
        release_marked(context);
        if (!holds_anything(context, incident) &&
            (moves->rules[incident->rule] == DROPPED || has_lost_step)) {
                incident_close(context, incident, reason);
                return;
        }
        FOREACH_HOLD_OF(hold, context, incident) {
                if (is_dropped(moves, hold->rule, hold->action)) {
                        hold_free(context->holds, hold, context->view.now_usec);
                } else if (is_in_force(context, hold)) {
                        /* The incident goes on as that of a rule that still holds something. */
                        if (moves->rules[incident->rule] == DROPPED)
                                incident->rule = hold->rule;
                        if (has_lost_step) {
                                incident->step = (Step){ .rule = hold->rule,
                                                         .action = hold->action,
                                                         .has_started = true,
                                                         .first_token = hold->token,
                                                         .last_token = hold->token,
                                                         .since_usec = hold->since_usec };
                                incident->check = (Check){ 0 };
                                incident->state = INCIDENT_HOLDING;
                        }
                }
        }
}

static void move_incident(Incident *incident, const Moves *moves) {
        RulePart parts[RULES_MAX] = { 0 };
        uint64_t told_skips[ACTIONS_MAX] = { 0 };

        for (unsigned r = 0; r < RULES_MAX; r++)
                if (moves->rules[r] != DROPPED)
                        parts[moves->rules[r]] = incident->parts[r];
        for (unsigned a = 0; a < ACTIONS_MAX; a++)
                if (moves->actions[a] != DROPPED)
                        told_skips[moves->actions[a]] = incident->told_skips[a];
        memcpy(incident->parts, parts, sizeof(parts));
        memcpy(incident->told_skips, told_skips, sizeof(told_skips));
        incident->rule = moves->rules[incident->rule];
        if (incident->step.last_token != 0) {
                incident->step.rule = moves->rules[incident->step.rule];
                incident->step.action = moves->actions[incident->step.action];
        }
}

void carry_over(const Context *context, const Config *config, bool keeps_changed) {
        Moves moves = find_moves(context, config, keeps_changed);
        unsigned n_old = context->view.config->n_rules;
        RuleState old[RULES_MAX];

        FOREACH_INCIDENT(incident, context->incidents)
                drop_changed(context, incident, &moves, config ? REASON_RELOAD : REASON_STOPPING);
        FOREACH_INCIDENT(incident, context->incidents)
                move_incident(incident, &moves);
        FOREACH_HOLD(hold, context->holds) {
                hold->rule = moves.rules[hold->rule];
                hold->action =
                        hold->action < ACTIONS_MAX ? moves.actions[hold->action] : ACTION_NONE(hold->rule);
        }
        memcpy(old, context->rules, n_old * sizeof(RuleState));
        memset(context->rules, 0, n_old * sizeof(RuleState));
        for (unsigned r = 0; r < n_old; r++)
                if (moves.rules[r] != DROPPED)
                        context->rules[moves.rules[r]] = old[r];
}
