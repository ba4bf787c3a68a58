/* SPDX-License-Identifier: MIT */

#include "policy/growth.h"

#include "policy/tuning.h"

/* When a new high is overdue, by the time that the last one took. */
static uint64_t overdue_usec(const GrowthTrack *track) {
        return track->high.usec + 2 * (track->high.usec - track->before_high.usec) + SETTLE_USEC;
}

static void mark_highs(GrowthTrack *track, const Host *host) {
        SizeMark now = track->latest;
        uint64_t notch_bytes = min_u64(host->reserve_bytes, now.bytes / 4) / GROWTH_NOTCHES;

        if (now.bytes < MOST * track->high.bytes ||
            now.bytes + MEMORY_MOVE_SHARE * host->ram_bytes < track->high.bytes) {
                track->before_high = track->high = now;
        } else if (now.bytes > track->high.bytes + notch_bytes &&
                   now.usec - track->high.usec >= TICK_HOLDING_USEC) {
                track->before_high = track->high;
                track->high = now;
        }
}

static void size_cgroup(GrowthTrack *track, const Frame *frame, Slot slot, float kept_share) {
        const Cgroup *cgroup = &frame->cgroups[slot];
        SizeMark now = { frame_sized_usec(frame, slot), pinned_bytes(&cgroup->memory) }, then = track->latest;
        double resident = (double)resident_bytes(&cgroup->memory);

        track->latest = now;
        if (then.usec == 0) {
                *track = (GrowthTrack){ track->id, now, now, now, .peak_resident_bytes = (float)resident };
                return;
        }
        if (now.bytes > then.bytes)
                track->risen_usec = now.usec;
        kept_share *= fade(less_by(now.usec, max_u64(overdue_usec(track), then.usec)), MEMORY_USEC);
        track->grown_bytes =
                (float)larger(track->grown_bytes * kept_share + (double)now.bytes - (double)then.bytes, 0);
        float excused =
                (float)smaller(track->excused_bytes, larger(track->peak_resident_bytes - resident, 0));
        track->peak_resident_bytes -= excused;
        track->excused_bytes = (track->excused_bytes - excused) * fade(now.usec - then.usec, RECENT_USEC);
        /* Only a loss that has been seen is forgotten with time. */
        track->peak_resident_bytes =
                (float)(resident + larger(track->peak_resident_bytes - resident, 0) *
                                           fade(min_u64(now.usec - then.usec, TICK_IDLE_USEC), MEMORY_USEC));
        mark_highs(track, &frame->host);
}

/* Returns whether its track needs this frame. */
static bool prepare_track(const Growth *growth, const Cgroup *cgroup, GrowthTrack *track) {
        SizeMark birth = { .usec = growth->n_slots != 0 ? cgroup->born_usec : 0 };

        if (!cgroup_is_live(cgroup))
                return false;
        /* One that was seen being made is known to have started from nothing. */
        if (track->id != cgroup->id)
                *track = (GrowthTrack){ cgroup->id, birth, birth, birth, 0, 0, 0, 0 };
        if (track->latest.usec <= overdue_usec(track) || track->grown_bytes >= GROWTH_LEAST_BYTES)
                return true;

        /* It was the same in any frames that left its track alone. */
        track->latest.usec = max_u64(track->latest.usec, growth->sized_usec);
        float lost = track->peak_resident_bytes - (float)resident_bytes(&cgroup->memory);
        return pinned_bytes(&cgroup->memory) != track->latest.bytes || lost < 0 || lost >= GROWTH_LEAST_BYTES;
}

/* Older growth fades as the host hands out memory that it had not just got back. */
static float share_kept(Growth *growth, const Frame *frame) {
        double lately_bytes = NEGLIGIBLE * frame->host.ram_bytes, taken_bytes = -growth->returned_bytes;

        FOREACH_IN_SET(slot, &growth->unsettled, frame->n_slots) {
                const Cgroup *cgroup = &frame->cgroups[slot];
                const GrowthTrack *track = &growth->tracks[slot];

                if (cgroup->parent == SLOT_ROOT && track->latest.usec != 0 &&
                    frame_sized_usec(frame, slot) > track->latest.usec)
                        taken_bytes += (double)pinned_bytes(&cgroup->memory) - (double)track->latest.bytes;
        }
        growth->returned_bytes = smaller(larger(-taken_bytes, 0), lately_bytes);
        return taken_bytes > 0 ? (float)(lately_bytes / (lately_bytes + taken_bytes)) : 1;
}

static void follow_headroom(HeadroomTrack *track, SizeMark now) {
        uint64_t elapsed_usec = now.usec - track->latest.usec;

        /* The kernel folds its per-CPU counts in lumps, which over a moment would look like a plunge. */
        if (elapsed_usec < HALF * TICK_USEC)
                return;
        double fall = ((double)track->latest.bytes - (double)now.bytes) / seconds(elapsed_usec);
        float old = fade(elapsed_usec, TICK_USEC);

        if (track->latest.usec != 0)
                track->fall_bytes_per_sec = fall < 0 ? 0 : track->fall_bytes_per_sec * old + fall * (1 - old);
        track->latest = now;
}

void growth_update(Growth *growth, const Frame *frame) {
        const Host *host = &frame->host;

        follow_headroom(&growth->host, (SizeMark){ frame->now_usec, host->headroom_bytes });
        follow_headroom(&growth->pods,
                        (SizeMark){ frame->now_usec, host_pool(host, host->pods).headroom_bytes });
        slot_set_merge(&growth->unsettled, frame->changed, frame->n_slots);
        if (frame->sampling == SAMPLE_HEADROOM || frame->now_usec <= growth->sized_usec)
                return;

        FOREACH_IN_SET(slot, &growth->unsettled, frame->n_slots)
                if (!prepare_track(growth, &frame->cgroups[slot], &growth->tracks[slot]))
                        slot_set_remove(&growth->unsettled, slot);
        float kept_share = share_kept(growth, frame);
        growth->n_slots = max_u64(growth->n_slots, frame->n_slots);
        growth->sized_usec = frame->now_usec;
        FOREACH_IN_SET(slot, &growth->unsettled, frame->n_slots)
                if (frame_sized_usec(frame, slot) > growth->tracks[slot].latest.usec)
                        size_cgroup(&growth->tracks[slot], frame, slot, kept_share);
}

static double pace_since(SizeMark then, SizeMark now) {
        return now.usec - then.usec < HALF * TICK_USEC
                       ? 0
                       : (double)less_by(now.bytes, then.bytes) / seconds(now.usec - then.usec);
}

double growing_bytes_per_sec(const Growth *growth, Slot slot) {
        const GrowthTrack *track = &growth->tracks[slot];

        if (track->latest.usec > overdue_usec(track))
                return 0;
        /* The second is for one that starts after a long quiet, which would dilute the first. */
        return larger(
                pace_since(track->before_high,
                           (SizeMark){ track->latest.usec, max_u64(track->latest.bytes, track->high.bytes) }),
                pace_since(track->high, track->latest));
}

bool is_rising(const Growth *growth, Slot slot) {
        return growth->tracks[slot].latest.usec < growth->tracks[slot].risen_usec + TICK_USEC;
}

double grown_bytes(const Growth *growth, Slot slot) {
        return growth->tracks[slot].grown_bytes;
}

double lost_bytes(const Growth *growth, const Cgroup *cgroups, Slot slot) {
        return larger(
                growth->tracks[slot].peak_resident_bytes - (double)resident_bytes(&cgroups[slot].memory), 0);
}

void growth_excuse_loss(Growth *growth, const Frame *frame, Slot slot, uint64_t bytes) {
        FOREACH_CGROUP(other, frame->cgroups, min_u64(frame->n_slots, growth->n_slots))
                if (slots_are_related(frame->cgroups, other, slot))
                        growth->tracks[other].excused_bytes = (float)bytes;
}

double fall_bytes_per_sec(const Growth *growth, const Host *host, Slot subtree) {
        return (subtree != SLOT_ROOT && subtree == host->pods ? growth->pods : growth->host)
                .fall_bytes_per_sec;
}

static bool pool_is_running_out(const Growth *growth, const Host *host, Slot subtree) {
        return host_pool(host, subtree).headroom_bytes <
               host->reserve_bytes + seconds(HURRY_USEC) * fall_bytes_per_sec(growth, host, subtree);
}

bool memory_is_running_out(const Growth *growth, const Host *host, Slot subtree) {
        return pool_is_running_out(growth, host, SLOT_ROOT) || pool_is_running_out(growth, host, subtree);
}
