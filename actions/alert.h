/* SPDX-License-Identifier: MIT */
#pragma once

/* What a user reads on their desktop about a step against one of their programs. */

#include "common/model/event.h"
#include "common/protocol/helper_request.h"

/* For the owner of `path`, which is one of the event's members. Allocates nothing. */
void alert_request_init(HelperRequest *request, const Event *event, const char *path);
