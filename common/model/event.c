/* SPDX-License-Identifier: MIT */
#include "common/model/event.h"

const char *const event_type_names[EVENT_TYPE_COUNT] = {
        [EVENT_INCIDENT] = "incident",   [EVENT_ACTION] = "action",     [EVENT_SKIPPED] = "skipped",
        [EVENT_DISMISSED] = "dismissed", [EVENT_RELEASED] = "released", [EVENT_RESOLVED] = "resolved",
        [EVENT_EXHAUSTED] = "exhausted", [EVENT_OPERATOR] = "operator", [EVENT_UPDATE] = "update",
        [EVENT_CHECKED] = "checked",
};

const char *const instruction_names[INSTRUCTION_KIND_COUNT] = { "pause", "resume", "release" };

const char *const reason_words[REASON_COUNT] = {
#define X(constant, word, clause) word,
        REASONS(X)
#undef X
};

const char *const reason_clauses[REASON_COUNT] = {
#define X(constant, word, clause) clause,
        REASONS(X)
#undef X
};

Reason outcome_reason(Outcome outcome) {
        static const Reason reasons[] = {
                [OUTCOME_STARTED] = REASON_OK,
                [OUTCOME_DONE] = REASON_OK,
                [OUTCOME_GONE] = REASON_GONE,
                [OUTCOME_REFUSED] = REASON_REFUSED,
                [OUTCOME_FOREIGN] = REASON_FOREIGN,
                [OUTCOME_UNAVAILABLE] = REASON_UNAVAILABLE,
                [OUTCOME_FAILED] = REASON_FAILED,
                [OUTCOME_DENIED] = REASON_BUDGET,
                [OUTCOME_ASKED_TO_STOP] = REASON_ASKED_TO_STOP,
        };

        return reasons[outcome];
}
