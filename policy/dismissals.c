/* SPDX-License-Identifier: MIT */

#include "policy/dismissals.h"

#include "policy/tuning.h"

bool dismissals_add(Dismissals *dismissals, uint64_t cgroup_id, Reason reason, uint64_t now_usec) {
        Dismissal *oldest = dismissals->table;

        /* A crowd that we hold is one piece of news. */
        if (reason == REASON_OUR_HOLD)
                cgroup_id = 0;
        for (Dismissal *known = oldest; known < dismissals->table + DISMISSALS_MAX; known++) {
                if (known->cgroup_id == cgroup_id && known->reason == reason) {
                        bool is_news = now_usec - known->seen_usec > TELL_AGAIN_USEC;

                        known->seen_usec = now_usec;
                        return is_news;
                }
                if (known->seen_usec < oldest->seen_usec)
                        oldest = known;
        }
        *oldest = (Dismissal){ cgroup_id, reason, now_usec };
        return true;
}
