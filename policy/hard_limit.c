/* SPDX-License-Identifier: MIT */

#include "policy/hard_limit.h"

#include "policy/release.h"

bool has_come_back(const Context *context, const Incident *incident, Slot slot) {
        const Cgroup *cgroup = &context->view.cgroups[slot];
        uint64_t last_usec = 0;

        if (!cgroup_is_named_container(cgroup))
                return false;
        for (unsigned r = 0; r < context->view.config->n_rules; r++)
                if (rule_at(context, r)->causes & BIT(RESOURCE_MEMORY))
                        last_usec =
                                max_u64(last_usec, rule_ended_usec(&context->rules[r], rule_at(context, r),
                                                                   names_hash(&cgroup->identity->names),
                                                                   context->view.now_usec));
        FOREACH_HOLD_OF(hold, context, incident)
                if (hold->slot == slot)
                        last_usec = max_u64(last_usec, hold->limited_usec);
        return last_usec != 0 && cgroup->born_usec > last_usec;
}

static uint64_t room_bytes(const Context *context, const Hold *hold) {
        const View *view = &context->view;

        return host_pool(view->host, context->incidents->table[hold->incident].contention.subtree)
                       .headroom_bytes +
               pinned_bytes(&view->cgroups[hold->slot].memory);
}

void hard_limit_set(const Context *context, Hold *hold, double deficit) {
        const Memory *memory = &context->view.cgroups[hold->slot].memory;
        double bytes = (double)(memory->private_bytes + memory->shared_bytes);

        /* Well short of the size that woke the rule. If that is not enough, its next run gets less. */
        hold->limit =
                (Limit){ .amount = (uint64_t)larger(smaller(bytes - deficit, MOST * bytes), HALF * bytes) };
        hold->knob = KNOB_MEMORY_MAX;
        hold->room_bytes = room_bytes(context, hold);
        hold->limited_usec = hold->needed_usec = context->view.now_usec;
}

void hard_limit_review(const Context *context, Hold *hold) {
        const View *view = &context->view;

        if (hold->empty_since_usec != 0 || growing_bytes_per_sec(view->growth, hold->slot) > 0)
                hold->needed_usec = view->now_usec;
        /* It may fit now. That is judged as a run begins: as one ends, its memory may be counted twice. */
        if (hold->empty_since_usec == 0 && view->frame->sampling >= SAMPLE_SIZES &&
            pinned_bytes(&view->cgroups[hold->slot].memory) < NEGLIGIBLE * hold->limit.amount &&
            MOST * room_bytes(context, hold) > hold->room_bytes)
                release_mark(context, hold, REASON_CALM);
        if (view->now_usec - hold->needed_usec >=
            PROBE_AFTER_CALMS * rule_at(context, hold->rule)->release_after_usec)
                release_mark(context, hold, REASON_CALM);
}
