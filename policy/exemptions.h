/* SPDX-License-Identifier: MIT */
#pragma once

/* The cgroups that an operator has released, which are left alone for a time. By path: a unit may restart. */

#include "common/model/frame.h"

#define EXEMPTIONS_MAX 32

typedef struct Exemption {
        uint64_t until_usec;
        char path[CGROUP_PATH_MAX];
} Exemption;

typedef struct Exemptions {
        uint64_t last_until_usec;
        uint64_t n_added;
        Exemption table[EXEMPTIONS_MAX];
} Exemptions;

bool exemptions_have_room(const Exemptions *exemptions, const char *path, uint64_t now_usec);
void exemptions_add(Exemptions *exemptions, const char *path, uint64_t now_usec, uint64_t duration_usec);

/* Whether acting on this cgroup would touch one of them. */
bool exemptions_cover(const Exemptions *exemptions, const char *path, uint64_t now_usec);

typedef void (*ExemptionVisitor)(const char *path, uint64_t left_usec, void *userdata);
void exemptions_each(const Exemptions *exemptions, uint64_t now_usec, ExemptionVisitor visit, void *userdata);
