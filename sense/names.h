/* SPDX-License-Identifier: MIT */
#pragma once

/* The names of pods and containers, from files that only their runtimes write. This reads the disk. */

#include "common/model/place.h"

typedef struct Nameplate {
        char name[POD_NAME_MAX]; /* empty: not found */
        char label[CONFIG_NAME_MAX];
} Nameplate;

/* `root` goes before the files' absolute paths: "" for this host. */
Nameplate nameplate_read(const char *root, const Place *place);
