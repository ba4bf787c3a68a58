/* SPDX-License-Identifier: MIT */
#include "tools/gateway/answer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/log.h"
#include "common/base/text.h"

Answer answer_of(const char *outcome, const char *format, ...) {
        Answer answer = { .outcome = outcome };
        char text[sizeof(answer.detail)];
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(text, sizeof(text), format, arguments);
        va_end(arguments);
        escaped(text, answer.detail, sizeof(answer.detail));
        return answer;
}

bool answer_is_done(const Answer *answer) {
        return strcmp(answer->outcome, "done") == 0;
}

bool is_order(const json_t *message) {
        return strcmp(string_at(message, "type"), "order") == 0;
}

void answer_order(unsigned uplink, const json_t *message, const Answer *answer) {
        if (is_order(message))
                uplink_send(uplink, json_pack("{ss sI ss ss}", "type", "result", "token",
                                              integer_at(message, "token"), "outcome", answer->outcome,
                                              "detail", answer->detail));
}

void grievance_note(Grievance *last, const char *what, const Answer *answer) {
        const char *detail = answer_is_done(answer) ? "" : answer->detail;

        if (detail[0] && strcmp(detail, last->detail) != 0)
                log_warning("Cannot %s: %s", what, detail);
        snprintf(last->detail, sizeof(last->detail), "%s", detail);
}
