/* SPDX-License-Identifier: MIT */
#include "sense/roster.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/limitation.h"
#include "common/base/worker.h"

int roster_init(Roster *roster) {
        *roster = (Roster){ .members = calloc(ROSTER_MAX, sizeof(Member)) };
        mutex_init_inheriting(&roster->mutex);
        return roster->members ? 0 : -ENOMEM;
}

void roster_deinit(Roster *roster) {
        free(roster->members);
}

/* Any user could otherwise borrow a protected container's name, in a subtree of their own. */
static bool is_made_by_root(int dir_fd) {
        struct stat parent;

        return fstatat(dir_fd, "..", &parent, 0) == 0 && parent.st_uid == 0;
}

const Identity *roster_enrol(Roster *roster, const Cgroup *cgroup, Slot slot, int dir_fd,
                             const Identity *above) {
        Place place = place_of_cgroup(cgroup->path, above);
        Member *member = roster->members;

        if (place.kind == PLACE_NONE || !is_made_by_root(dir_fd))
                return above;
        while (member < roster->members + roster->n_used && member->cgroup_id != 0)
                member++;
        if (member == roster->members + ROSTER_MAX) {
                limitation_set(
                        LIMITATION_TREE,
                        "There are over %d pods and containers; the newest are known only by their paths.",
                        ROSTER_MAX);
                return above;
        }

        pthread_mutex_lock(&roster->mutex);
        *member = (Member){
                .identity = identity_of_place(&place, cgroup->path, above),
                .cgroup_id = cgroup->id,
                .slot = slot,
                .path = cgroup->path,
                .place = place,
                .sought_usec = cgroup->born_usec,
        };
        roster->n_used = max_u64(roster->n_used, member - roster->members + 1);
        pthread_mutex_unlock(&roster->mutex);
        return &member->identity;
}

Member *member_of(const Cgroup *cgroup) {
        Member *member = (Member *)cgroup->identity;

        return member && member->cgroup_id == cgroup->id ? member : NULL;
}

void roster_strike(Roster *roster, const Cgroup *cgroup) {
        Member *member = member_of(cgroup);

        if (!member)
                return;
        pthread_mutex_lock(&roster->mutex);
        member->cgroup_id = 0;
        pthread_mutex_unlock(&roster->mutex);
}

void roster_revise(Roster *roster, Member *member, const Identity *identity) {
        uint16_t revision = member->identity.revision + 1;

        pthread_mutex_lock(&roster->mutex);
        member->identity = *identity;
        member->identity.revision = revision;
        pthread_mutex_unlock(&roster->mutex);
}

bool roster_identify(void *userdata, const char *path, Identity *ret) {
        Roster *roster = userdata;
        const Member *innermost = NULL;

        pthread_mutex_lock(&roster->mutex);
        FOREACH_MEMBER(member, roster)
                if (path_is_within(path, member->path) &&
                    (!innermost || strlen(member->path) > strlen(innermost->path)))
                        innermost = member;
        if (innermost)
                *ret = innermost->identity;
        pthread_mutex_unlock(&roster->mutex);
        return innermost != NULL;
}
