/* SPDX-License-Identifier: MIT */
#pragma once

/* Judges whom each step touches, and when it comes. */

#include "tests/sim/judge/referee.h"

typedef struct StepJudge {
        const Deed *last_steps[TROUBLES_MAX]; /* the first deed of each trouble's latest step */
} StepJudge;

/* For the deeds from `first` on, which the latest frame has asked for. */
void judge_steps(StepJudge *judge, Referee *referee, unsigned first);
