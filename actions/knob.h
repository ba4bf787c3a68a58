/* SPDX-License-Identifier: MIT */
#pragma once

/* The cgroup files that holds set. All that differs between them is in one table. Failures are -errno. */

#include "actions/knob_value.h"
#include "common/base/cgroupfs.h"
#include "common/model/decisions.h"

#define KNOB_TEXT_MAX 320

/* Large amounts are reclaimed in steps: an rmdir waits for such a write with the kernel's cgroup lock held.
 */
#define RECLAIM_STEP_BYTES MIB(32)

typedef enum KnobPlace {
        KNOB_ON_TARGETS, /* only where the guard allows it */
        KNOB_ANYWHERE,   /* for one that slows nothing in its cgroup */
} KnobPlace;

typedef struct KnobType {
        const char *file;
        const char *controller;             /* NULL if it needs none */
        const char *keys[KNOB_NUMBERS_MAX]; /* what precedes each number */
        bool has_line_per_device;    /* on which someone can set one number, and leave the others ours */
        bool outlasts_daemon_reload; /* so it never goes back to its original by accident */
        bool reclaims;               /* in the writer's time, so the reclaimer takes the later steps */
        bool holds_back_signals;     /* so a container could not obey its runtime's "stop" */
        bool may_hang;               /* on a disk, so the thread that thaws never writes it */
        KnobPlace place;
        KnobValue stock; /* the kernel's default */

        /* The limit that satisfies both claims. */
        Limit (*merge)(Limit a, Limit b);
        /* The limit as a value, but nowhere looser than the original. */
        KnobValue (*value_for)(const KnobValue *original, Limit limit);

        /* The rest are optional. The nearest value that the kernel accepts for this cgroup. */
        KnobValue (*fit)(int dir_fd, KnobValue goal);
        /* What to write next, on the way to the goal. */
        KnobValue (*step)(int dir_fd, const KnobValue *found, const KnobValue *goal, bool may_reclaim);
        /* Whether someone else is using it in a way that cannot be shared. */
        bool (*is_taken)(int dir_fd, const KnobValue *found);
        /* Whether the kernel is still bringing about what was written. */
        bool (*is_pending)(int dir_fd);
        /* Tells the values that reliefd writes from those that are common among others. */
        bool (*could_be_ours)(const KnobValue *value);

        /* For a knob that is not just one file of numbers. */
        const char *second_file;
        int (*read)(int dir_fd, const char *folder, Device device, KnobValue *ret);
        int (*write)(int dir_fd, Device device, const KnobValue *value);
        /* What is left of `found` once `ours` has given way to `original`. */
        KnobValue (*without)(KnobValue found, const KnobValue *ours, const KnobValue *original);
} KnobType;

extern const KnobType knob_types[KNOB_COUNT];

static inline const char *knob_file(Knob knob) {
        return knob_types[knob].file;
}

Knob knob_by_file(const char *file); /* KNOB_COUNT if there is none */
unsigned knob_count_numbers(Knob knob);

int knob_read(int dir_fd, Knob knob, Device device, KnobValue *ret);
int knob_read_by_path(const Cgroupfs *fs, const char *path, Knob knob, Device device, KnobValue *ret);
void knob_format(Knob knob, Device device, const KnobValue *value, char ret[KNOB_TEXT_MAX]);
int knob_write(int dir_fd, Knob knob, Device device, const KnobValue *value);
