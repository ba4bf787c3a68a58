/* SPDX-License-Identifier: MIT */
#include "actions/enabled_controllers.h"

#include <stdio.h>
#include <string.h>

#include "actions/undo.h"
#include "common/base/controllers.h"

typedef struct Enabling {
        EnabledControllers *enabled;
        Ledger *ledger;
        const char *name;
} Enabling;

static void forget(EnabledControllers *enabled, Ledger *ledger, unsigned index) {
        ledger_remove(ledger, &enabled->table[index].entry);
        enabled->count--;
        memmove(&enabled->table[index], &enabled->table[index + 1],
                (enabled->count - index) * sizeof(EnabledController));
}

static int record(int dir_fd, const char *path, void *userdata) {
        const Enabling *enabling = userdata;
        EnabledControllers *enabled = enabling->enabled;
        EnabledController added = { .cgroup_id = cgroup_id_of(dir_fd), .name = enabling->name };
        UndoRecord undo = { UNDO_CONTROLLER, .controller.cgroup.id = added.cgroup_id };

        /* systemd has disabled it since. */
        for (unsigned i = enabled->count; i-- > 0;)
                if (enabled->table[i].cgroup_id == added.cgroup_id &&
                    strcmp(enabled->table[i].name, added.name) == 0)
                        forget(enabled, enabling->ledger, i);
        if (enabled->count == ELEMENTSOF(enabled->table))
                return -ENOSPC;
        snprintf(undo.controller.cgroup.path, CGROUP_PATH_MAX, "%s", path);
        snprintf(undo.controller.name, sizeof(undo.controller.name), "%s", added.name);
        int r = ledger_add(enabling->ledger, &undo, &added.entry);
        if (r == 0)
                enabled->table[enabled->count++] = added;
        return r;
}

int enabled_controllers_add(EnabledControllers *enabled, const Cgroupfs *fs, Ledger *ledger, const char *path,
                            Knob knob) {
        const char *name = knob_types[knob].controller;

        return controller_enable(fs, path, name, controller_changes_shares(fs, name) ? record : NULL,
                                 &(Enabling){ enabled, ledger, name });
}

static bool is_needed(const char *name, unsigned claimed_knobs) {
        for (Knob knob = 0; knob < KNOB_COUNT; knob++)
                if ((claimed_knobs & BIT(knob)) && knob_types[knob].controller &&
                    strcmp(knob_types[knob].controller, name) == 0)
                        return true;
        return false;
}

void enabled_controllers_release(EnabledControllers *enabled, const Cgroupfs *fs, Ledger *ledger,
                                 unsigned claimed_knobs) {
        for (unsigned i = enabled->count; i-- > 0;) {
                UndoRecord undo;

                if (!is_needed(enabled->table[i].name, claimed_knobs) &&
                    ledger_read(ledger, enabled->table[i].entry, &undo) == 0 &&
                    undo_controller(fs, &undo.controller) >= 0)
                        forget(enabled, ledger, i);
        }
}
