/* SPDX-License-Identifier: MIT */

/* The alert action. The helper process has it delivered. */

#include "actions/alert.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "actions/task.h"
#include "common/base/text.h"
#include "common/model/effect.h"
#include "common/model/targets.h"

#define NAME_BYTES_MAX 200

/* A desktop may take a notification for markup. */
static void add_name(Text *text, const Event *event, const char *path) {
        const Result *result = &event->result;
        const char *name =
                ESCAPED(result->process.pid != 0 && result->n_processes <= 1 ? result->process.name
                                                                             : path_unit_name(path));

        for (const char *c = name; *c && c < name + NAME_BYTES_MAX; c++)
                if (strchr("<>&", *c))
                        text_add(text, "\\x%02x", *c);
                else
                        text_add(text, "%c", *c);
}

static void add_summary(Text *text, const Event *event, const char *path) {
        add_name(text, event, path);
        text_add(text, event->action == ACTION_FREEZE  ? " was frozen"
                       : event->action != ACTION_ALERT ? " was ended"
                       : event->sufferer[0]            ? " is slowing the computer down"
                                                       : " is using up the memory");
}

static void add_body(Text *text, const Event *event) {
        static const char *const shortages[RESOURCE_COUNT] = { "Memory", "The disk's time", "CPU time" };
        bool is_warning = event->action == ACTION_ALERT;

        text_add(text, "%s %s short", shortages[event->cause], is_warning ? "is" : "was");
        if (event_count_members(event) == 1 && event->cause == RESOURCE_MEMORY) {
                text_add(text, ", and it %s ", is_warning ? "holds" : "held");
                text_add_bytes(text, event->use_bytes);
        } else if (event_count_members(event) == 1) {
                text_add(text, ", and it %s %.0f%%", is_warning ? "takes" : "took", 100 * event->use_share);
        }
        text_add(text, is_warning ? ". If this goes on, it may be slowed or ended, so save your work."
                       : event->action == ACTION_FREEZE ? ". It will go on when there is room."
                                                        : ".");
        text_add(text, " For details, run: sudo reliefctl explain %06" PRIx64, event->incident >> 40);
}

void alert_request_init(HelperRequest *request, const Event *event, const char *path) {
        Invocation *invocation = &request->invocation;
        Text summary = TEXT_IN(invocation->words);

        request->kind = HELPER_ALERT;
        snprintf(request->path, sizeof(request->path), "%s", path);
        add_summary(&summary, event, path);

        Text body = text_in(invocation->words + summary.length + 1,
                            sizeof(invocation->words) - summary.length - 1);
        add_body(&body, event);
        invocation->words_size = summary.length + body.length + 2;
        invocation->timeout_usec = action_types[ACTION_ALERT].defaults.timeout_usec;
}

static void prepare(Task *task, const Order *order, const Frame *frame) {
        (void)frame;
        alert_request_init(&task->helper_work->request, &order->context, task->cgroup.path);
}

static Result pass(Task *task, int dir_fd) {
        (void)task, (void)dir_fd;
        return result_of(0);
}

const TaskType task_alert = { .prepare = prepare, .start = pass, .goes_to_helper = true };
