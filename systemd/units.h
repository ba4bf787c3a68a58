/* SPDX-License-Identifier: MIT */
#pragma once

/* Requests to the system's service manager. They block and allocate, so only the helper makes them.
 * Each returns -errno on failure, with systemd's words for it in the reply's detail. */

#include "common/protocol/helper_request.h"

/* Waits for the job to finish. */
int unit_run_verb(const HelperRequest *request, HelperReply *reply);

/* It keeps its connection for the next call. */
int unit_has_watchdog(const HelperRequest *request, HelperReply *reply);

/* Starts an empty slice of this name that asks for the io controller. systemd then keeps that
 * enabled for all of its siblings, through any daemon-reload, until `owner`'s unit stops. */
int unit_start_anchor(const HelperRequest *request, const char *name, pid_t owner, HelperReply *reply);

/* As a service that runs once. -EPROTO: the command has failed. */
int unit_run_as_user(const HelperRequest *request, const char *user, const char *const argv[],
                     HelperReply *reply);
