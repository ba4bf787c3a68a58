/* SPDX-License-Identifier: MIT */
#pragma once

/* Pressure files: a cgroup's own, or for the root of the whole host those in /proc. */

#include "sense/fd_cache.h"

const char *pressure_file(Resource resource, bool is_host);

/* Totals of stalled time. A cgroup with its pressure accounting off leaves them as they are. */
void pressure_read(Folder *folder, bool is_host, Resource resource, uint64_t totals_usec[STALL_KIND_COUNT]);
