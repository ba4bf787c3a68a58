/* SPDX-License-Identifier: MIT */
#pragma once

/* How tight a throttle is, and how it is tightened and eased. */

#include "daemon/policy/finding.h"

/* REASON_OK and the next, tighter setting; or why there is none that could help. */
Reason throttle_tighter(const Turn *turn, const Finding *finding, const Hold *hold, const Action *action,
                        Limit *ret);
void throttle_set(const Turn *turn, const Finding *finding, Hold *hold, Limit limit);

/* Whether so little of its use of disk or CPU is left that stopping it altogether would change nothing. */
bool throttle_leaves_a_sliver(const Hold *hold);

/* One step looser; false if the throttle can go altogether. */
bool throttle_ease(const Turn *turn, Hold *hold);

/* Memory that cannot be reclaimed would crawl for ever above memory.high. True if the limit was raised. */
bool throttle_make_room(const Turn *turn, Hold *hold, const Action *action);
