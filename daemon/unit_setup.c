/* SPDX-License-Identifier: MIT */
#include "daemon/unit_setup.h"

#include <stdio.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/limitation.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define HELPER_TIMEOUT_USEC SEC(20)
#define BACKOFF_MOST_USEC MINUTES(5)

static bool rule_throttles(const Config *config, const Rule *rule) {
        for (unsigned i = 0; i < rule->n_steps; i++)
                if (config->actions[rule->steps[i]].type == ACTION_THROTTLE)
                        return true;
        return false;
}

/* Workloads that only "targets = host" offers are too many to change the host for. */
static unsigned controllers_needed(const Config *config, const Cgroup *cgroup) {
        unsigned resources = 0;

        for (unsigned r = 0; r < config->n_rules; r++) {
                const Rule *rule = &config->rules[r];
                bool is_target = cgroup->inherited.target_of & ~cgroup->membership.by_host & BIT(r);

                if (rule->mode != MODE_ENFORCE || rule->n_steps == 0)
                        continue;
                if (is_target || (cgroup->membership.watched_by & BIT(r)))
                        resources |= rule->causes & BIT(RESOURCE_IO);
                if (is_target && rule_throttles(config, rule))
                        resources |= rule->causes & BIT(RESOURCE_CPU);
        }
        return resources;
}

static bool send_request(UnitSetup *unit_setup, HelperRequestKind kind, Slot slot, unsigned resources) {
        const Cgroup *cgroup = &unit_setup->tree->cgroups[slot];
        HelperRequest request = { .kind = kind,
                                  .id = cgroup->id,
                                  .resources = resources,
                                  .invocation.timeout_usec = HELPER_TIMEOUT_USEC };

        snprintf(request.path, sizeof(request.path), "%s", cgroup->path);
        unit_setup->slot = slot;
        unit_setup->resources = resources;
        if (helper_send(unit_setup->helper_fd, &request) < 0)
                return false;
        unit_setup->busy_until_usec = clock_now_usec() + 2 * HELPER_TIMEOUT_USEC;
        return true;
}

static bool is_system_service(const char *path) {
        return path_is_system_unit(path) && strcmp(strrchr(path, '.'), ".service") == 0;
}

bool unit_setup_is_due(const UnitSetup *unit_setup) {
        return unit_setup->retry_usec != 0 && clock_now_usec() >= unit_setup->retry_usec;
}

static void note_unanswered(UnitSetup *unit_setup) {
        unit_setup->tree->nodes[unit_setup->slot].unanswered = true;
        if (unit_setup->retry_usec != 0)
                return;
        unit_setup->backoff_usec = min_u64(2 * unit_setup->backoff_usec + SEC(1), BACKOFF_MOST_USEC);
        unit_setup->retry_usec = clock_now_usec() + unit_setup->backoff_usec;
}

static void reopen_questions(UnitSetup *unit_setup) {
        Tree *tree = unit_setup->tree;

        unit_setup->retry_usec = 0;
        for (Node *node = tree->nodes; node < tree->nodes + tree->n_slots; node++)
                if (node->unanswered)
                        node->inquired = node->unanswered = false;
}

/* systemd takes back the controllers that it does not know to be needed when a unit starts again. */
static void check_controllers(Tree *tree, Slot slot, unsigned needed) {
        const Cgroup *cgroup = &tree->cgroups[slot];
        Node *parent = &tree->nodes[cgroup->parent];
        char names[128];

        if (tree->nodes[slot].controllers_checked)
                return;
        tree->nodes[slot].controllers_checked = true;
        if (cgroup->born_usec == 0 || !(needed & parent->controlled))
                return;
        _cleanup_close_ int fd = cgroup_open_exactly(tree->fs, cgroup->path, cgroup->id);
        if (fd < 0 || file_read(fd, "cgroup.controllers", names, sizeof(names)) < 0)
                return;
        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                if ((needed & BIT(resource)) && !text_has_word(names, resource_names[resource]))
                        parent->controlled &= ~BIT(resource);
}

void unit_setup_advance(UnitSetup *unit_setup) {
        Tree *tree = unit_setup->tree;
        Slot uninquired = SLOT_NONE;

        if (unit_setup_is_due(unit_setup))
                reopen_questions(unit_setup);
        if (clock_now_usec() < unit_setup->busy_until_usec)
                return;
        tree_refresh_inherited(tree);
        FOREACH_CGROUP(slot, tree->cgroups, tree->n_slots) {
                const Cgroup *cgroup = &tree->cgroups[slot];
                unsigned needed = slot == SLOT_ROOT ? 0 : controllers_needed(tree->config, cgroup);

                if (needed != 0)
                        check_controllers(tree, slot, needed);
                if (needed != 0 && (needed & ~tree->nodes[cgroup->parent].controlled)) {
                        tree->nodes[cgroup->parent].controlled |= needed;
                        send_request(unit_setup, HELPER_ENABLE_CONTROLLERS, cgroup->parent, needed);
                        return;
                }
                /* Those that the operator offered come first: they are the likeliest to be frozen. */
                if (!tree->nodes[slot].inquired && cgroup->membership.offered_to &&
                    is_system_service(cgroup->path) &&
                    (uninquired == SLOT_NONE || cgroup->membership.offered_to != cgroup->membership.by_host))
                        uninquired = slot;
        }
        if (uninquired != SLOT_NONE) {
                tree->nodes[uninquired].inquired = true;
                if (!send_request(unit_setup, HELPER_HAS_WATCHDOG, uninquired, 0))
                        note_unanswered(unit_setup);
        }
}

static void tell_controllers(const UnitSetup *unit_setup, const char *path, const HelperReply *reply) {
        bool io = unit_setup->resources & BIT(RESOURCE_IO), cpu = unit_setup->resources & BIT(RESOURCE_CPU);
        const char *names = io && cpu ? "io and cpu controllers" : io ? "io controller" : "cpu controller";

        if (reply->result < 0)
                limitation_set(
                        LIMITATION_CONTROLLERS,
                        "Cannot enable the %s in %s (%s), so some throttles are unavailable there: allow them on cgroup v2.",
                        names, ESCAPED(path), ESCAPED(reply->detail));
        else if (path_is_system_unit(path) || strcmp(path, "/") == 0)
                log_info("Enabled the %s in %s.", names, ESCAPED(path));
}

void unit_setup_take_reply(UnitSetup *unit_setup, const HelperReply *reply) {
        Tree *tree = unit_setup->tree;
        const Cgroup *cgroup = &tree->cgroups[unit_setup->slot];

        unit_setup->busy_until_usec = 0;
        /* An error about a cgroup that is just leaving means nothing. */
        _cleanup_close_ int fd =
                cgroup->id == reply->id ? cgroup_open_exactly(tree->fs, cgroup->path, cgroup->id) : -ENOENT;
        if (fd >= 0) {
                if (reply->kind == HELPER_ENABLE_CONTROLLERS)
                        tell_controllers(unit_setup, cgroup->path, reply);
                else if (reply->result < 0)
                        note_unanswered(unit_setup);
                else
                        tree_set_trait(tree, unit_setup->slot, TRAIT_WATCHDOG, reply->result > 0);
                if (reply->detail[0] && (reply->kind == HELPER_HAS_WATCHDOG || reply->result == 0))
                        limitation_set(
                                LIMITATION_SYSTEMD,
                                "Cannot ask systemd about %s (%s), so watchdogs may go unnoticed and controllers may not survive daemon-reload: check that D-Bus runs.",
                                ESCAPED(cgroup->path), ESCAPED(reply->detail));
        }
        unit_setup_advance(unit_setup);
}
