/* SPDX-License-Identifier: MIT */
#include "actions/stop_request.h"

#include <signal.h>

#include "actions/victim.h"
#include "common/base/process.h"
#include "common/model/runtime_layout.h"

/* An image may choose any signal to be stopped by. These come by themselves. */
#define UNASKED_SIGNALS                                                                                      \
        (BIT(SIGALRM - 1) | BIT(SIGVTALRM - 1) | BIT(SIGPROF - 1) | BIT(SIGCHLD - 1) | BIT(SIGIO - 1) |      \
         BIT(SIGURG - 1))

StopWatch stop_watch_begin(int dir_fd, const char *path) {
        Survey survey;

        if (!path_is_in_container(path) || survey_take(dir_fd, (SurveyOptions){ 0 }, &survey) < 0 ||
            survey.n_processes == 0)
                return (StopWatch){ 0 };
        return (StopWatch){ survey.main.pid, process_pending_signals(survey.main.pid) };
}

bool stop_is_requested(const StopWatch *watch) {
        return watch->pid != 0 &&
               (process_pending_signals(watch->pid) & ~(watch->earlier_signals | UNASKED_SIGNALS));
}
