/* SPDX-License-Identifier: MIT */
#pragma once

/* Judges whether each ending was needed, and whether something gentler was left. */

#include "tests/sim/judge/referee.h"

/* After each tick. */
void note_memory_shortage(Referee *referee);

/* For the orders of the latest frame. */
void judge_endings(Referee *referee);
