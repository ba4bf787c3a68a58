/* SPDX-License-Identifier: MIT */

#include "policy/prevention/subtrees.h"

#include <string.h>

/* A service or a container may have processes beside its children. */
static bool holds_only_cgroups(const Cgroup *cgroup) {
        const char *suffix = strrchr(cgroup->path, '.');

        return (suffix && strcmp(suffix, ".slice") == 0) ||
               ((cgroup->inherited.traits & TRAIT_POD) && !cgroup->inherited.is_leaf &&
                !(cgroup->traits & (TRAIT_CONTAINER | TRAIT_SERVICE)));
}

static unsigned own_content(const View *view, Slot slot, unsigned throttle) {
        const Cgroup *cgroup = &view->cgroups[slot];
        const Membership *membership = &cgroup->membership;
        unsigned content = 0;

        if (membership->groups & BIT(GROUP_PROTECTED))
                content |= CONTENT_PROTECTED;
        if ((membership->groups & BIT(GROUP_NEVER)) || (cgroup->inherited.traits & TRAIT_UNTOUCHABLE) ||
            is_exempt(view, slot))
                content |= CONTENT_OFF_LIMITS;
        if (content != 0)
                return content | CONTENT_OTHER;
        if ((membership->groups & BIT(GROUP_BATCH)) && membership->offered_to != 0)
                return membership->allowed_actions & BIT(throttle) ? CONTENT_BATCH : CONTENT_OTHER;
        return cgroup->populated && !holds_only_cgroups(cgroup) ? CONTENT_OTHER : 0;
}

static bool is_protected(const View *view, Slot slot) {
        return slot != SLOT_ROOT && (view->cgroups[slot].membership.groups & BIT(GROUP_PROTECTED));
}

static bool may_be_trimmed(const Subtrees *subtrees, const View *view, uint32_t groups, Slot slot) {
        return slot != SLOT_ROOT && (view->cgroups[slot].membership.groups & groups) &&
               !(subtrees->contents[slot] & CONTENT_OFF_LIMITS);
}

void subtrees_find(Subtrees *subtrees, const View *view) {
        unsigned throttle = config_built_in_action(view->config, ACTION_THROTTLE);
        uint32_t groups = config_trimmed_groups(view->config);
        uint8_t *contents = subtrees->contents;

        memset(contents, 0, view->frame->n_slots);
        subtrees->batch = subtrees->protected = subtrees->trimmed = (SlotSet){ 0 };
        FOREACH_SLOT(slot, view) {
                unsigned content = own_content(view, slot, throttle);

                for (Slot up = slot; up != SLOT_NONE && (content & ~contents[up]);
                     up = view->cgroups[up].parent)
                        contents[up] |= content;
        }
        FOREACH_SLOT(slot, view) {
                Slot parent = view->cgroups[slot].parent;

                if (holds_only_batch(subtrees, slot) && !holds_only_batch(subtrees, parent))
                        slot_set_add(&subtrees->batch, slot);
                if (is_protected(view, slot) && !is_protected(view, parent))
                        slot_set_add(&subtrees->protected, slot);
                if (may_be_trimmed(subtrees, view, groups, slot) &&
                    !may_be_trimmed(subtrees, view, groups, parent))
                        slot_set_add(&subtrees->trimmed, slot);
        }
}
