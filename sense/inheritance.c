/* SPDX-License-Identifier: MIT */
#include "sense/inheritance.h"

#include "common/model/inherited_traits.h"

static const InheritedTraits unrestricted = { .whole_for = UINT32_MAX, .allowed_actions = UINT64_MAX };

InheritedTraits inheritance_imposed_by(const Tree *tree, Slot slot) {
        return slot == SLOT_ROOT ? unrestricted : inherited_traits_imposed(tree->cgroups, slot, tree->config);
}

static bool is_as_strict(InheritedTraits traits, const InheritedTraits *other) {
        return !inherited_traits_restrict(&traits, other);
}

static void set_target_of(Tree *tree, Slot slot) {
        tree->cgroups[slot].inherited.target_of = inherited_target_of(tree->cgroups, slot);
        tree_note_revised(tree, slot);
}

/* What one child no longer imposes, a sibling nearly always does. Only otherwise are they all looked at. */
static InheritedTraits traits_after(const Tree *tree, Slot parent, const InheritedTraits *withdrawn,
                                    const InheritedTraits *added) {
        InheritedTraits kept = tree->cgroups[parent].inherited,
                        fresh = inherited_traits_alone(tree->cgroups, parent);

        inherited_traits_restrict(&kept, added);
        inherited_traits_restrict(&fresh, added);
        FOREACH_CHILD(child, tree, parent) {
                InheritedTraits imposed = inheritance_imposed_by(tree, child);

                inherited_traits_restrict(&fresh, &imposed);
                if (is_as_strict(fresh, withdrawn))
                        return kept;
        }
        return fresh;
}

static void pass_up(Tree *tree, Slot slot, InheritedTraits withdrawn, InheritedTraits added) {
        for (Slot up = tree->cgroups[slot].parent; up != SLOT_NONE; up = tree->cgroups[up].parent) {
                InheritedTraits before = tree->cgroups[up].inherited,
                                after = traits_after(tree, up, &withdrawn, &added);

                if (is_as_strict(before, &after) && is_as_strict(after, &before))
                        return;
                withdrawn = inheritance_imposed_by(tree, up);
                tree->cgroups[up].inherited = after;
                added = inheritance_imposed_by(tree, up);
                set_target_of(tree, up);
                if (after.whole_for != before.whole_for)
                        FOREACH_CHILD(child, tree, up)
                                set_target_of(tree, child);
        }
}

// NOLINTNEXTLINE(misc-no-recursion): the tree has at most 32 levels
static void work_out_subtree(Tree *tree, Slot slot) {
        tree->cgroups[slot].inherited = inherited_traits_alone(tree->cgroups, slot);
        FOREACH_CHILD(child, tree, slot) {
                work_out_subtree(tree, child);
                InheritedTraits imposed = inheritance_imposed_by(tree, child);
                inherited_traits_restrict(&tree->cgroups[slot].inherited, &imposed);
        }
        FOREACH_CHILD(child, tree, slot)
                set_target_of(tree, child);
}

void inheritance_revise(Tree *tree, Slot slot, InheritedTraits imposed) {
        if (tree->inherited_is_stale)
                return;
        work_out_subtree(tree, slot);
        set_target_of(tree, slot);
        pass_up(tree, slot, imposed, inheritance_imposed_by(tree, slot));
}

void inheritance_add(Tree *tree, Slot slot) {
        inheritance_revise(tree, slot, unrestricted);
}

void inheritance_remove(Tree *tree, Slot slot) {
        if (!tree->inherited_is_stale)
                pass_up(tree, slot, inheritance_imposed_by(tree, slot), unrestricted);
}
