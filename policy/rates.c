/* SPDX-License-Identifier: MIT */
#include "policy/rates.h"

#include <string.h>

#define RATE_FADE_USEC MSEC(300)
#define GROWTH_FADE_USEC SEC(1)
#define SETTLE_USEC MINUTES(1)
#define EVIDENCE_USEC MSEC(130) /* of faded time: two ticks */
#define GAP_USEC MSEC(2500)     /* samples further apart say nothing about now */

/* kswapd works in bursts; between them the shortage goes on unless free memory has risen. */
#define RECLAIM_PAUSE_USEC SEC(10)
#define RECLAIM_SLACK_SHARE 0.02

#define ACTIVE_CPU_SHARE 0.005

#define CRITICAL_HEADROOM_SHARE 0.015
#define CRITICAL_HEADROOM_MAX_BYTES MIB(512)
#define CRITICAL_SECONDS_LEFT 0.5

static float fade(uint64_t elapsed_usec, uint64_t fade_usec) {
        return (float)fade_usec / (float)(fade_usec + elapsed_usec);
}

/* One sample's effect on a set of sums. Starting afresh, neither the old sums nor the new delta count. */
typedef struct Blend {
        float old;
        float new;
} Blend;

static Blend blend_since(const Rates *rates, uint64_t then_usec, uint64_t now_usec) {
        if (rates->forget || then_usec == 0 || now_usec - then_usec > GAP_USEC)
                return (Blend){ 0, 0 };
        return (Blend){ fade(now_usec - then_usec, RATE_FADE_USEC), 1 };
}

static void blend_into(float *sum, Blend blend, double delta) {
        *sum = *sum * blend.old + (float)delta * blend.new;
}

static DiskTrack advance_disk(DiskTrack track, const DiskUse *use, Blend blend) {
        if (track.last.device != use->device)
                return (DiskTrack){ .last = *use };
        blend_into(&track.operations, blend, (double)less_by(use->operations, track.last.operations));
        blend_into(&track.bytes, blend, (double)less_by(use->bytes, track.last.bytes));
        track.last = *use;
        return track;
}

static bool has_changed(const Track *track, const Cgroup *cgroup) {
        for (unsigned i = 0; i < CGROUP_DISKS_MAX; i++)
                if (track->disks[i].last.device != cgroup->disks[i].device ||
                    track->disks[i].last.bytes != cgroup->disks[i].bytes)
                        return true;
        return track->counted_usec == 0 || track->resident_bytes != resident_bytes(&cgroup->memory) ||
               memcmp(track->counters, cgroup->counters, sizeof(track->counters)) != 0;
}

static void blend_counters(Track *track, const Cgroup *cgroup, Blend blend) {
        uint64_t resident = resident_bytes(&cgroup->memory);
        DiskTrack disks[CGROUP_DISKS_MAX];

        if (track->counted_usec == 0 ||
            less_by(cgroup->counters[COUNTER_CPU_USEC], track->counters[COUNTER_CPU_USEC]) >
                    ACTIVE_CPU_SHARE * (cgroup->counted_usec - track->counted_usec))
                track->active_usec = cgroup->counted_usec;
        blend_into(&track->resident_sum, blend, (double)resident - (double)track->resident_bytes);
        for (Counter c = 0; c < COUNTER_COUNT; c++)
                blend_into(&track->sums[c], blend, (double)less_by(cgroup->counters[c], track->counters[c]));

        for (unsigned i = 0; i < CGROUP_DISKS_MAX; i++) {
                DiskTrack earlier = { 0 };

                for (unsigned j = 0; j < CGROUP_DISKS_MAX; j++)
                        if (track->disks[j].last.device == cgroup->disks[i].device)
                                earlier = track->disks[j];
                disks[i] = advance_disk(earlier, &cgroup->disks[i], blend);
        }
        memcpy(track->disks, disks, sizeof(disks));
        memcpy(track->counters, cgroup->counters, sizeof(track->counters));
        track->resident_bytes = resident;
}

/* Most cgroups of a large host are idle, and have nothing left to fade. */
static void count_cgroup(const Rates *rates, Track *track, const Cgroup *cgroup) {
        Blend blend = blend_since(rates, track->counted_usec, cgroup->counted_usec);

        if (has_changed(track, cgroup))
                track->changed_usec = cgroup->counted_usec;
        if (track->changed_usec != 0) {
                bool has_faded = cgroup->counted_usec - track->changed_usec > GAP_USEC;

                blend_counters(track, cgroup, has_faded ? (Blend){ 0, 0 } : blend);
                track->changed_usec = has_faded ? 0 : track->changed_usec;
        }
        blend_into(&track->span_usec, blend, (double)(cgroup->counted_usec - track->counted_usec));
        track->throttled_within_share = 0;
        track->counted_usec = cgroup->counted_usec;
}

static void size_cgroup(Track *track, const Cgroup *cgroup) {
        float pinned = (float)pinned_bytes(&cgroup->memory);

        if (track->sized_usec == 0) {
                track->settled_bytes = pinned;
        } else {
                uint64_t elapsed_usec = less_by(cgroup->sized_usec, track->sized_usec);
                Blend blend = { fade(elapsed_usec, GROWTH_FADE_USEC), 1 };
                float before = (float)track->pinned_bytes;

                /* A long quiet spell must not dilute what follows it. */
                if (track->growth_span_usec > 2 * GROWTH_FADE_USEC)
                        blend.old *= 2 * GROWTH_FADE_USEC / track->growth_span_usec;
                blend_into(&track->growth_span_usec, blend, (double)elapsed_usec);
                blend_into(&track->growth_sum, blend, pinned - before);
                track->settled_bytes =
                        before - (before - track->settled_bytes) * fade(elapsed_usec, SETTLE_USEC);
                if (pinned < track->settled_bytes)
                        track->settled_bytes = pinned;
        }
        track->pinned_bytes = pinned_bytes(&cgroup->memory);
        track->sized_usec = cgroup->sized_usec;
}

static void count_host(Rates *rates, const Frame *frame) {
        HostTrack *track = &rates->host;
        const Host *host = &frame->host;
        Blend blend = blend_since(rates, track->counted_usec, frame->now_usec);

        blend_into(&track->span_usec, blend, (double)(frame->now_usec - track->counted_usec));
        blend_into(&track->own_cpu_sum, blend, (double)(host->own_cpu_usec - track->own_cpu_usec));
        track->own_cpu_usec = host->own_cpu_usec;
        if (blend.new == 0 && !rates->keeps_reclaim) {
                track->reclaim_seen_usec = 0;
        } else if (host->reclaimed_bytes > track->reclaimed_bytes) {
                track->reclaim_seen_usec = frame->now_usec;
                track->free_at_reclaim_bytes = min_u64(track->free_bytes, host->free_bytes);
        }
        for (unsigned i = 0; i < host->n_disks; i++) {
                const Disk *disk = &host->disks[i];
                bool same = track->disks[i].track.last.device == disk->use.device;

                blend_into(&track->disks[i].busy_usec, same ? blend : (Blend){ 0, 0 },
                           (double)less_by(disk->busy_usec, track->disks[i].last_busy_usec));
                track->disks[i].last_busy_usec = disk->busy_usec;
                track->disks[i].track = advance_disk(track->disks[i].track, &disk->use, blend);
        }
        track->reclaimed_bytes = host->reclaimed_bytes;
        track->free_bytes = host->free_bytes;
        track->counted_usec = frame->now_usec;
}

static void follow_headroom(HostTrack *track, const Frame *frame) {
        uint64_t elapsed_usec = frame->now_usec - track->headroom_usec;

        /* The kernel folds its per-CPU counts in lumps, which over a moment would look like a plunge. */
        if (elapsed_usec < MSEC(50))
                return;
        double fall =
                ((double)track->headroom_bytes - (double)frame->host.headroom_bytes) * SEC(1) / elapsed_usec;
        float old = fade(elapsed_usec, MSEC(100));

        if (track->headroom_usec != 0)
                track->fall_bytes_per_sec = fall < 0 ? 0 : track->fall_bytes_per_sec * old + fall * (1 - old);
        track->headroom_usec = frame->now_usec;
        track->headroom_bytes = frame->host.headroom_bytes;
}

static void pass_throttling_up(Rates *rates, const Frame *frame) {
        FOREACH_CGROUP(slot, frame->cgroups, frame->n_slots) {
                if (rates->tracks[slot].sums[COUNTER_CPU_THROTTLED_USEC] == 0)
                        continue;
                float share = (float)rate_share(rates, slot, COUNTER_CPU_THROTTLED_USEC);
                for (Slot up = slot; up != SLOT_NONE && share > rates->tracks[up].throttled_within_share;
                     up = frame->cgroups[up].parent)
                        rates->tracks[up].throttled_within_share = share;
        }
}

void rates_update(Rates *rates, const Frame *frame) {
        follow_headroom(&rates->host, frame);
        if (frame->sampling == SAMPLE_HEADROOM)
                return;

        FOREACH_CGROUP(slot, frame->cgroups, frame->n_slots) {
                const Cgroup *cgroup = &frame->cgroups[slot];
                Track *track = &rates->tracks[slot];

                /* One that was seen being made is known to have started from nothing. */
                if (track->id != cgroup->id)
                        *track = (Track){ .id = cgroup->id, .sized_usec = cgroup->born_usec };
                if (cgroup->sized_usec > track->sized_usec)
                        size_cgroup(track, cgroup);
                if (cgroup->counted_usec > track->counted_usec)
                        count_cgroup(rates, track, cgroup);
        }
        if (frame->sampling == SAMPLE_FULL) {
                count_host(rates, frame);
                pass_throttling_up(rates, frame);
                rates->forget = rates->keeps_reclaim = false;
        }
}

void rates_forget(Rates *rates) {
        rates->forget = true;
        rates->keeps_reclaim = false;
}

void rates_expect_stall(Rates *rates, uint64_t now_usec) {
        uint64_t age_usec = now_usec - rates->host.counted_usec;

        if (!rates->forget && age_usec > RATE_FADE_USEC && age_usec <= GAP_USEC)
                rates->forget = rates->keeps_reclaim = true;
}

bool rates_are_ready(const Rates *rates) {
        return !rates->forget && rates->host.span_usec >= EVIDENCE_USEC;
}

static double per_sec(double sum, float span_usec) {
        /* Over a few milliseconds any rate is noise. */
        return span_usec < MSEC(50) ? 0 : sum * SEC(1) / span_usec;
}

double rate_per_sec(const Rates *rates, Slot slot, Counter counter) {
        return per_sec(rates->tracks[slot].sums[counter], rates->tracks[slot].span_usec);
}

double rate_share(const Rates *rates, Slot slot, Counter counter) {
        return rate_per_sec(rates, slot, counter) / SEC(1);
}

double own_cpu_share(const Rates *rates) {
        return per_sec(rates->host.own_cpu_sum, rates->host.span_usec) / SEC(1);
}

uint64_t idle_usec(const Rates *rates, Slot slot) {
        return rates->tracks[slot].counted_usec - rates->tracks[slot].active_usec;
}

double intake_bytes_per_sec(const Rates *rates, Slot slot) {
        const Track *track = &rates->tracks[slot];
        double intake = per_sec(track->resident_sum + track->sums[COUNTER_RECLAIMED_BYTES], track->span_usec);

        return intake > 0 ? intake : 0;
}

double growth_bytes_per_sec(const Rates *rates, Slot slot) {
        return per_sec(rates->tracks[slot].growth_sum, rates->tracks[slot].growth_span_usec);
}

double grown_bytes(const Rates *rates, Slot slot) {
        return (double)rates->tracks[slot].pinned_bytes - rates->tracks[slot].settled_bytes;
}

/* Stacked devices see the same requests, so a family's load is that of its busiest member. */
static void load_take_larger(DiskLoad *load, const DiskTrack *track, float span_usec) {
        double bytes = per_sec(track->bytes, span_usec);

        if (load->device != 0 && bytes <= load->bytes)
                return;
        load->device = track->last.device;
        load->bytes = bytes;
        load->operations = per_sec(track->operations, span_usec);
}

DiskLoad family_load(const Rates *rates, const Host *host, Device family) {
        DiskLoad load = { 0 };

        for (unsigned i = 0; i < host->n_disks; i++) {
                if (host->disks[i].family != family)
                        continue;
                double busy = per_sec(rates->host.disks[i].busy_usec, rates->host.span_usec) / SEC(1);
                load.busy_share = busy > load.busy_share ? busy : load.busy_share;
                load_take_larger(&load, &rates->host.disks[i].track, rates->host.span_usec);
        }
        return load;
}

static bool is_in_family(const Host *host, Device device, Device family) {
        for (unsigned i = 0; i < host->n_disks; i++)
                if (host->disks[i].use.device == device)
                        return host->disks[i].family == family;
        return device == DEVICE_UNKNOWN;
}

DiskLoad cgroup_load(const Rates *rates, const Host *host, Slot slot, Device family) {
        const Track *track = &rates->tracks[slot];
        DiskLoad load = { 0 };

        for (unsigned i = 0; i < CGROUP_DISKS_MAX; i++)
                if (is_in_family(host, track->disks[i].last.device, family))
                        load_take_larger(&load, &track->disks[i], track->span_usec);
        return load;
}

bool host_is_reclaiming(const Rates *rates, const Frame *frame) {
        const HostTrack *track = &rates->host;

        return track->reclaim_seen_usec != 0 &&
               frame->now_usec - track->reclaim_seen_usec < RECLAIM_PAUSE_USEC &&
               frame->host.free_bytes <=
                       track->free_at_reclaim_bytes + RECLAIM_SLACK_SHARE * frame->host.ram_bytes;
}

bool host_is_running_out(const Rates *rates, const Host *host) {
        return host->headroom_bytes <
               min_u64((uint64_t)(CRITICAL_HEADROOM_SHARE * host->ram_bytes), CRITICAL_HEADROOM_MAX_BYTES) +
                       CRITICAL_SECONDS_LEFT * rates->host.fall_bytes_per_sec;
}
