/* SPDX-License-Identifier: MIT */

#include "policy/rates.h"

#include <string.h>

#include "policy/tuning.h"

/* One sample's effect on a set of sums. For a baseline, neither the old sums nor the new delta count. */
typedef struct Blend {
        float old;
        float new;
} Blend;

static Blend blend_since(bool starts_afresh, uint64_t then_usec, uint64_t now_usec) {
        if (then_usec == 0)
                return (Blend){ 0, 0 };
        return (Blend){ starts_afresh ? 0 : fade(now_usec - then_usec, RATE_FADE_USEC), 1 };
}

static void blend_into(float *sum, Blend blend, double delta) {
        *sum = *sum * blend.old + (float)delta * blend.new;
}

static DiskTrack advance_disk(DiskTrack track, const DiskUse *use, Blend blend, uint64_t now_usec) {
        if (track.last.device != use->device)
                return (DiskTrack){ .last = *use, .used_usec = blend.new > 0 ? now_usec : 0 };
        blend_into(&track.operations, blend, (double)less_by(use->operations, track.last.operations));
        blend_into(&track.bytes, blend, (double)less_by(use->bytes, track.last.bytes));
        track.used_usec = use->bytes > track.last.bytes ? now_usec : track.used_usec;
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

static void blend_disks(Track *track, const Cgroup *cgroup, Blend blend, uint64_t now_usec) {
        bool is_newborn = track->counted_usec != 0 && track->counted_usec == cgroup->born_usec;
        DiskTrack disks[CGROUP_DISKS_MAX] = { 0 };

        for (unsigned i = 0; i < CGROUP_DISKS_MAX; i++) {
                Device device = cgroup->disks[i].device;
                /* Processes may bring their totals along from elsewhere. */
                DiskTrack earlier = { .last.device = is_newborn && device != DEVICE_UNKNOWN ? device : 0 };

                for (unsigned j = 0; j < CGROUP_DISKS_MAX && device != 0; j++)
                        if (track->disks[j].last.device == device)
                                earlier = track->disks[j];
                if (device != 0)
                        disks[i] = advance_disk(earlier, &cgroup->disks[i], blend, now_usec);
        }
        memcpy(track->disks, disks, sizeof(disks));
}

static uint64_t delta(const Track *track, const Cgroup *cgroup, Counter counter) {
        return less_by(cgroup->counters[counter], track->counters[counter]);
}

static void follow_progress(Track *track, const Cgroup *cgroup, uint64_t now_usec) {
        uint64_t elapsed_usec = now_usec - track->counted_usec, stall_usec = 0;
        uint64_t cpu_usec = delta(track, cgroup, COUNTER_CPU_USEC);

        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                stall_usec = max_u64(stall_usec, delta(track, cgroup, stall_counter(resource, STALL_SOME)));
        if (track->counted_usec == 0 || cpu_usec > NEGLIGIBLE * CPU_LEAST_SHARE * elapsed_usec)
                track->active_usec = now_usec;
        if (track->counted_usec != 0 && !cgroup->has_jumped && stall_usec < NEGLIGIBLE * elapsed_usec) {
                Blend blend = { fade(elapsed_usec, RECENT_USEC), 1 };

                blend_into(&track->calm_span_usec, blend, (double)elapsed_usec);
                blend_into(&track->calm_cpu_usec, blend, (double)cpu_usec);
        }
}

static void blend_counters(Track *track, const Cgroup *cgroup, Blend blend, uint64_t now_usec) {
        uint64_t resident = resident_bytes(&cgroup->memory);

        blend_disks(track, cgroup, blend, now_usec);
        blend_into(&track->resident_sum, blend, (double)resident - (double)track->resident_bytes);
        blend_into(&track->swapped_out_sum, blend,
                   (double)less_by(cgroup->memory.swap_bytes, track->swap_bytes));
        for (Counter c = 0; c < COUNTER_COUNT; c++)
                blend_into(&track->sums[c], blend, (double)delta(track, cgroup, c));
        memcpy(track->counters, cgroup->counters, sizeof(track->counters));
        track->resident_bytes = resident;
        track->swap_bytes = cgroup->memory.swap_bytes;
}

/* Most cgroups of a large host are idle, and have nothing left to fade. */
static void count_cgroup(const Rates *rates, Track *track, const Cgroup *cgroup, uint64_t now_usec,
                         bool starts_afresh) {
        bool has_moved = has_changed(track, cgroup), is_baseline = has_moved && cgroup->has_jumped;

        if (!has_moved && track->changed_usec == 0)
                return;
        /* It was idle in all the frames that left its track alone. */
        if (track->changed_usec == 0 && track->counted_usec != 0 &&
            track->counted_usec <= rates->counted_usec) {
                track->counted_usec = rates->counted_usec;
                track->span_usec = is_baseline ? 0 : rates->span_usec;
        }
        Blend blend = blend_since(starts_afresh, track->counted_usec, now_usec);

        if (has_moved)
                track->changed_usec = now_usec;
        if (is_baseline)
                blend.new = 0;
        bool has_faded = now_usec - track->changed_usec > TICK_IDLE_USEC;
        follow_progress(track, cgroup, now_usec);
        blend_counters(track, cgroup, has_faded ? (Blend){ 0, 0 } : blend, now_usec);
        blend_into(&track->span_usec, blend, (double)(now_usec - track->counted_usec));
        track->changed_usec = has_faded ? 0 : track->changed_usec;
        track->counted_usec = now_usec;
}

/* Returns whether it is busy. */
static bool follow_cgroup(Rates *rates, const Frame *frame, Slot slot, bool starts_afresh) {
        const Cgroup *cgroup = &frame->cgroups[slot];
        Track *track = &rates->tracks[slot];

        if (!cgroup_is_live(cgroup))
                return false;
        /* One that was seen being made is known to have started from nothing. */
        if (track->id != cgroup->id)
                *track = (Track){ .id = cgroup->id,
                                  .counted_usec = rates->counted_usec != 0 ? cgroup->born_usec : 0 };
        if (frame_counted_usec(frame, slot) > track->counted_usec)
                count_cgroup(rates, track, cgroup, frame_counted_usec(frame, slot), starts_afresh);
        track->throttled_within_share = 0;
        return track->changed_usec != 0 || cgroup->memory.dirty_bytes != 0;
}

static bool has_reclaimed_lately(const Rates *rates, uint64_t now_usec) {
        return rates->reclaim_seen_usec != 0 && now_usec - rates->reclaim_seen_usec < RECENT_USEC;
}

/* kswapd goes on for a moment after an exit has freed memory, so a rise counts only as it lasts. */
static void note_reclaim(Rates *rates, const Frame *frame) {
        uint64_t free_bytes = min_u64(rates->free_bytes, frame->host.free_bytes),
                 rise_bytes = less_by(free_bytes, rates->free_at_reclaim_bytes);
        double unproven_share = has_reclaimed_lately(rates, frame->now_usec)
                                        ? fade(frame->now_usec - rates->reclaim_seen_usec, SETTLE_USEC)
                                        : 0;

        rates->free_at_reclaim_bytes = free_bytes - (uint64_t)(unproven_share * (double)rise_bytes);
        rates->reclaim_seen_usec = frame->now_usec;
        rates->full_nodes_at_reclaim = rates->full_numa_nodes | frame->host.full_numa_nodes;
}

static void count_host(Rates *rates, const Frame *frame, bool starts_afresh) {
        const Host *host = &frame->host;
        const uint64_t counters[HOST_COUNTER_COUNT] = { host->own_cpu_usec, host->compaction_stalls,
                                                        host->remote_requests };
        uint64_t elapsed_usec = frame->now_usec - rates->counted_usec;
        Blend blend = blend_since(starts_afresh, rates->counted_usec, frame->now_usec);

        blend_into(&rates->span_usec, blend, (double)elapsed_usec);
        for (HostCounter c = 0; c < HOST_COUNTER_COUNT; c++)
                blend_into(&rates->sums[c], blend, (double)less_by(counters[c], rates->counters[c]));
        memcpy(rates->counters, counters, sizeof(counters));
        if (rates->is_stale && elapsed_usec > TICK_IDLE_USEC) {
                rates->reclaim_seen_usec = 0;
        } else if (host->reclaimed_bytes > rates->reclaimed_bytes) {
                note_reclaim(rates, frame);
        }
        for (unsigned i = 0; i < host->n_disks; i++) {
                const Disk *disk = &host->disks[i];
                HostDiskTrack *track = &rates->disks[i];

                blend_into(&track->busy_usec,
                           track->track.last.device == disk->use.device ? blend : (Blend){ 0, 0 },
                           (double)less_by(disk->busy_usec, track->last_busy_usec));
                track->last_busy_usec = disk->busy_usec;
                track->track = advance_disk(track->track, &disk->use, blend, frame->now_usec);
        }
        rates->reclaimed_bytes = host->reclaimed_bytes;
        rates->free_bytes = host->free_bytes;
        rates->full_numa_nodes = frame->host.full_numa_nodes;
        rates->counted_usec = frame->now_usec;
}

static void pass_throttling_up(Rates *rates, const Frame *frame) {
        FOREACH_IN_SET(slot, &rates->busy, frame->n_slots) {
                if (rates->tracks[slot].sums[COUNTER_CPU_THROTTLED_USEC] == 0)
                        continue;
                float share = (float)rate_share(rates, slot, COUNTER_CPU_THROTTLED_USEC);
                for (Slot up = slot; up != SLOT_NONE && share > rates->tracks[up].throttled_within_share;
                     up = frame->cgroups[up].parent) {
                        rates->tracks[up].throttled_within_share = share;
                        slot_set_add(&rates->unseen, up);
                }
        }
}

void rates_update(Rates *rates, const Frame *frame, bool is_expected) {
        bool starts_afresh = rates->is_stale;

        slot_set_merge(&rates->unseen, frame->changed, frame->n_slots);
        if (frame->sampling != SAMPLE_FULL || frame->now_usec <= rates->counted_usec)
                return;
        rates->is_stale = rates->counted_usec == 0 ||
                          (!is_expected && frame->now_usec - rates->counted_usec > RATE_FADE_USEC);
        starts_afresh |= rates->is_stale;
        rates->n_slots = max_u64(rates->n_slots, frame->n_slots);
        slot_set_merge(&rates->busy, &rates->unseen, frame->n_slots);
        rates->unseen = (SlotSet){ 0 };
        FOREACH_IN_SET(slot, &rates->busy, frame->n_slots)
                if (!follow_cgroup(rates, frame, slot, starts_afresh))
                        slot_set_remove(&rates->busy, slot);
        count_host(rates, frame, starts_afresh);
        pass_throttling_up(rates, frame);
}

void rates_restart(Rates *rates) {
        rates->is_stale = true;
}

bool rates_are_ready(const Rates *rates) {
        return !rates->is_stale && rates->span_usec >= EVIDENCE_USEC;
}

static double per_sec(double sum, float span_usec) {
        /* Over a few milliseconds any rate is noise. */
        return span_usec < HALF * TICK_USEC ? 0 : sum * SEC(1) / span_usec;
}

double rate_per_sec(const Rates *rates, Slot slot, Counter counter) {
        return per_sec(rates->tracks[slot].sums[counter], rates->tracks[slot].span_usec);
}

double rate_share(const Rates *rates, Slot slot, Counter counter) {
        return rate_per_sec(rates, slot, counter) / SEC(1);
}

double host_rate_per_sec(const Rates *rates, HostCounter counter) {
        return per_sec(rates->sums[counter], rates->span_usec);
}

bool is_lively(const Rates *rates, Slot slot) {
        return rates->tracks[slot].changed_usec != 0;
}

uint64_t idle_usec(const Rates *rates, Slot slot) {
        const Track *track = &rates->tracks[slot];

        if (track->counted_usec == 0)
                return 0;
        return max_u64(track->counted_usec, rates->counted_usec) - track->active_usec;
}

double calm_cpu_share(const Rates *rates, Slot slot) {
        const Track *track = &rates->tracks[slot];

        return track->calm_span_usec < SETTLE_USEC ? -1 : track->calm_cpu_usec / track->calm_span_usec;
}

double throttled_within_share(const Rates *rates, Slot slot) {
        return rates->tracks[slot].throttled_within_share;
}

double gain_bytes_per_sec(const Rates *rates, Slot slot) {
        return per_sec(rates->tracks[slot].resident_sum, rates->tracks[slot].span_usec);
}

double swap_out_bytes_per_sec(const Rates *rates, Slot slot) {
        return per_sec(rates->tracks[slot].swapped_out_sum, rates->tracks[slot].span_usec);
}

/* Stacked devices see the same requests, so a family's load is that of its busiest member. */
static void take_larger(DiskLoad *disk, const DiskTrack *track, float span_usec) {
        double bytes = per_sec(track->bytes, span_usec);

        disk->used_usec = max_u64(disk->used_usec, track->used_usec);
        if (disk->device != 0 && bytes <= disk->load.amount)
                return;
        disk->device = track->last.device;
        disk->load = (Load){ bytes, per_sec(track->operations, span_usec) };
}

DiskLoad family_load(const Rates *rates, const Host *host, Device family) {
        DiskLoad disk = { 0 };

        for (unsigned i = 0; i < host->n_disks; i++) {
                if (host->disks[i].family != family)
                        continue;
                disk.queue_length = larger(disk.queue_length,
                                           per_sec(rates->disks[i].busy_usec, rates->span_usec) / SEC(1));
                disk.n_in_flight = max_u64(disk.n_in_flight, host->disks[i].n_in_flight);
                take_larger(&disk, &rates->disks[i].track, rates->span_usec);
        }
        return disk;
}

static bool is_in_family(const Host *host, Device device, Device family) {
        for (unsigned i = 0; i < host->n_disks; i++)
                if (host->disks[i].use.device == device)
                        return host->disks[i].family == family;
        return device == DEVICE_UNKNOWN;
}

DiskLoad cgroup_load(const Rates *rates, const Host *host, Slot slot, Device family) {
        const Track *track = &rates->tracks[slot];
        DiskLoad disk = { 0 };

        for (unsigned i = 0; i < CGROUP_DISKS_MAX; i++)
                if (track->disks[i].last.device != 0 &&
                    is_in_family(host, track->disks[i].last.device, family))
                        take_larger(&disk, &track->disks[i], track->span_usec);
        return disk;
}

uint64_t spare_free_bytes(const Rates *rates, const Host *host) {
        return less_by(host->free_bytes, rates->free_at_reclaim_bytes);
}

/* kswapd works in bursts; between them the shortage goes on unless free memory has risen. */
bool host_is_reclaiming(const Rates *rates, const Frame *frame) {
        return has_reclaimed_lately(rates, frame->now_usec) &&
               spare_free_bytes(rates, &frame->host) <= MEMORY_MOVE_SHARE * frame->host.ram_bytes;
}
