/* SPDX-License-Identifier: MIT */
#pragma once

/* Keeps the folder of records within its bounds. A record makes room only at the expense of those that matter
 * no more than it does, the least important and oldest first. It blocks. */

#include "record/directory.h"
#include "record/format.h"

#define RECORDS_KEPT_MAX 200

/* So many of the newest stay even if more important ones fill the folder. */
#define RECORDS_RECENT 20

static inline uint64_t frames_bytes_max(Slot n_slots) {
        return MIB(4) + n_slots * KIB(4);
}

static inline uint64_t all_frames_bytes_max(Slot n_slots) {
        return max_u64(MIB(32), 3 * frames_bytes_max(n_slots));
}

typedef enum Importance {
        IMPORTANCE_NO_STEP,
        IMPORTANCE_STEP_CHOSEN, /* but only observed, or it failed */
        IMPORTANCE_STEP_TAKEN,
        IMPORTANCE_COUNT,
} Importance;

Importance event_importance(const Event *event);

typedef struct RatedRecord {
        RecordName name;
        Importance importance;
} RatedRecord;

/* Start with zeroes. */
typedef struct Retention {
        RatedRecord
                open[INCIDENTS_MAX]; /* the caller's to fill in; number 0: none. These are never removed */
        /* So that no log is read twice. */
        RatedRecord rated[RECORDS_KEPT_MAX + IMPORTANCE_COUNT * RECORDS_RECENT + INCIDENTS_MAX];
        size_t n_rated;
} Retention;

/* For open[index], when it is new and whenever its importance has risen. */
void retention_make_room(Retention *retention, const char *folder, unsigned index, Slot n_slots);
