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

/* Blame needs the io controller's figures. Workloads that only "targets = host" offers are too many to change
 * the host for. */
static bool needs_io_controller(const Config *config, const Cgroup *cgroup) {
        uint32_t rules =
                (cgroup->inherited.target_of & ~cgroup->membership.by_host) | cgroup->membership.watched_by;

        for (unsigned r = 0; r < config->n_rules; r++)
                if ((rules & BIT(r)) && config->rules[r].mode == MODE_ENFORCE &&
                    config->rules[r].n_steps > 0 && (config->rules[r].causes & BIT(RESOURCE_IO)))
                        return true;
        return false;
}

static bool send_request(UnitSetup *unit_setup, HelperRequestKind kind, Slot slot) {
        const Cgroup *cgroup = &unit_setup->tree->cgroups[slot];
        HelperRequest request = { .kind = kind,
                                  .id = cgroup->id,
                                  .invocation.timeout_usec = HELPER_TIMEOUT_USEC };

        snprintf(request.path, sizeof(request.path), "%s", cgroup->path);
        unit_setup->slot = slot;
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
        slot_set_add(&unit_setup->unanswered, unit_setup->slot);
        if (unit_setup->retry_usec != 0)
                return;
        unit_setup->backoff_usec = min_u64(2 * unit_setup->backoff_usec + SEC(1), BACKOFF_MOST_USEC);
        unit_setup->retry_usec = clock_now_usec() + unit_setup->backoff_usec;
}

static void note_question(UnitSetup *unit_setup, Slot slot) {
        const Cgroup *cgroup = &unit_setup->tree->cgroups[slot];
        bool is_open = cgroup_is_live(cgroup) && !unit_setup->tree->nodes[slot].inquired &&
                       cgroup->membership.offered_to && is_system_service(cgroup->path);
        bool is_named = cgroup->membership.offered_to != cgroup->membership.by_host;

        slot_set_put(&unit_setup->named, slot, is_open && is_named);
        slot_set_put(&unit_setup->unnamed, slot, is_open && !is_named);
}

static void reopen_questions(UnitSetup *unit_setup) {
        Tree *tree = unit_setup->tree;

        unit_setup->retry_usec = 0;
        FOREACH_IN_SET(slot, &unit_setup->unanswered, tree->n_slots) {
                tree->nodes[slot].inquired = false;
                note_question(unit_setup, slot);
        }
        unit_setup->unanswered = (SlotSet){ 0 };
}

/* systemd takes back the controllers that it does not know to be needed when a unit starts again. Siblings
 * have the same ones, so the parent that was checked last needs no second look. */
static void check_controllers(Tree *tree, Slot slot, Slot *last_parent) {
        const Cgroup *cgroup = &tree->cgroups[slot];
        Node *parent = &tree->nodes[cgroup->parent];
        char names[128];

        if (tree->nodes[slot].controllers_checked)
                return;
        tree->nodes[slot].controllers_checked = true;
        if (cgroup->born_usec == 0 || !parent->controlled || cgroup->parent == *last_parent)
                return;
        _cleanup_close_ int fd = cgroup_open_exactly(tree->fs, cgroup->path, cgroup->id);
        if (fd < 0 || file_read(fd, "cgroup.controllers", names, sizeof(names)) < 0)
                return;
        parent->controlled = text_has_word(names, "io");
        *last_parent = cgroup->parent;
}

/* Returns whether it made a request. */
static bool enable_next_controller(UnitSetup *unit_setup) {
        Tree *tree = unit_setup->tree;
        Slot last_parent = SLOT_NONE;

        FOREACH_IN_SET(slot, &unit_setup->unchecked, tree->n_slots) {
                const Cgroup *cgroup = &tree->cgroups[slot];

                slot_set_remove(&unit_setup->unchecked, slot);
                if (slot == SLOT_ROOT || !cgroup_is_live(cgroup) ||
                    !needs_io_controller(tree->config, cgroup))
                        continue;
                check_controllers(tree, slot, &last_parent);
                if (!tree->nodes[cgroup->parent].controlled) {
                        tree->nodes[cgroup->parent].controlled = true;
                        send_request(unit_setup, HELPER_ENABLE_IO, cgroup->parent);
                        return true;
                }
        }
        return false;
}

/* Those that the operator offered come first: they are the likeliest to be frozen. */
static void ask_next_question(UnitSetup *unit_setup) {
        Tree *tree = unit_setup->tree;
        Slot slot = slot_set_next(&unit_setup->named, 0, tree->n_slots);

        if (slot >= tree->n_slots)
                slot = slot_set_next(&unit_setup->unnamed, 0, tree->n_slots);
        if (slot >= tree->n_slots)
                return;
        tree->nodes[slot].inquired = true;
        note_question(unit_setup, slot);
        if (!send_request(unit_setup, HELPER_HAS_WATCHDOG, slot))
                note_unanswered(unit_setup);
}

void unit_setup_advance(UnitSetup *unit_setup) {
        FOREACH_IN_SET(slot, &unit_setup->tree->revised, CGROUPS_MAX) {
                slot_set_add(&unit_setup->unchecked, slot);
                note_question(unit_setup, slot);
        }
        if (unit_setup_is_due(unit_setup))
                reopen_questions(unit_setup);
        if (clock_now_usec() >= unit_setup->busy_until_usec && !enable_next_controller(unit_setup))
                ask_next_question(unit_setup);
}

static void tell_io_controller(const char *path, int result) {
        if (result < 0)
                limitation_set(
                        LIMITATION_CONTROLLERS,
                        "Cannot enable the io controller in %s (%s), so some throttles are unavailable there: allow it on cgroup v2.",
                        ESCAPED(path), error_text(result));
        else if (result > 0 && (path_is_system_unit(path) || strcmp(path, "/") == 0))
                log_info("Enabled the io controller in %s.", ESCAPED(path));
}

void unit_setup_take_reply(UnitSetup *unit_setup, const HelperReply *reply) {
        Tree *tree = unit_setup->tree;
        const Cgroup *cgroup = &tree->cgroups[unit_setup->slot];

        unit_setup->busy_until_usec = 0;
        /* An error about a cgroup that is just leaving means nothing. */
        _cleanup_close_ int fd =
                cgroup->id == reply->id ? cgroup_open_exactly(tree->fs, cgroup->path, cgroup->id) : -ENOENT;
        if (fd >= 0) {
                if (reply->kind == HELPER_ENABLE_IO)
                        tell_io_controller(cgroup->path, reply->result);
                else if (reply->result < 0)
                        note_unanswered(unit_setup);
                else
                        tree_set_trait(tree, unit_setup->slot, TRAIT_WATCHDOG, reply->result > 0);
                if (reply->detail[0])
                        limitation_set(
                                LIMITATION_SYSTEMD,
                                "Cannot ask systemd about %s (%s), so watchdogs may go unnoticed and controllers may not survive daemon-reload: check that D-Bus runs.",
                                ESCAPED(cgroup->path), ESCAPED(reply->detail));
        }
}
