/* SPDX-License-Identifier: MIT */
#include "daemon/overflows.h"

#include "common/base/limitation.h"

void overflows_tell(const Decisions *decisions, const Growers *growers) {
        if (decisions->overflows & OVERFLOW_INCIDENTS)
                limitation_add(
                        LIMITATION_TABLES,
                        "More was short at once than fits in %d incidents, or %d that only report, so some had to wait.",
                        INCIDENTS_MAX, INCIDENTS_MAX / 2);
        if (decisions->overflows & OVERFLOW_HOLDS)
                limitation_add(
                        LIMITATION_TABLES,
                        "All %d holds were in use, so some steps were left out: put the targets in a slice of their own.",
                        HOLDS_MAX);
        if (decisions->overflows & OVERFLOW_EVENTS)
                limitation_add(
                        LIMITATION_TABLES,
                        "One sample led to over %d entries, %d steps or %d named targets, so the journal lacks some.",
                        EVENTS_MAX, BEGUN_MAX, TARGET_PATHS_MAX);
        if (decisions->overflows & OVERFLOW_PREVENTION)
                limitation_add(
                        LIMITATION_TABLES,
                        "Prevention has room for %d claims, %d working sets and %d disks, so it leaves some out: name slices in the groups, not what is in them.",
                        STANDING_CLAIMS_MAX, WORKING_SETS_MAX, DISK_MODELS_MAX);
        if (growers->has_overflowed)
                limitation_add(
                        LIMITATION_TABLES,
                        "Over %d processes had to be compared for their growth, so the others counted as steady.",
                        SEEN_PROCESSES_MAX);
}
