/* SPDX-License-Identifier: MIT */
#pragma once

/* How tight a throttle is, and how it is tightened and eased. */

#include "policy/finding.h"

/* REASON_OK and the next, tighter setting; or why there is none that could help. */
Reason throttle_tighter(const Turn *turn, const Finding *finding, const Hold *hold, const Action *action,
                        Limit *ret);
void throttle_set(const Turn *turn, const Finding *finding, Hold *hold, Limit limit);

/* Whether so little of its use of disk or CPU is left that stopping it altogether would change nothing. */
bool throttle_leaves_a_sliver(const Hold *hold);

typedef enum Easing {
        EASING_EASED,
        EASING_NO_ROOM, /* looser would hurt the sufferer again, for all we know */
        EASING_DONE,    /* the throttle can go altogether */
} Easing;

/* One notch looser. With `may_probe`, a small one even where there seems to be no room. */
Easing throttle_ease(const Turn *turn, Hold *hold, bool may_probe);

/* Memory that cannot be reclaimed would crawl for ever above memory.high. True if the limit was raised. */
bool throttle_make_room(const Turn *turn, Hold *hold, const Action *action);
