/* SPDX-License-Identifier: MIT */
#pragma once

/* Pressure files: a cgroup's own, or for the root of the whole host those in /proc. */

#include "common/model/config.h"

int pressure_open(int dir_fd, bool is_host, Resource resource, int flags);

/* Totals of stalled time. A cgroup with its pressure accounting off leaves them as they are. */
void pressure_read(int dir_fd, bool is_host, Resource resource, uint64_t totals_usec[STALL_KIND_COUNT]);
