/* SPDX-License-Identifier: MIT */
#pragma once

/* Who is filling the journal. This reads its files, so only the helper asks. */

#include "common/model/identity.h"

/* Returns 1, with the cgroup's path or the container's id that sent more than half of the last seconds'
 * latest entries; 0 if none did, or there were only a few; or -errno. */
int journal_find_main_sender(char ret[CGROUP_PATH_MAX]);
