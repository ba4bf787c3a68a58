/* SPDX-License-Identifier: MIT */
#include "policy/finding.h"

/* Probes sum the time of tasks and PSI weighs the time of CPUs, so the two agree only roughly. */
#define PROBE_AGREEMENT 0.5

/* A trigger fires the moment that its threshold is crossed, when a rate over a longer time is still short of
 * it. */
#define TRIGGER_AGREEMENT 0.5

/* Blame looks at every cgroup, so it is sought only for the worst off. */
#define BLAMES_MAX 4

/* Our loop runs before any other task, and a wait that it causes would keep us sampling. So a wait is
 * measured against the time that we leave on the sufferer's CPUs. */
static double without_our_sampling(const Turn *turn, Slot slot, double share) {

        double own_share = own_cpu_share(turn->rates);

        if (!cpu_sets_may_overlap(&turn->cgroups[slot].cpus, &turn->frame->host.own_cpus))
                return share;
        return own_share < 1 ? (share - own_share) / (1 - own_share) : 0;
}

static double stall_share(const Turn *turn, Slot slot, const Condition *condition) {
        double share = rate_share(turn->rates, slot, stall_counter(condition->resource, condition->kind));

        if (condition->resource == RESOURCE_CPU)
                share = without_our_sampling(turn, slot, share);
        return share < 1 ? share : 1;
}

static bool needs_probes(const Turn *turn, const Condition *condition) {
        return turn->rule->confirm == CONFIRM_EBPF && turn->frame->has_probes &&
               condition->resource != RESOURCE_CPU;
}

static bool probes_agree(const Turn *turn, Slot slot, const Condition *condition) {
        Counter probe = condition->resource == RESOURCE_MEMORY ? COUNTER_PROBE_MEMSTALL_USEC
                                                               : COUNTER_PROBE_IOWAIT_USEC;

        return rate_share(turn->rates, slot, probe) >= PROBE_AGREEMENT * threshold_share(condition);
}

static bool suffers(const Turn *turn, Slot slot, const Condition *condition) {
        bool has_just_fired = (turn->frame->fired_rules & BIT(turn->index)) &&
                              turn->incident->opened_usec == turn->now_usec;
        double threshold = threshold_share(condition) * (has_just_fired ? TRIGGER_AGREEMENT : 1);

        /* One that is watched only as a part of the host suffers only if the host does. */
        return stall_share(turn, slot, condition) >= threshold &&
               ((turn->cgroups[slot].membership.watched_by & BIT(turn->index)) ||
                stall_share(turn, SLOT_ROOT, condition) >= threshold);
}

static Finding examine(const Turn *turn, Slot slot, const Condition *condition, DiskHogs *hogs) {
        Finding finding = {
                .verdict = VERDICT_CALM,
                .sufferer = slot,
                .condition = condition,
                .stall_share = stall_share(turn, slot, condition),
                .confirmed_by = needs_probes(turn, condition) ? CONFIRM_EBPF : CONFIRM_PSI,
                .culprit = SLOT_NONE,
        };

        diagnose(turn, &finding, hogs);
        if (finding.verdict == VERDICT_SHORT &&
            (!(turn->rule->causes & BIT(finding.cause)) ||
             (finding.confirmed_by == CONFIRM_EBPF && !probes_agree(turn, slot, condition))))
                finding.verdict = VERDICT_ELSEWHERE;
        return finding;
}

static unsigned importance(const Finding *finding) {
        bool pressing = finding_has_target(finding) || finding->reason == REASON_RECOVERING;

        return 2 * finding->verdict + (finding->verdict >= VERDICT_DISMISSED && pressing);
}

static void keep_weightier(Finding *best, const Finding *other) {
        if (importance(other) > importance(best) ||
            (importance(other) == importance(best) && other->stall_share > best->stall_share))
                *best = *other;
}

static void shortlist(Finding worst[BLAMES_MAX], const Finding *finding) {
        Finding *least = worst;

        for (unsigned i = 1; i < BLAMES_MAX; i++)
                if (worst[i].stall_share < least->stall_share)
                        least = &worst[i];
        if (finding->stall_share > least->stall_share)
                *least = *finding;
}

static Finding assess_stalls(const Turn *turn) {
        Finding best = { .verdict = VERDICT_CALM }, worst[BLAMES_MAX] = { 0 };
        const Rule *rule = turn->rule;
        bool watches_host = rule_watches_host(rule);
        DiskHogs hogs = { 0 };

        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots) {
                const Cgroup *cgroup = &turn->cgroups[slot];

                if (turn->rates->tracks[slot].changed_usec == 0 ||
                    !((cgroup->membership.watched_by & BIT(turn->index)) ||
                      (watches_host && cgroup->inherited.is_leaf)))
                        continue;
                for (const Condition *condition = rule->when; condition < rule->when + rule->n_when;
                     condition++) {
                        if (condition->is_headroom || !suffers(turn, slot, condition))
                                continue;
                        Finding finding = examine(turn, slot, condition, &hogs);
                        if (finding.verdict == VERDICT_SHORT) {
                                shortlist(worst, &finding);
                                break;
                        }
                        keep_weightier(&best, &finding);
                }
        }

        for (Finding *finding = worst; finding < worst + BLAMES_MAX; finding++) {
                if (finding->verdict != VERDICT_SHORT)
                        continue;
                blame(turn, finding);
                /* On a busy host, work that slows only itself is just work. */
                if (finding->reason == REASON_OWN_LOAD && watches_host)
                        finding->verdict = VERDICT_ELSEWHERE;
                keep_weightier(&best, finding);
        }
        return best;
}

Finding assess(const Turn *turn) {
        const Condition *breach = headroom_breach(turn->rule, &turn->frame->host);

        if (breach && turn->frame->sampling >= SAMPLE_SIZES) {
                Finding finding = { .verdict = VERDICT_SHORT, .sufferer = SLOT_NONE, .condition = breach };

                blame(turn, &finding);
                return finding;
        }
        if (turn->frame->sampling != SAMPLE_FULL || !rates_are_ready(turn->rates))
                return (Finding){ .verdict = VERDICT_UNKNOWN };
        return assess_stalls(turn);
}
