/* SPDX-License-Identifier: MIT */
#include "sense/sample_plan.h"

#include "common/base/clock.h"

#define IDLE_READINGS_PER_FRAME 8

/* In a larger family, the quiet children are read only if the others do not add up to the parent's CPU time.
 */
#define SMALL_FAMILY 32
#define UNEXPLAINED_SLACK_USEC MSEC(2)

static void give_idle_ones_a_turn(const Reading *reading, Slot *cursor) {
        const Tree *tree = reading->tree;
        unsigned n_due = 0;

        for (Slot seen = 0; seen < tree->n_slots && n_due < IDLE_READINGS_PER_FRAME; seen++) {
                *cursor = (*cursor + 1) % tree->n_slots;
                Node *node = &tree->nodes[*cursor];

                if (cgroup_is_live(&tree->cgroups[*cursor]) &&
                    reading->now_usec - node->size_read_usec >= STALE_USEC) {
                        node->is_due = true;
                        n_due++;
                }
        }
}

static bool must_be_read(const Reading *reading, Slot slot) {
        const Cgroup *cgroup = &reading->tree->cgroups[slot];
        const Node *node = &reading->tree->nodes[slot];

        return node->attended || node->lively || node->is_due || cgroup->counted_usec == 0 ||
               cgroup_has_backlog(cgroup) || node->sized_cpu_usec != cgroup->counters[COUNTER_CPU_USEC];
}

static void stamp(const Reading *reading, Slot slot, uint64_t now_usec) {
        reading->tree->cgroups[slot].sized_usec = now_usec;
        if (reading->sampling == SAMPLE_FULL)
                reading->tree->cgroups[slot].counted_usec = now_usec;
}

static void read_one(const Reading *reading, Slot slot) {
        Node *node = &reading->tree->nodes[slot];

        counters_read(reading, slot);
        /* A frame of many cgroups is not an instant, so figures that move get their own time. */
        stamp(reading, slot,
              node->attended || node->lively || node->ran ? clock_now_usec() : reading->now_usec);
        node->attended = node->is_due = false;
        node->frame_usec = reading->now_usec;
}

static uint64_t unexplained_cpu_usec(const Tree *tree, Slot parent) {
        uint64_t usec = tree->nodes[parent].sized_cpu_usec;

        FOREACH_CHILD(child, tree, parent)
                usec = less_by(usec, tree->nodes[child].sized_cpu_usec);
        return usec;
}

/* Reads the children that are left, until their CPU time adds up to `missing_usec` more than it did. */
static void read_quiet_children(const Reading *reading, Slot parent, uint64_t missing_usec) {
        Node *nodes = reading->tree->nodes;

        FOREACH_CHILD(child, reading->tree, parent) {
                uint64_t before_usec = nodes[child].sized_cpu_usec;

                if (missing_usec == 0)
                        return;
                if (nodes[child].frame_usec != reading->now_usec)
                        read_one(reading, child);
                missing_usec = less_by(missing_usec, less_by(nodes[child].sized_cpu_usec, before_usec));
        }
        /* What is left is that of children that have gone. It reads low, as the parent is read first. */
        nodes[parent].unexplained_usec =
                max_u64(nodes[parent].unexplained_usec, unexplained_cpu_usec(reading->tree, parent));
}

/* One that has run lately is the likeliest to run next, so the search should come to it first. */
static void move_runners_to_front(Node *nodes, Slot parent) {
        for (Slot before = nodes[parent].first_child; before != SLOT_NONE;) {
                Slot child = nodes[before].next_sibling;

                if (child == SLOT_NONE || !nodes[child].ran) {
                        before = child;
                        continue;
                }
                nodes[before].next_sibling = nodes[child].next_sibling;
                nodes[child].next_sibling = nodes[parent].first_child;
                nodes[parent].first_child = child;
        }
}

static void count_now(const Reading *reading, Slot slot) {
        if (reading->tree->nodes[slot].counted)
                return;
        reading->tree->nodes[slot].is_due = true;
        read_one(reading, slot);
}

/* Tasks that wake and get no CPU use no CPU time. In a large family they are found when their turn comes. */
static void find_waiting_child(const Reading *reading, Slot parent) {
        FOREACH_CHILD(child, reading->tree, parent)
                if (reading->tree->nodes[child].waited)
                        return;
        FOREACH_CHILD(child, reading->tree, parent)
                count_now(reading, child);
}

/* A parent's counters and CPUs include its children's. */
static void follow_child(const Reading *reading, Slot parent, Slot child) {
        const Tree *tree = reading->tree;
        const Node *node = &tree->nodes[child];

        if (parent == SLOT_ROOT && reading->root_is_host)
                return;
        if (node->lively)
                count_now(reading, parent);
        if (node->runnable_usec != 0 && reading->now_usec - node->runnable_usec < STALE_USEC)
                cpu_set_merge(&tree->cgroups[parent].cpus, &tree->cgroups[child].cpus);
}

static void begin_frame(Node *node) {
        node->ran = node->counted = node->waited = false;
}

// NOLINTNEXTLINE(misc-no-recursion): the tree has at most 32 levels
static void read_children(const Reading *reading, Slot parent, bool is_claimed) {
        const Tree *tree = reading->tree;
        Node *nodes = tree->nodes;
        unsigned n_children = 0;

        FOREACH_CHILD(child, tree, parent) {
                nodes[child].attended |=
                        reading->sampling == SAMPLE_FULL && tree->cgroups[child].membership.watched_by != 0;
                begin_frame(&nodes[child]);
                if (must_be_read(reading, child))
                        read_one(reading, child);
                n_children++;
        }

        if (nodes[parent].ran &&
            (n_children <= SMALL_FAMILY || is_claimed || (parent == SLOT_ROOT && reading->root_is_host))) {
                read_quiet_children(reading, parent, UINT64_MAX);
        } else if (nodes[parent].ran) {
                read_quiet_children(reading, parent,
                                    less_by(unexplained_cpu_usec(tree, parent),
                                            nodes[parent].unexplained_usec + UNEXPLAINED_SLACK_USEC));
                move_runners_to_front(nodes, parent);
        }
        if (nodes[parent].waited && n_children <= SMALL_FAMILY)
                find_waiting_child(reading, parent);

        FOREACH_CHILD(child, tree, parent) {
                if (nodes[child].frame_usec != reading->now_usec)
                        stamp(reading, child, reading->now_usec);
                if (nodes[child].first_child != SLOT_NONE)
                        read_children(reading, child, is_claimed || nodes[child].claimed);
                nodes[child].claimed = false;
                if (reading->sampling == SAMPLE_FULL)
                        follow_child(reading, parent, child);
        }
}

void sample_plan_run(const Reading *reading, Slot *cursor) {
        give_idle_ones_a_turn(reading, cursor);
        begin_frame(&reading->tree->nodes[SLOT_ROOT]);
        read_one(reading, SLOT_ROOT);
        read_children(reading, SLOT_ROOT, false);
}
