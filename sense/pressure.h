/* SPDX-License-Identifier: MIT */
#pragma once

/* Pressure files: a cgroup's own, or for the root of the whole host those in /proc. */

#include "sense/fd_cache.h"
#include "sense/proc_file.h"

const char *pressure_file(Resource resource, bool is_host);

/* Totals of stalled time. False, with the totals left as they are, if pressure accounting is off. */
bool pressure_read(Folder *folder, Resource resource, uint64_t totals_usec[STALL_KIND_COUNT]);

/* The host's, from below `root_fd`. They stay open among the files of `folder`, the root cgroup's. */
bool pressure_read_host(ProcFile files[RESOURCE_COUNT], int root_fd, Resource resource,
                        uint64_t totals_usec[STALL_KIND_COUNT]);
