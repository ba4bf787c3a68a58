/* SPDX-License-Identifier: MIT */

#include "policy/evidence.h"

#include <stdio.h>

#include "policy/resources/disk.h"
#include "policy/resources/memory.h"

static void describe_sufferer(const View *view, const Finding *finding, Evidence *evidence) {
        const Rates *rates = view->rates;
        Slot slot = finding->symptom.sufferer;

        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                evidence->pressure_shares[resource] =
                        rate_share(rates, slot, stall_counter(resource, STALL_SOME));
        evidence->has_probes = view->frame->has_probes;
        evidence->memstall_share = rate_share(rates, slot, COUNTER_PROBE_MEMSTALL_USEC);
        evidence->iowait_share = rate_share(rates, slot, COUNTER_PROBE_IOWAIT_USEC);
        evidence->refault_bytes_per_sec = rate_per_sec(rates, slot, COUNTER_REFAULT_BYTES);
        evidence->memory = view->cgroups[slot].memory;
        evidence->disk = finding->contention.disk;
        evidence->disk_busy_share = family_load(rates, view->host, evidence->disk).queue_length;
        evidence->own_disk_share = evidence->disk != 0 ? disk_shares(view, slot, evidence->disk).lesser : 0;
}

static void describe_candidate(const View *view, unsigned rule, const Ranked *ranked, Candidate *candidate) {
        const Cgroup *cgroup = &view->cgroups[ranked->slot];

        snprintf(candidate->cgroup, sizeof(candidate->cgroup), "%s", cgroup->path);
        candidate->names = names_of(cgroup->identity);
        candidate->is_target = cgroup->inherited.whole_for & BIT(rule);
        candidate->score = ranked->score;
        candidate->memory = cgroup->memory;
        candidate->growth_bytes_per_sec = growing_bytes_per_sec(view->growth, ranked->slot);
        candidate->turnover_bytes_per_sec = turnover_bytes_per_sec(view, ranked->slot);
}

void evidence_gather(const View *view, const Blame *blame, uint64_t woke_usec, Evidence *ret) {
        const Finding *finding = blame->shortage.finding;
        MemoryPool pool = host_pool(view->host, finding->contention.subtree);

        *ret = (Evidence){
                .at_usec = view->now_usec,
                .woke_usec = woke_usec,
                .condition = *finding->symptom.condition,
                .sufferer = finding->symptom.sufferer,
                .culprit = blame->members.count > 0 ? blame->members.slots[0] : SLOT_NONE,
                .ram_bytes = pool.size_bytes,
                .headroom_bytes = pool.headroom_bytes,
                .host_reclaims = host_is_reclaiming(view->rates, view->frame),
                .by_growth = blame->shortage.measure == BY_GROWTH,
        };
        if (ret->sufferer != SLOT_NONE)
                describe_sufferer(view, finding, ret);
        for (unsigned i = 0; i < CANDIDATES_MAX && blame->ranking[i].score > 0; i++)
                describe_candidate(view, finding->symptom.rule, &blame->ranking[i], &ret->candidates[i]);
}
