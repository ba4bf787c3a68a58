/* SPDX-License-Identifier: MIT */
#pragma once

/* The link between reliefd and relief-gateway: one lasting connection, and a JSON object a line each way.
 * It is private to a release, so the messages may change freely. docs/architecture.md lists them. */

#include "common/model/units.h"
#include "common/protocol/control.h"

/* Only root can pass through the outer folder. The gateway is given the inner one as a mount. */
#define LINK_OUTER_DIR RUNTIME_DIR "/private"
#define LINK_DIR LINK_OUTER_DIR "/link"
#define LINK_SOCKET_NAME "socket"

#define LINK_REPORT_MAX 1024 /* a line from the gateway */
#define SNAPSHOT_WORKLOADS_MAX 1000

#define API_TIMEOUT_USEC SEC(10)
#define WEBHOOK_TRIES 3
