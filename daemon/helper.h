/* SPDX-License-Identifier: MIT */
#pragma once

/* The helper process runs commands, talks to systemd and reads the journal, each request in a child of its
 * own. The daemon itself never forks once it has threads and locked memory. */

#include "common/base/cgroupfs.h"

/* Returns the socket for requests. The helper leaves when that is closed. */
int helper_start(const Cgroupfs *fs);
