/* SPDX-License-Identifier: MIT */
#pragma once

/* The last check before an action, made on the kernel's present state and the newest configuration. */

#include <pthread.h>

#include "actions/ledger.h"
#include "common/base/cgroupfs.h"

typedef struct Guard {
        const Cgroupfs *fs;
        pthread_mutex_t mutex;
        const Config *config;

        /* Optional. False if the path is in no pod or container. */
        bool (*identify)(void *userdata, const char *path, Identity *ret);
        void *userdata;
} Guard;

void guard_init(Guard *guard, const Cgroupfs *fs, const Config *config);

/* Once this returns, the old configuration is no longer in use. */
void guard_set_config(Guard *guard, const Config *config);

/* Opens the cgroup's directory. -EKEYREJECTED if it is, lies in, or holds something untouchable. */
int guard_open(Guard *guard, const CgroupRef *cgroup);

#define ERROR_REFUSED (-EKEYREJECTED)
