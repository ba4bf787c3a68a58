/* SPDX-License-Identifier: MIT */
#pragma once

/* The helper process runs commands, talks to systemd and reads the journal, each request in a child of its
 * own. The daemon itself never forks once it has threads and locked memory. */

/* In that process. Returns when the socket for requests is closed, and the last of them is done. */
void helper_serve(int fd);
