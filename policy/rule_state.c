/* SPDX-License-Identifier: MIT */

#include "policy/rule_state.h"

#include "common/model/effect.h"

uint64_t rule_pause_usec(const Rule *rule) {
        uint64_t longest = 2 * TICK_HOLDING_USEC;

        for (unsigned i = 0; i < rule->n_when; i++)
                longest = max_u64(longest, rule->when[i].window_usec);
        return longest;
}

bool rule_only_ends(const Config *config, const Rule *rule) {
        return rule->n_steps > 0 && action_removes(&config->actions[rule->steps[0]]);
}

unsigned rule_kills_left(const RuleState *state, const Rule *rule, uint64_t now_usec) {
        unsigned n_recent = 0;

        while (n_recent < min_u64(rule->kill_limit, state->n_kills) &&
               now_usec - state->kills_usec[(state->n_kills - 1 - n_recent) % KILL_LIMIT_MAX] <
                       rule->kill_window_usec)
                n_recent++;
        return rule->kill_limit - n_recent;
}

uint64_t rule_ended_usec(const RuleState *state, const Rule *rule, uint64_t victim, uint64_t now_usec) {
        for (unsigned i = state->n_kills; i-- > less_by(state->n_kills, KILL_LIMIT_MAX);)
                if (state->victims[i % KILL_LIMIT_MAX] == victim &&
                    now_usec - state->kills_usec[i % KILL_LIMIT_MAX] < rule->kill_window_usec)
                        return state->kills_usec[i % KILL_LIMIT_MAX];
        return 0;
}

void rule_count_kill(RuleState *state, uint64_t now_usec, uint64_t victim) {
        state->victims[state->n_kills % KILL_LIMIT_MAX] = victim;
        state->kills_usec[state->n_kills++ % KILL_LIMIT_MAX] = now_usec;
}

void rule_note_step(RuleState *state, const Rule *rule, uint64_t now_usec) {
        state->just_fired_until_usec = 0;
        if (state->eased_usec == 0)
                return;
        bool is_soon =
                now_usec - state->eased_usec < MEMORY_USEC + (rule->release_after_usec << state->relapses);

        state->relapses = is_soon ? min_u64(state->relapses + 1, RELAPSES_MAX) : 0;
        state->eased_usec = 0;
}
