/* SPDX-License-Identifier: MIT */
#include <stdio.h>

#include "policy/finding.h"
#include "policy/usage.h"

static void describe_sufferer(const Turn *turn, const Finding *finding, Evidence *evidence) {
        const Rates *rates = turn->rates;
        Slot slot = finding->sufferer;

        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                evidence->pressure_shares[resource] =
                        rate_share(rates, slot, stall_counter(resource, STALL_SOME));
        evidence->has_probes = turn->frame->has_probes;
        evidence->memstall_share = rate_share(rates, slot, COUNTER_PROBE_MEMSTALL_USEC);
        evidence->iowait_share = rate_share(rates, slot, COUNTER_PROBE_IOWAIT_USEC);
        evidence->refault_bytes_per_sec = rate_per_sec(rates, slot, COUNTER_REFAULT_BYTES);
        evidence->memory = turn->cgroups[slot].memory;
        evidence->disk = finding->family;
        evidence->disk_busy_share = family_load(rates, &turn->frame->host, finding->family).busy_share;
        evidence->own_disk_share = disk_shares(turn, slot, finding->family).lesser;
}

static void describe_candidate(const Turn *turn, const Ranked *ranked, Candidate *candidate) {
        const Cgroup *cgroup = &turn->cgroups[ranked->slot];

        snprintf(candidate->cgroup, sizeof(candidate->cgroup), "%s", cgroup->path);
        candidate->is_target = cgroup->inherited.target_of & BIT(turn->index);
        candidate->score = ranked->score;
        candidate->memory = cgroup->memory;
        candidate->growth_bytes_per_sec = growth_bytes_per_sec(turn->rates, ranked->slot);
        candidate->turnover_bytes_per_sec = turnover_bytes_per_sec(turn, ranked->slot);
}

void evidence_gather(const Turn *turn, const Finding *finding, Evidence *ret) {
        *ret = (Evidence){
                .at_usec = turn->now_usec,
                .woke_usec = turn->incident->woke_usec,
                .condition = *finding->condition,
                .sufferer = finding->sufferer,
                .culprit = finding->culprit,
                .ram_bytes = turn->frame->host.ram_bytes,
                .headroom_bytes = turn->frame->host.headroom_bytes,
                .host_reclaims = host_is_reclaiming(turn->rates, turn->frame),
                .by_growth = finding->by_growth,
        };
        if (finding->sufferer != SLOT_NONE)
                describe_sufferer(turn, finding, ret);
        for (unsigned i = 0; i < CANDIDATES_MAX && finding->ranking[i].score > 0; i++)
                describe_candidate(turn, &finding->ranking[i], &ret->candidates[i]);
}
