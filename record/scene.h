/* SPDX-License-Identifier: MIT */
#pragma once

/* Rebuilds a policy and its frames from a record: the reverse of tape.h. */

#include "record/reader.h"

typedef struct Scene {
        Config *recorded_config;
        Policy *policy; /* as it was before the first frame, until it is stepped */
        Frame frame;
        Decisions recorded; /* only its events, and the steps begun */

        bool tree_has_changed;
        bool has_frame;
        Cgroup cgroups[CGROUPS_MAX];
        bool is_listed[CGROUPS_MAX]; /* in the frame that is being read */
        Result results[RESULTS_MAX];
        LockWait lock_waits[LOCK_WAITS_MAX];
        Instruction instruction;
        Event begun[RULES_MAX];
        PartData data;
} Scene;

/* False at the end of the record, or where it is damaged. The scene must start as all zeroes. */
bool scene_read_frame(Scene *scene, Reader *reader);
void scene_deinit(Scene *scene);

/* Works out what this configuration says of each cgroup. Call it after each frame is read. */
void scene_apply_config(Scene *scene, const Config *config);
