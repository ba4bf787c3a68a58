/* SPDX-License-Identifier: MIT */

/* A frame starts from the cgroups that are followed, and the paths from the root to them. A parent's counters
 * include its children's, so one that has newly woken shows as time that its siblings do not explain. */

#include "sense/sample_plan.h"

#include "common/base/clock.h"

#define IDLE_READINGS_PER_FRAME 8
#define IDLE_CANDIDATES_PER_FRAME 256
#define UNEXPLAINED_SLACK_USEC MSEC(2)
#define NEW_USEC SEC(30) /* several times the longest gap between samples */

#define FOREACH_PLANNED(child, tree, parent)                                                                 \
        for (Slot child = (tree)->nodes[parent].first_planned; (child) != SLOT_NONE;                         \
             (child) = (tree)->nodes[child].next_planned)

// NOLINTNEXTLINE(misc-no-recursion): the tree has at most 32 levels
static void plan(const Reading *reading, Slot slot) {
        Tree *tree = reading->tree;
        Node *node = &tree->nodes[slot];
        Slot parent = tree->cgroups[slot].parent;

        if (node->planned_usec == reading->now_usec)
                return;
        node->planned_usec = reading->now_usec;
        node->first_planned = SLOT_NONE;
        node->ran = node->counted = node->was_read = false;
        node->waited_usec = 0;
        slot_set_add(&tree->changed, slot);
        if (parent == SLOT_NONE)
                return;
        plan(reading, parent);
        node->next_planned = tree->nodes[parent].first_planned;
        tree->nodes[parent].first_planned = slot;
}

static void give_idle_ones_a_turn(const Reading *reading, Slot *cursor) {
        const Tree *tree = reading->tree;
        unsigned n_due = 0, n_candidates = min_u64(tree->n_slots, IDLE_CANDIDATES_PER_FRAME);

        for (unsigned seen = 0; seen < n_candidates && n_due < IDLE_READINGS_PER_FRAME; seen++) {
                *cursor = (*cursor + 1) % tree->n_slots;
                Node *node = &tree->nodes[*cursor];

                if (cgroup_is_live(&tree->cgroups[*cursor]) &&
                    reading->now_usec - node->size_read_usec >= STALE_USEC) {
                        node->is_due = true;
                        node->may_wait = !tree_is_in_large_family(tree, *cursor);
                        plan(reading, *cursor);
                        n_due++;
                }
        }
}

static bool was_runnable_lately(const Reading *reading, const Node *node) {
        return node->runnable_usec != 0 && reading->now_usec - node->runnable_usec < STALE_USEC;
}

static bool must_be_read(const Reading *reading, Slot slot) {
        const Cgroup *cgroup = &reading->tree->cgroups[slot];
        const Node *node = &reading->tree->nodes[slot];

        return node->attended || node->lively || node->is_due || cgroup->counted_usec == 0 ||
               cgroup_has_backlog(cgroup) || node->sized_cpu_usec != cgroup->counters[COUNTER_CPU_USEC] ||
               was_runnable_lately(reading, node);
}

static void read_one(const Reading *reading, Slot slot) {
        Tree *tree = reading->tree;
        Cgroup *cgroup = &tree->cgroups[slot];
        Node *node = &tree->nodes[slot];
        uint64_t before_usec = node->sized_cpu_usec;

        plan(reading, slot);
        counters_read(reading, slot);
        int64_t ran_usec = (int64_t)min_u64(less_by(node->sized_cpu_usec, before_usec), UINT32_MAX);
        node->unexplained_usec += ran_usec;
        if (slot != SLOT_ROOT)
                tree->nodes[cgroup->parent].unexplained_usec -= ran_usec;

        /* A frame of many cgroups is not an instant, so figures that move get their own time. */
        cgroup->sized_usec =
                node->attended || node->lively || node->ran ? clock_now_usec() : reading->now_usec;
        if (reading->sampling == SAMPLE_FULL)
                cgroup->counted_usec = cgroup->sized_usec;
        node->attended = node->is_due = node->may_wait = false;
        node->was_read = true;
}

static void read_once(const Reading *reading, Slot slot) {
        plan(reading, slot);
        if (!reading->tree->nodes[slot].was_read)
                read_one(reading, slot);
}

static void count_now(const Reading *reading, Slot slot) {
        plan(reading, slot);
        if (reading->tree->nodes[slot].counted)
                return;
        reading->tree->nodes[slot].may_wait = true;
        read_one(reading, slot);
}

static uint64_t children_waited_usec(const Tree *tree, Slot parent) {
        uint64_t usec = 0;

        FOREACH_PLANNED(child, tree, parent)
                usec += tree->nodes[child].waited_usec;
        return usec;
}

static void read_small_family(const Reading *reading, Slot parent) {
        const Tree *tree = reading->tree;

        if (tree->nodes[parent].ran)
                FOREACH_CHILD(child, tree, parent)
                        read_once(reading, child);
        /* Tasks that wake and get no CPU use no CPU time. */
        if (tree->nodes[parent].waited_usec > 0 && children_waited_usec(tree, parent) == 0)
                FOREACH_CHILD(child, tree, parent)
                        count_now(reading, child);
        tree->nodes[parent].unexplained_usec = 0;
}

typedef struct Search {
        const Reading *reading;
        Node *parent;
        bool is_claimed; /* a held cgroup's children may run too little to be missed */
        uint64_t unexplained_wait_usec;
} Search;

static uint64_t missing_usec(const Search *search) {
        return max_u64(search->parent->unexplained_usec > 0 ? (uint64_t)search->parent->unexplained_usec : 0,
                       search->unexplained_wait_usec);
}

static bool has_found_all(const Search *search) {
        return missing_usec(search) <= UNEXPLAINED_SLACK_USEC && !search->is_claimed;
}

static void search_child(Search *search, Slot child) {
        Node *node = &search->reading->tree->nodes[child];

        plan(search->reading, child);
        if (node->was_read)
                return;
        node->may_wait = search->unexplained_wait_usec > UNEXPLAINED_SLACK_USEC;
        read_one(search->reading, child);
        search->unexplained_wait_usec = less_by(search->unexplained_wait_usec, node->waited_usec);
}

static bool is_new(const Reading *reading, Slot slot) {
        uint64_t born_usec = reading->tree->cgroups[slot].born_usec;

        return born_usec != 0 && reading->now_usec < born_usec + NEW_USEC;
}

/* The search may take as long as the unknown child has run or waited, so its cost follows that child's work.
 * It tries the new ones and those that ran last, and then goes on from where it last gave up. */
static void search_children(Search *search) {
        const Tree *tree = search->reading->tree;
        Node *node = search->parent;
        uint64_t deadline_usec = clock_now_usec() + max_u64(missing_usec(search), UNEXPLAINED_SLACK_USEC);
        Slot child = node->first_child;

        for (unsigned n_tried = 0; n_tried < SMALL_FAMILY && child != SLOT_NONE && !has_found_all(search);) {
                search_child(search, child);
                n_tried += !is_new(search->reading, child) || clock_now_usec() >= deadline_usec;
                child = tree->nodes[child].next_sibling;
        }
        if (node->search_from != SLOT_NONE)
                child = node->search_from;
        if (child == SLOT_NONE)
                child = node->first_child;
        for (unsigned i = 0;
             i < node->n_children && !has_found_all(search) && clock_now_usec() < deadline_usec; i++) {
                search_child(search, child);
                child = tree->nodes[child].next_sibling != SLOT_NONE ? tree->nodes[child].next_sibling
                                                                     : node->first_child;
        }
        node->search_from = has_found_all(search) ? SLOT_NONE : child;
        /* What is left may be the time of children that have gone. */
        node->unexplained_usec = 0;
}

/* At start, the time that it has used so far tells. */
static bool is_likely_to_run(const Reading *reading, const Node *child, const Node *parent) {
        return child->ran && (reading->last_full_usec != 0 ||
                              child->sized_cpu_usec > parent->sized_cpu_usec / parent->n_children);
}

static void read_large_family(const Reading *reading, Slot parent, bool is_claimed) {
        Tree *tree = reading->tree;
        Node *node = &tree->nodes[parent];
        /* Stalls do not add up exactly, as CPU time does. */
        Search search = { reading, node, is_claimed,
                          less_by(node->waited_usec / 2, children_waited_usec(tree, parent)) };
        /* Children are read after their parent, and may be this far ahead of it. */
        int64_t lead_usec = (int64_t)(less_by(clock_now_usec(), reading->now_usec) * reading->host->n_cpus);

        if ((node->ran || node->waited_usec > 0) && !has_found_all(&search))
                search_children(&search);
        /* In the first frame, the time of children that have gone hides how far. */
        if (node->unexplained_usec < -lead_usec || reading->last_full_usec == 0)
                node->unexplained_usec = -lead_usec;
        FOREACH_PLANNED(child, tree, parent)
                if (is_likely_to_run(reading, &tree->nodes[child], node))
                        tree_move_to_front(tree, child);
}

/* A parent's counters and CPUs include its children's. */
static void follow_child(const Reading *reading, Slot parent, Slot child) {
        const Tree *tree = reading->tree;
        const Node *node = &tree->nodes[child];

        if (parent == SLOT_ROOT && reading->root_is_host)
                return;
        if (node->lively)
                count_now(reading, parent);
        if (was_runnable_lately(reading, node))
                cpu_set_merge(&tree->cgroups[parent].cpus, &tree->cgroups[child].cpus);
}

// NOLINTNEXTLINE(misc-no-recursion): the tree has at most 32 levels
static void read_children(const Reading *reading, Slot parent, bool is_claimed) {
        Tree *tree = reading->tree;
        Node *nodes = tree->nodes;

        FOREACH_PLANNED(child, tree, parent)
                if (must_be_read(reading, child))
                        read_one(reading, child);
        if (nodes[parent].n_children <= SMALL_FAMILY)
                read_small_family(reading, parent);
        else
                read_large_family(reading, parent, is_claimed);

        FOREACH_PLANNED(child, tree, parent) {
                read_children(reading, child, is_claimed || nodes[child].claimed);
                nodes[child].claimed = false;
                if (reading->sampling == SAMPLE_FULL)
                        follow_child(reading, parent, child);
                slot_set_put(&tree->followed, child, must_be_read(reading, child));
        }
}

void sample_plan_run(const Reading *reading, Slot *cursor) {
        Tree *tree = reading->tree;

        /* Any more are found as other cgroups are, or by their triggers. */
        if (reading->sampling == SAMPLE_FULL && tree->n_watched <= SMALL_FAMILY)
                FOREACH_IN_SET(slot, &tree->watched, tree->n_slots)
                        tree_attend(tree, slot);
        FOREACH_IN_SET(slot, &tree->followed, tree->n_slots)
                plan(reading, slot);
        give_idle_ones_a_turn(reading, cursor);
        tree->nodes[SLOT_ROOT].may_wait = true;
        read_one(reading, SLOT_ROOT);
        read_children(reading, SLOT_ROOT, false);
}
