/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/protocol/helper_request.h"

/* Shows the request's two words, a summary and a body, to the user who owns its cgroup. Blocks. */
int desktop_notify(const HelperRequest *request, HelperReply *reply);
