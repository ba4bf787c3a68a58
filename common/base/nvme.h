/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/base/file.h"

/* Linux hides each path to a multipath NVMe disk (nvme0c1n1) behind its namespace (nvme0n1), which is what
 * io.stat and io.max know. Returns that device, or 0 if the line is not a path's. `root_fd` may be AT_FDCWD
 * for the real root. */
Device nvme_namespace_of_path(int root_fd, const char *diskstats_line);
