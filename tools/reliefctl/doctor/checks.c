/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/doctor/checks.h"

#include <string.h>

static const char *const grade_words[] = { "ok", "warning", "failed" };

void note(json_t *checks, const char *check, Grade grade, const char *message, const char *fix) {
        json_array_append_new(checks, json_pack("{ss ss ss ss*}", "check", check, "result",
                                                grade_words[grade], "message", message, "fix", fix));
}

Grade grade_of(const json_t *check) {
        Grade grade = GRADE_FAILED;

        while (grade > GRADE_OK && strcmp(string_at(check, "result"), grade_words[grade]) != 0)
                grade--;
        return grade;
}
