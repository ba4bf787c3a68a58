/* SPDX-License-Identifier: MIT */
#pragma once

/* Which processes of a cgroup grow, told from two looks at their sizes. All endings share one table, each
 * with its own rows, and only the writer uses it. Nothing here allocates or signals. */

#include "actions/victim.h"

#define SEEN_PROCESSES_MAX 4096

typedef struct SeenProcess {
        const void *ending;
        uint64_t seen_usec;
        SizedProcess latest;
        uint64_t first_bytes; /* 0 if it is new */
        uint64_t growth_bytes;
        uint64_t rank_bytes;
        bool is_new;
        bool is_present; /* at the second look */
        bool is_victim;
} SeenProcess;

typedef struct Growers {
        unsigned n_seen;
        _Atomic bool has_overflowed; /* ever; the loop reads this */
        SeenProcess seen[SEEN_PROCESSES_MAX];
} Growers;

typedef struct Growth {
        unsigned n_growers; /* that may be ended */
        bool sheltered_grows;
        uint64_t exited_bytes; /* of the processes that left between the looks */
} Growth;

/* These return 0 or -errno. */
int growers_look_first(Growers *growers, const void *ending, int dir_fd, SurveyOptions options);
int growers_look_again(Growers *growers, const void *ending, int dir_fd, SurveyOptions options, Growth *ret);

/* Makes the largest grower that is left a victim. NULL if there is none. */
const SeenProcess *growers_take_largest(Growers *growers, const void *ending);

/* Makes every process of a cgroup a victim, and returns the bytes that this adds. */
uint64_t growers_take_cgroup(Growers *growers, const void *ending, int dir_fd);

/* If an earlier ending still waits for this victim, all its victims become the growers of this one. */
bool growers_follow_up(Growers *growers, const void *ending, const Process *victim);

bool growers_have_victim_left(const Growers *growers, const void *ending);
void growers_forget(Growers *growers, const void *ending);
