/* SPDX-License-Identifier: MIT */
#pragma once

/* The control socket: one JSON object a line each way, one request a connection.
 *
 *     {"version": 1, "command": "status"}
 *     {"version": 1, "ok": true, ...}   or   {"version": 1, "ok": false, "error": "..."} */

#define RUNTIME_DIR "/run/reliefd"
#define CONTROL_SOCKET_PATH RUNTIME_DIR "/control"
#define CONTROL_VERSION 1
#define CONTROL_REQUEST_MAX 1024
