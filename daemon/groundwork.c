/* SPDX-License-Identifier: MIT */
#include "daemon/groundwork.h"

#include <stdio.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/limitation.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define ERRAND_TIMEOUT_USEC SEC(20)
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
                bool is_target = cgroup->standing.target_of & ~cgroup->membership.by_host & BIT(r);

                if (rule->mode != MODE_ENFORCE || rule->n_steps == 0)
                        continue;
                if (is_target || (cgroup->membership.watched_by & BIT(r)))
                        resources |= rule->causes & BIT(RESOURCE_IO);
                if (is_target && rule_throttles(config, rule))
                        resources |= rule->causes & BIT(RESOURCE_CPU);
        }
        return resources;
}

static void send_errand(Groundwork *groundwork, ErrandKind kind, Slot slot, unsigned resources) {
        const Cgroup *cgroup = &groundwork->tree->cgroups[slot];
        Errand errand = { .kind = kind,
                          .id = cgroup->id,
                          .resources = resources,
                          .invocation.timeout_usec = ERRAND_TIMEOUT_USEC };

        snprintf(errand.path, sizeof(errand.path), "%s", cgroup->path);
        groundwork->slot = slot;
        groundwork->resources = resources;
        if (errand_send(groundwork->helper_fd, &errand) == 0)
                groundwork->busy_until_usec = clock_now_usec() + 2 * ERRAND_TIMEOUT_USEC;
}

static bool is_system_service(const char *path) {
        return path_is_system_unit(path) && strcmp(strrchr(path, '.'), ".service") == 0;
}

bool groundwork_is_due(const Groundwork *groundwork) {
        return groundwork->retry_usec != 0 && clock_now_usec() >= groundwork->retry_usec;
}

static void note_unanswered(Groundwork *groundwork) {
        groundwork->tree->nodes[groundwork->slot].unanswered = true;
        if (groundwork->retry_usec != 0)
                return;
        groundwork->backoff_usec = min_u64(2 * groundwork->backoff_usec + SEC(1), BACKOFF_MOST_USEC);
        groundwork->retry_usec = clock_now_usec() + groundwork->backoff_usec;
}

static void reopen_questions(Groundwork *groundwork) {
        Tree *tree = groundwork->tree;

        groundwork->retry_usec = 0;
        for (Node *node = tree->nodes; node < tree->nodes + tree->n_slots; node++)
                if (node->unanswered)
                        node->inquired = node->unanswered = false;
}

void groundwork_advance(Groundwork *groundwork) {
        Tree *tree = groundwork->tree;
        Slot uninquired = SLOT_NONE;

        if (groundwork_is_due(groundwork))
                reopen_questions(groundwork);
        if (clock_now_usec() < groundwork->busy_until_usec)
                return;
        tree_refresh_standing(tree);
        FOREACH_CGROUP(slot, tree->cgroups, tree->n_slots) {
                const Cgroup *cgroup = &tree->cgroups[slot];
                unsigned needed = slot == SLOT_ROOT ? 0 : controllers_needed(tree->config, cgroup);

                if (needed != 0 && (needed & ~tree->nodes[cgroup->parent].controlled)) {
                        tree->nodes[cgroup->parent].controlled |= needed;
                        send_errand(groundwork, ERRAND_ENABLE_CONTROLLERS, cgroup->parent, needed);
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
                send_errand(groundwork, ERRAND_HAS_WATCHDOG, uninquired, 0);
        }
}

static void tell_controllers(const Groundwork *groundwork, const char *path, const ErrandReply *reply) {
        bool io = groundwork->resources & BIT(RESOURCE_IO), cpu = groundwork->resources & BIT(RESOURCE_CPU);
        const char *names = io && cpu ? "io and cpu controllers" : io ? "io controller" : "cpu controller";

        if (reply->result < 0)
                limitation_set(
                        LIMITATION_CONTROLLERS,
                        "Cannot enable the %s in %s (%s), so some throttles are unavailable there: allow them on cgroup v2.",
                        names, ESCAPED(path), ESCAPED(reply->detail));
        else if (path_is_system_unit(path) || strcmp(path, "/") == 0)
                log_info("Enabled the %s in %s.", names, ESCAPED(path));
}

void groundwork_take_reply(Groundwork *groundwork, const ErrandReply *reply) {
        Tree *tree = groundwork->tree;
        const Cgroup *cgroup = &tree->cgroups[groundwork->slot];

        groundwork->busy_until_usec = 0;
        /* An error about a cgroup that is just leaving means nothing. */
        _cleanup_close_ int fd =
                cgroup->id == reply->id ? cgroup_open_exactly(tree->fs, cgroup->path, cgroup->id) : -ENOENT;
        if (fd >= 0) {
                if (reply->kind == ERRAND_ENABLE_CONTROLLERS)
                        tell_controllers(groundwork, cgroup->path, reply);
                else if (reply->result < 0)
                        note_unanswered(groundwork);
                else
                        tree_set_trait(tree, groundwork->slot, TRAIT_WATCHDOG, reply->result > 0);
                if (reply->detail[0] && (reply->kind == ERRAND_HAS_WATCHDOG || reply->result == 0))
                        limitation_set(
                                LIMITATION_SYSTEMD,
                                "Cannot ask systemd about %s (%s), so watchdogs may go unnoticed and controllers may not survive daemon-reload: check that D-Bus runs.",
                                ESCAPED(cgroup->path), ESCAPED(reply->detail));
        }
        groundwork_advance(groundwork);
}
