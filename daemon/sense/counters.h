/* SPDX-License-Identifier: MIT */
#pragma once

/* Reads the cgroups' sizes and counters. One that has not run costs one small read, and its subtree none. */

#include "daemon/sense/tree.h"

typedef struct Reading {
        Tree *tree;
        const Host *host;
        const Probes *probes; /* NULL without them */
        bool root_is_host;
        bool has_swap;
        Sampling sampling;
        uint64_t now_usec;
} Reading;

void counters_sample(const Reading *reading);
