/* SPDX-License-Identifier: MIT */
#pragma once

/* All that may be looked at while one frame is judged.  */

#include "common/model/prevention.h"
#include "policy/claimed_memory.h"
#include "policy/exemptions.h"
#include "policy/growth.h"
#include "policy/holds.h"
#include "policy/rates.h"
#include "policy/tuning.h"

/* What was worked out of a disk for one sufferer, and is the same for the next. Indexed like Host.disks. */
typedef struct DiskMemo {
        bool is_known[HOST_DISKS_MAX];
        bool is_filled_by_paging[HOST_DISKS_MAX];
} DiskMemo;

typedef struct View {
        const Config *config;
        const Frame *frame;
        const Host *host;
        const Cgroup *cgroups;
        uint64_t now_usec;
        const Rates *rates;
        const Growth *growth;
        const Holds *holds;
        const HoldIndex *held;
        const Exemptions *exemptions;
        const ClaimedMemory *claimed;
        const Standing *standing;
        const SlotSet *reclaimed; /* workloads from which memory has just been taken, to measure or to trim */
        DiskMemo *disk_memo;
} View;

#define FOREACH_SLOT(slot, view) FOREACH_CGROUP(slot, (view)->cgroups, (view)->frame->n_slots)
#define FOREACH_SLOT_IN(slot, view, set)                                                                     \
        FOREACH_IN_SET(slot, set, (view)->frame->n_slots)                                                    \
                if (cgroup_is_live(&(view)->cgroups[slot]))

/* A time of 0 means never. */
static inline bool is_lately(const View *view, uint64_t usec, uint64_t span_usec) {
        return usec != 0 && view->now_usec < usec + span_usec;
}

static inline bool is_same_cgroup(const View *view, Slot slot, uint64_t id) {
        return slot < view->frame->n_slots && view->cgroups[slot].id == id && !view->cgroups[slot].gone;
}

static inline bool is_target(const View *view, unsigned rule, Slot slot) {
        return view->cgroups[slot].inherited.target_of & BIT(rule);
}

/* Only "targets = host" offers it. */
static inline bool is_unnamed(const View *view, unsigned rule, Slot slot) {
        return view->cgroups[slot].membership.by_host & BIT(rule);
}

static inline bool is_exempt(const View *view, Slot slot) {
        return exemptions_cover(view->exemptions, view->cgroups[slot].path, view->now_usec);
}

static inline bool is_frozen(const View *view, Slot slot) {
        return is_held_within(view->held, view->cgroups, slot, HELD_FROZEN);
}

static inline double share_of(double part, double whole) {
        return whole <= 0 ? 0 : smaller(part / whole, 1);
}
