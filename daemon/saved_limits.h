/* SPDX-License-Identifier: MIT */
#pragma once

/* What a restart must not forget, since it limits what reliefd may do: the cgroups that an operator has
 * released, the endings that count towards each rule's kill-limit, and what the API server said of pods.
 * docs/architecture.md has the format.
 */

#include "common/base/text.h"
#include "common/base/worker.h"
#include "policy/policy.h"
#include "sense/naming.h"

typedef struct SavedLimits {
        Worker *worker; /* NULL: nothing is saved */
        const Naming *naming;
        uint64_t revision;
        Job job;
        int error;
        Text text;
        char buffer[64 + EXEMPTIONS_MAX * (32 + CGROUP_PATH_MAX) +
                    RULES_MAX * KILL_LIMIT_MAX * (32 + CONFIG_NAME_MAX) +
                    POD_MARKS_MAX * (64 + POD_UID_MAX + CONFIG_NAME_MAX)];
} SavedLimits;

/* Gives policy and naming what an earlier daemon of this boot has saved. */
void saved_limits_load(SavedLimits *saved, Policy *policy, Naming *naming, Worker *worker);

/* Has them written if they have changed. Allocates nothing. */
void saved_limits_update(SavedLimits *saved, const Policy *policy, const Frame *frame);
