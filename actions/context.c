/* SPDX-License-Identifier: MIT */
#include "actions/context.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/clock.h"

CgroupRef cgroup_ref(const Cgroup *cgroup) {
        CgroupRef ref = { .id = cgroup->id };

        snprintf(ref.path, sizeof(ref.path), "%s", cgroup->path);
        return ref;
}

Result result_of(int error) {
        Result result = { .outcome = OUTCOME_DONE, .at_usec = clock_now_usec() };

        if (error_is_gone(error)) {
                result.outcome = OUTCOME_GONE;
        } else if (error == ERROR_REFUSED) {
                result.outcome = OUTCOME_REFUSED;
        } else if (error < 0) {
                result.outcome =
                        error == -EROFS || error == -EOPNOTSUPP ? OUTCOME_UNAVAILABLE : OUTCOME_FAILED;
                result.error = -error;
        }
        return result;
}

Result result_with_detail(Outcome outcome, const char *format, ...) {
        Result result = { .outcome = outcome, .at_usec = clock_now_usec() };
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(result.detail, sizeof(result.detail), format, arguments);
        va_end(arguments);
        return result;
}

Result result_of_recording(int error) {
        return error == -ENOSPC ? result_with_detail(OUTCOME_UNAVAILABLE, "the undo ledger has no room")
                                : result_of(error);
}

void context_post(ActionContext *context, uint32_t token, const Result *result) {
        if (token == 0 || context->n_results == RESULTS_QUEUED_MAX)
                return;
        context->results[context->n_results] = *result;
        context->results[context->n_results++].token = token;
}
