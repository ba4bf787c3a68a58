/* SPDX-License-Identifier: MIT */
#pragma once

/* The pods and containers in the cgroup tree. Only the loop changes it; roster_identify() is for any thread.
 */

#include <pthread.h>

#include "common/model/frame.h"
#include "common/model/place.h"

#define ROSTER_MAX 4096

typedef struct Member {
        Identity identity;  /* first, so that a Cgroup's leads back here */
        uint64_t cgroup_id; /* 0: a free entry */
        Slot slot;
        const char *path;
        Place place;

        bool is_marked;        /* the gateway's word on it has been looked for */
        uint64_t sought_usec;  /* since when its name has been */
        uint64_t look_up_usec; /* when it next is */
} Member;

typedef struct Roster {
        pthread_mutex_t mutex;
        Member *members;
        unsigned n_used;
} Roster;

#define FOREACH_MEMBER(member, roster)                                                                       \
        for (Member * (member) = (roster)->members; (member) < (roster)->members + (roster)->n_used;         \
             (member)++)                                                                                     \
                if ((member)->cgroup_id != 0)

int roster_init(Roster *roster);
void roster_deinit(Roster *roster);

/* The new cgroup's identity: its own if it is a pod or a container, or else `above`. */
const Identity *roster_enrol(Roster *roster, const Cgroup *cgroup, Slot slot, int dir_fd,
                             const Identity *above);
void roster_strike(Roster *roster, const Cgroup *cgroup);

/* NULL unless the cgroup is itself a pod or a container. */
Member *member_of(const Cgroup *cgroup);

void roster_revise(Roster *roster, Member *member, const Identity *identity);

/* Takes a Roster. False if the path is in no pod or container. */
bool roster_identify(void *roster, const char *path, Identity *ret);
