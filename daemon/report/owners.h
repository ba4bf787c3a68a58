/* SPDX-License-Identifier: MIT */
#pragma once

/* Where any rule lists an alert, each user is also told when a program of theirs has been frozen or ended. */

#include "common/model/event.h"

typedef struct Owners {
        uint64_t last_ending; /* a digest of its incident and target */
} Owners;

/* Never blocks or allocates. */
void owners_tell(Owners *owners, const Config *config, const Event *event, int helper_fd);
