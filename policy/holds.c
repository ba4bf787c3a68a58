/* SPDX-License-Identifier: MIT */

#include "policy/holds.h"

#include <stdio.h>
#include <string.h>

#include "common/model/effect.h"

unsigned hold_effects(const Hold *hold, const Config *config) {
        return hold->action >= ACTIONS_MAX || hold_is_hard_limit(hold)
                       ? 0
                       : action_effects(&config->actions[hold->action]);
}

bool hold_is_ending(const Hold *hold, const Config *config) {
        return hold->count > 0 && (hold_effects(hold, config) & EFFECT_ENDS);
}

bool hold_is_freeze(const Hold *hold, const Config *config) {
        return (hold_effects(hold, config) & (EFFECT_STOPS | EFFECT_ENDS)) == EFFECT_STOPS;
}

bool hold_is_in_force(const Hold *hold, const Config *config) {
        return hold->count > 0 &&
               ((hold_effects(hold, config) & EFFECT_CAPS) || hold_is_freeze(hold, config) ||
                hold_is_hard_limit(hold) || action_has_undo(&config->actions[hold->action]));
}

static unsigned held_as(const Hold *hold, const Config *config) {
        if (hold->count == 0)
                return 0;
        return hold_is_ending(hold, config)               ? HELD_ENDING
               : hold_is_freeze(hold, config)             ? HELD_FROZEN
               : hold_effects(hold, config) & EFFECT_CAPS ? HELD_THROTTLED
                                                          : 0;
}

void hold_index_build(HoldIndex *index, const Holds *holds, const Config *config, const Frame *frame) {
        memset(index->own, 0, index->n_slots);
        memset(index->below, 0, index->n_slots);
        index->n_slots = holds->n_used > 0 ? frame->n_slots : 0;
        FOREACH_HOLD(hold, holds) {
                if (hold->slot >= frame->n_slots)
                        continue;
                index->own[hold->slot] |= HELD_AT_ALL | held_as(hold, config);
                for (Slot up = frame->cgroups[hold->slot].parent; up != SLOT_NONE;
                     up = frame->cgroups[up].parent)
                        index->below[up] |= held_as(hold, config);
        }
}

bool is_held_within(const HoldIndex *index, const Cgroup *cgroups, Slot slot, unsigned held_as) {
        for (; slot != SLOT_NONE && index->n_slots > 0; slot = cgroups[slot].parent)
                if (index->own[slot] & held_as)
                        return true;
        return false;
}

bool is_held_or_above(const HoldIndex *index, const Cgroup *cgroups, Slot slot, unsigned held_as) {
        return (index->below[slot] & held_as) || is_held_within(index, cgroups, slot, held_as);
}

uint32_t holds_next_token(Holds *holds) {
        return holds->last_token = holds->last_token % UINT32_MAX + 1;
}

Hold *hold_find(const Holds *holds, unsigned incident, unsigned action, Slot slot) {
        FOREACH_HOLD(hold, holds)
                if (hold->slot == slot && hold->action == action && hold->incident == incident)
                        return (Hold *)hold;
        return NULL;
}

/* A free entry, or else one that only remembers what was tried. This frame's events may point into an entry
 * that it has freed. */
static Hold *vacancy(Holds *holds, unsigned n_allowed, uint64_t now_usec) {
        for (Hold *hold = holds->table; hold < holds->table + n_allowed; hold++)
                if (hold->id == 0 && hold->freed_usec != now_usec)
                        return hold;
        for (Hold *hold = holds->table; hold < holds->table + n_allowed; hold++)
                if (hold->count == 0 && hold->phase == HOLD_SETTLED && hold->freed_usec != now_usec)
                        return hold;
        return NULL;
}

void hold_place(Hold *hold, const Cgroup *cgroups, Slot slot) {
        const Cgroup *cgroup = &cgroups[slot];

        if (hold->parent != cgroup->parent)
                hold->weight_levels = 0;
        if (hold->cgroup_id != cgroup->id)
                snprintf(hold->path, sizeof(hold->path), "%s", cgroup->path);
        hold->slot = slot;
        hold->parent = cgroup->parent;
        hold->cgroup_id = cgroup->id;
        hold->names = names_of(cgroup->identity);
        hold->is_container = cgroup_is_named_container(cgroup);
        hold->restart = cgroup->identity ? cgroup->identity->restart : RESTART_UNKNOWN;
}

Hold *hold_get(Holds *holds, const Frame *frame, unsigned incident, unsigned action, Slot slot,
               bool is_for_ending) {
        Hold *hold = hold_find(holds, incident, action, slot);

        if (hold ||
            !(hold = vacancy(holds, HOLDS_MAX - (is_for_ending ? 0 : HOLDS_FOR_ENDING), frame->now_usec)))
                return hold;
        *hold = (Hold){
                .id = holds_next_token(holds),
                .incident = incident,
                .action = action,
                .freed_usec = frame->now_usec,
        };
        hold_place(hold, frame->cgroups, slot);
        holds->n_used = max_u64(holds->n_used, hold - holds->table + 1);
        return hold;
}

void hold_free(Holds *holds, Hold *hold, uint64_t now_usec) {
        hold->id = hold->count = 0;
        hold->release = REASON_OK;
        hold->freed_usec = now_usec;
        while (holds->n_used > 0 && holds->table[holds->n_used - 1].id == 0)
                holds->n_used--;
}

Slot hold_weighed_branch(const Hold *hold, const Cgroup *cgroups) {
        Slot slot = hold->slot;

        for (unsigned i = 0; i < hold->weight_levels && cgroups[slot].parent != SLOT_ROOT; i++)
                slot = cgroups[slot].parent;
        return slot;
}

bool hold_yields_to(const Hold *hold, const Cgroup *cgroups, Slot slot) {
        return hold->knob == KNOB_CPU_MAX && slot != SLOT_NONE &&
               slot_is_within(cgroups, slot, cgroups[hold_weighed_branch(hold, cgroups)].parent);
}

static void claim(Decisions *out, Claim claim) {
        out->claims[out->n_claims++] = claim;
}

static void claim_least_weight(Decisions *out, Slot slot) {
        claim(out, (Claim){ .slot = slot, .knob = KNOB_CPU_WEIGHT, .limit.amount = WEIGHT_LEAST });
}

/* A throttle on a disk is for reads and for writes, each. */
static Claim throttle_claim(const Hold *hold) {
        Limit limit = hold->limit;

        if (hold->knob == KNOB_IO_MAX) {
                limit.write_amount = limit.amount = limit.amount ?: 1;
                limit.write_operations = limit.operations;
        }
        return (Claim){ .token = hold->token,
                        .slot = hold->slot,
                        .knob = hold->knob,
                        .device = hold->device,
                        .limit = limit };
}

void holds_declare(const Holds *holds, const HoldIndex *index, const Config *config, const Cgroup *cgroups,
                   Decisions *out) {
        FOREACH_HOLD(hold, holds) {
                if (!hold_is_in_force(hold, config) || hold->slot == SLOT_NONE)
                        continue;
                if (action_has_undo(&config->actions[hold->action])) {
                        out->undos[out->n_undos++] =
                                (PendingUndo){ hold->id, hold->count, &config->actions[hold->action] };
                        continue;
                }
                /* A throttle delays a freeze, and either delays an exit. One on a parent stays for the
                 * others. */
                if (!hold->is_on_parent && !hold_is_hard_limit(hold) &&
                    is_held_or_above(index, cgroups, hold->slot, HELD_ENDING))
                        continue;
                if (hold_is_freeze(hold, config)) {
                        claim(out, (Claim){ .token = hold->token, .slot = hold->slot, .knob = KNOB_FREEZE });
                } else if (!is_held_within(index, cgroups, hold->slot, HELD_FROZEN)) {
                        claim(out, throttle_claim(hold));
                        /* Within its quota it should still yield to a sibling at once. */
                        if (hold->knob == KNOB_CPU_MAX)
                                claim_least_weight(out, hold->slot);
                        if (hold->weight_levels > 0)
                                claim_least_weight(out, hold_weighed_branch(hold, cgroups));
                        if (hold->backlog_cap.high_bytes > 0)
                                claim(out, (Claim){ .slot = hold->slot,
                                                    .knob = KNOB_MEMORY_HIGH,
                                                    .limit.amount = hold->backlog_cap.high_bytes });
                }
        }
}
