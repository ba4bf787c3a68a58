/* SPDX-License-Identifier: MIT */
#include "actions/setting.h"

#include "actions/undo.h"
#include "common/base/file.h"

#define GROWTH_SLACK_BYTES MIB(8)
#define CPU_PERIOD_MOST_USEC SEC(1)

/* systemd disables a controller that no unit asks for, and the knob goes with it. */
static int read_enabling(const Setting *setting, const Cgroupfs *fs, int dir_fd, KnobValue *ret) {
        const char *controller = knob_controller(setting->record.knob);
        int r = knob_read(dir_fd, setting->record.knob, setting->record.device, ret);

        if (!error_is_gone(r) || !controller)
                return r;
        if (cgroup_enable_controller(fs, setting->record.cgroup.path, controller) == 0)
                r = knob_read(dir_fd, setting->record.knob, setting->record.device, ret);
        return r < 0 && cgroup_read_event(dir_fd, "populated ") >= 0 ? -EOPNOTSUPP : r;
}

static bool is_foreign(const Setting *setting, int dir_fd, const KnobValue *found) {
        if (!setting_is_ours(setting))
                return setting->record.knob == KNOB_FREEZE &&
                       (found->numbers[0] != 0 || cgroup_read_event(dir_fd, "frozen ") > 0);
        /* daemon-reload puts a limit back to its original. A thaw is never such an accident: it comes from
         * an operator, or from systemd stopping the unit. */
        return !knob_values_equal(found, &setting->written) &&
               (setting->record.knob == KNOB_FREEZE || !knob_values_equal(found, &setting->record.original));
}

/* Just above what is in use, the limit stops growth and the write has nothing to reclaim. */
static KnobValue next_memory_high(int dir_fd, const KnobValue *found, const KnobValue *goal,
                                  bool may_reclaim) {
        uint64_t used_bytes = 0, high_bytes = found->numbers[0];

        file_read_number(dir_fd, "memory.current", &used_bytes);
        uint64_t step_bytes = may_reclaim ? less_by(min_u64(high_bytes, used_bytes), RECLAIM_STEP_BYTES)
                                          : used_bytes + GROWTH_SLACK_BYTES;
        return (KnobValue){ { max_u64(min_u64(step_bytes / MIB(1) * MIB(1), high_bytes),
                                      goal->numbers[0]) } };
}

/* The kernel refuses a quota below cpu.max.burst, so the same share is given over a longer period. */
static KnobValue cpu_max_above_burst(int dir_fd, KnobValue goal) {
        uint64_t burst_usec = 0;

        file_read_number(dir_fd, "cpu.max.burst", &burst_usec);
        if (goal.numbers[0] >= burst_usec)
                return goal;
        return (KnobValue){ { burst_usec, min_u64(goal.numbers[1] * burst_usec / goal.numbers[0],
                                                  CPU_PERIOD_MOST_USEC) } };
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
        _cleanup_close_ int fd = options.is_new_step || !setting_is_ours(setting)
                                         ? guard_open(&context->guard, &setting->record.cgroup)
                                         : cgroup_open_exactly(context->fs, setting->record.cgroup.path,
                                                               setting->record.cgroup.id);
        KnobValue found;

        if (fd < 0)
                return result_of(fd);
        int r = read_enabling(setting, context->fs, fd, &found);
        if (r == -EOPNOTSUPP)
                return result_with_detail(OUTCOME_UNAVAILABLE,
                                          "the %s controller cannot be enabled on cgroup v2 for it",
                                          knob_controller(setting->record.knob));
        if (r < 0)
                return result_of(r);
        if (is_foreign(setting, fd, &found)) {
                setting_restore(setting, context);
                return result_with_detail(OUTCOME_FOREIGN, "%s", knob_file(setting->record.knob));
        }
        if (!setting_is_ours(setting) && (r = take_over(setting, context, &found)) < 0)
                return result_of(r);

        KnobValue goal = knob_strictest(setting->record.knob, &setting->record.original, limit);
        if (setting->record.knob == KNOB_CPU_MAX)
                goal = cpu_max_above_burst(fd, goal);
        KnobValue next = setting->record.knob == KNOB_MEMORY_HIGH
                                 ? next_memory_high(fd, &found, &goal, options.may_reclaim)
                                 : goal;
        Result result = result_of(0);

        setting->written = found;
        if (!knob_values_equal(&next, &found)) {
                r = intend(setting, context, &found, &next)
                            ?: knob_write(fd, setting->record.knob, setting->record.device, &next);
                if (r < 0)
                        return result_of(r);
                setting->written = next;
                /* An operator who later chooses the value before this one must be able to keep it. */
                intend(setting, context, &next, &next);
        }
        if (!knob_values_equal(&next, &goal) ||
            (setting->record.knob == KNOB_FREEZE && cgroup_read_event(fd, "frozen ") == 0))
                result.outcome = OUTCOME_STARTED;
        return result;
}

Result setting_restore(Setting *setting, ActionContext *context) {
        int r = setting_is_ours(setting) ? undo_knob(context->fs, &setting->record) : 0;

        return result_of(r < 0 ? r : ledger_remove(context->ledger, &setting->entry));
}
