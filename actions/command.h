/* SPDX-License-Identifier: MIT */
#pragma once

/* An operator's command: no shell, a time limit, and output that is read and thrown away. */

#include "common/model/event.h"
#include "common/protocol/helper_request.h"

/* Allocates nothing. */
void invocation_init(Invocation *invocation, Command command, uint64_t timeout_usec, const Event *event);
bool invocation_is_sound(const Invocation *invocation);

/* Blocks. Returns 0; or -errno, with what went wrong and the start of the output in `detail`. The command is
 * killed if `owner_fd`, which may be negative, hangs up. */
int command_run(const Invocation *invocation, int owner_fd, char *detail, size_t size);
