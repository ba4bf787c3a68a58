/* SPDX-License-Identifier: MIT */
#pragma once

/* An operator's pause, resume and release, from a request to an Instruction for policy. */

#include "common/base/text.h"
#include "daemon/report/control.h"
#include "policy/policy.h"

/* INSTRUCTION_KIND_COUNT if the command is none of these. */
InstructionKind instruction_kind_of(const char *command);

/* False, with the reason added to `error`, if it cannot be done. */
bool instruction_parse(const ControlRequest *request, const Policy *policy, const Frame *frame,
                       Instruction *ret, Text *error);

/* Once policy has obeyed it. Returns the reply. */
json_t *instruction_conclude(const Instruction *instruction, const Policy *policy,
                             const Decisions *decisions);

/* A pause outlives the daemon, though not the boot: a restart must not bring back what an operator has
 * stopped. */
bool pause_load(Instruction *ret);
