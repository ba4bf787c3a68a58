/* SPDX-License-Identifier: MIT */
#include "actions/setting.h"

#include <stdio.h>

#include "actions/undo.h"

static bool has_lost_controller(const Setting *setting, int dir_fd, int error) {
        return error_is_gone(error) && setting_type(setting)->controller &&
               cgroup_read_event(dir_fd, "populated ") >= 0;
}

/* systemd disables a controller that no unit asks for, and the knob goes with it. */
static int read_enabling(Setting *setting, ActionContext *context, int dir_fd, KnobValue *ret) {
        const char *controller = setting_type(setting)->controller;
        int r = knob_read(dir_fd, setting->record.knob, setting->record.device, ret);

        if (!error_is_gone(r) || !controller)
                return r;
        int enabled = enabled_controllers_add(&context->enabled_controllers, context->fs, context->ledger,
                                              setting->record.cgroup.path, setting->record.knob);
        if (enabled == -ENOSPC)
                return enabled;
        r = enabled ?: knob_read(dir_fd, setting->record.knob, setting->record.device, ret);
        setting->has_lost_controller = has_lost_controller(setting, dir_fd, r);
        return r < 0 && cgroup_read_event(dir_fd, "populated ") >= 0 ? -EOPNOTSUPP : r;
}

static bool is_foreign(const Setting *setting, int dir_fd, const KnobValue *found, bool needs_stock) {
        const KnobType *type = setting_type(setting);

        if (needs_stock &&
            !knob_values_equal(setting_is_ours(setting) ? &setting->record.original : found, &type->stock))
                return true;
        if (!setting_is_ours(setting))
                return type->is_taken && type->is_taken(dir_fd, found);
        /* daemon-reload puts a limit back to its original. A thaw is never such an accident: it comes from
         * an operator, or from systemd stopping the unit. */
        return !knob_values_equal(found, &setting->written) &&
               (type->outlasts_daemon_reload || !knob_values_equal(found, &setting->record.original));
}

static int take_over(Setting *setting, ActionContext *context, const KnobValue *found) {
        setting->record.original = setting->record.previous = setting->record.intended = *found;
        return ledger_add(context->ledger, &(UndoRecord){ UNDO_KNOB, .knob = setting->record },
                          &setting->entry);
}

/* Before each write of a knob that now holds `found`. */
static int intend(Setting *setting, ActionContext *context, const KnobValue *found, const KnobValue *next) {
        setting->record.previous = *found;
        setting->record.intended = *next;
        return ledger_rewrite(context->ledger, setting->entry,
                              &(UndoRecord){ UNDO_KNOB, .knob = setting->record });
}

Result setting_apply(Setting *setting, ActionContext *context, Limit limit, ApplyOptions options) {
        const KnobType *type = setting_type(setting);
        const CgroupRef *cgroup = &setting->record.cgroup;
        _cleanup_close_ int fd =
                type->place == KNOB_ON_TARGETS && (options.is_new_step || !setting_is_ours(setting))
                        ? guard_open(&context->guard, cgroup)
                        : cgroup_open_exactly(context->fs, cgroup->path, cgroup->id);
        KnobValue found;

        setting->has_lost_controller = false;
        if (fd < 0)
                return result_of(fd);
        int r = read_enabling(setting, context, fd, &found);
        if (r == -EOPNOTSUPP)
                return result_with_detail(OUTCOME_UNAVAILABLE,
                                          "the %s controller cannot be enabled on cgroup v2 for it",
                                          setting_type(setting)->controller);
        if (r < 0)
                return result_of_recording(r);
        if (is_foreign(setting, fd, &found, options.needs_stock)) {
                setting_restore(setting, context);
                return result_with_detail(OUTCOME_FOREIGN, "%s", knob_file(setting->record.knob));
        }
        if (!setting_is_ours(setting) && type->holds_back_signals)
                setting->stop_watch = stop_watch_begin(fd, cgroup->path);
        if (stop_is_requested(&setting->stop_watch)) {
                setting_restore(setting, context);
                return result_with_detail(OUTCOME_ASKED_TO_STOP, "%s", "");
        }
        if (!setting_is_ours(setting) && (r = take_over(setting, context, &found)) < 0)
                return result_of_recording(r);

        KnobValue goal = type->value_for(&setting->record.original, limit);
        if (type->fit)
                goal = type->fit(fd, goal);
        KnobValue next = type->step ? type->step(fd, &found, &goal, options.may_reclaim) : goal;
        Result result = result_of(0);

        setting->written = found;
        if (!knob_values_equal(&next, &found)) {
                r = intend(setting, context, &found, &next)
                            ?: knob_write(fd, setting->record.knob, setting->record.device, &next);
                setting->has_lost_controller = has_lost_controller(setting, fd, r);
                if (r < 0)
                        return result_of(r);
                setting->written = next;
                /* An operator who later chooses the value before this one must be able to keep it. */
                intend(setting, context, &next, &next);
        }
        if (!knob_values_equal(&next, &goal) || (type->is_pending && type->is_pending(fd)))
                result.outcome = OUTCOME_STARTED;
        return result;
}

bool setting_is_intact(const Setting *setting, const ActionContext *context) {
        const KnobRecord *record = &setting->record;
        KnobValue found;

        return knob_read_by_path(context->fs, record->cgroup.path, record->knob, record->device, &found) ==
                       0 &&
               knob_values_equal(&found, &setting->written) && !stop_is_requested(&setting->stop_watch);
}

bool setting_watch(Setting *setting, const ActionContext *context) {
        const KnobType *type = setting_type(setting);
        /* The knob goes without a write if the parent disables its controller. */
        const char *files[] = { type->file, type->second_file,
                                type->controller ? "../cgroup.subtree_control" : NULL };
        char path[2 * CGROUP_PATH_MAX];
        bool is_watched = true;

        /* A signal that waits for a frozen container raises no alarm. */
        if (setting->stop_watch.pid != 0)
                return false;
        for (size_t i = 0; i < ELEMENTSOF(setting->watch_ids); i++) {
                if (!files[i])
                        continue;
                snprintf(path, sizeof(path), "%s%s/%s", context->fs->mount, setting->record.cgroup.path,
                         files[i]);
                int id = write_watch_add(&context->write_watch, path);
                if (id != setting->watch_ids[i])
                        write_watch_remove(&context->write_watch, setting->watch_ids[i]);
                setting->watch_ids[i] = id;
                is_watched &= id > 0;
        }
        return is_watched;
}

void setting_unwatch(const Setting *setting, const ActionContext *context) {
        for (size_t i = 0; i < ELEMENTSOF(setting->watch_ids); i++)
                write_watch_remove(&context->write_watch, setting->watch_ids[i]);
}

Result setting_restore(Setting *setting, ActionContext *context) {
        int r = setting_is_ours(setting) ? undo_knob(context->fs, &setting->record) : 0;

        if (r >= 0)
                ledger_remove(context->ledger, &setting->entry);
        return result_of(r < 0 ? r : 0);
}
