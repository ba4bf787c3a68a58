/* SPDX-License-Identifier: MIT */

/* Memory is short for one of three reasons, and blame measures the first that applies: somebody grows,
 * somebody churns the cache, or somebody simply holds too much. */

#include "policy/resources/memory.h"

#include "policy/pods.h"
#include "policy/resources/disk.h"

double move_bytes(const View *view) {
        return MEMORY_MOVE_SHARE * view->host->ram_bytes;
}

static double pace(const View *view, Slot slot) {
        return is_frozen(view, slot) ? 0 : growing_bytes_per_sec(view->growth, slot);
}

double turnover_bytes_per_sec(const View *view, Slot slot) {
        double intake = gain_bytes_per_sec(view->rates, slot) +
                        rate_per_sec(view->rates, slot, COUNTER_RECLAIMED_BYTES);

        /* Rates outlast a freeze, and what was growth would now pass for turnover. */
        return is_frozen(view, slot) ? 0 : larger(intake - pace(view, slot), 0);
}

static double swappable_bytes(const View *view, Slot slot) {
        const Memory *memory = &view->cgroups[slot].memory;

        for (Slot up = slot; up != SLOT_NONE; up = view->cgroups[up].parent)
                if (view->cgroups[up].swap_forbidden)
                        return 0;
        return (double)less_by(memory->private_bytes + memory->shared_bytes, memory->locked_bytes);
}

/* If it gets this share of the free swap. */
static double reclaimable_with(const View *view, Slot slot, double swap_share) {
        return (double)view->cgroups[slot].memory.cache_bytes +
               smaller(swappable_bytes(view, slot), swap_share * (double)view->host->swap_free_bytes);
}

uint64_t reclaimable_bytes(const View *view, Slot slot) {
        return (uint64_t)reclaimable_with(view, slot, 1);
}

bool reclaim_would_swap(const View *view, Slot slot) {
        return view->cgroups[slot].memory.cache_bytes < HALF * reclaimable_bytes(view, slot);
}

static double freed(const View *view, Slot slot) {
        return (double)(view->cgroups[slot].memory.private_bytes + view->cgroups[slot].memory.swap_bytes);
}

static bool hits_limit(const View *view, Slot slot, Counter counter) {
        return rate_per_sec(view->rates, slot, counter) >= 1 / seconds(RECENT_USEC);
}

bool is_at_own_limit(const View *view, Slot slot) {
        return hits_limit(view, slot, COUNTER_OWN_LIMIT_HITS);
}

static bool is_short(const View *view, const Contention *contention) {
        return contention->subtree != SLOT_ROOT ? is_at_own_limit(view, contention->subtree)
               : contention->numa_nodes != 0
                       ? contention->numa_nodes & view->host->full_numa_nodes
                       : is_at_own_limit(view, SLOT_ROOT) || host_is_reclaiming(view->rates, view->frame);
}

static double paging_bytes_per_sec(const View *view, Slot slot) {
        return larger(turnover_bytes_per_sec(view, slot),
                      rate_per_sec(view->rates, slot, COUNTER_REFAULT_BYTES)) +
               pace(view, slot) + swap_out_bytes_per_sec(view->rates, slot);
}

/* Whether whoever fills the disk does so by pulling pages into RAM, as swapping and buffered reads do. */
static bool find_filled_by_paging(const View *view, Device family) {
        double paging = 0, other = 0;

        FOREACH_SLOT_IN(slot, view, &view->rates->busy) {
                if (!view->cgroups[slot].inherited.is_leaf || !is_lively(view->rates, slot))
                        continue;
                if (has_write_backlog(view, slot, family))
                        return false;
                bool pages = is_being_swapped_out(view, slot) ||
                             (!is_at_own_limit(view, slot) &&
                              paging_bytes_per_sec(view, slot) >= HALF * disk_bytes_per_sec(view, slot));
                *(pages ? &paging : &other) += disk_shares(view, slot, family).greater;
        }
        return other < HALF || paging > other;
}

static bool is_filled_by_paging(const View *view, Device family) {
        DiskMemo *memo = view->disk_memo;
        unsigned i = 0;

        while (view->host->disks[i].use.device != family)
                i++;
        if (!memo->is_known[i])
                memo->is_filled_by_paging[i] = find_filled_by_paging(view, family);
        memo->is_known[i] = true;
        return memo->is_filled_by_paging[i];
}

/* reliefd has just taken some of its memory, and it has lost little else. */
static bool misses_only_what_we_took(const View *view, Slot sufferer) {
        Slot up = sufferer;

        while (up != SLOT_NONE && !slot_set_has(view->reclaimed, up))
                up = view->cgroups[up].parent;
        return up != SLOT_NONE &&
               lost_bytes(view->growth, view->cgroups, sufferer) <
                       RECLAIM_MOST_SHARE * resident_bytes(&view->cgroups[sufferer].memory);
}

static bool is_wait_for_disk(const View *view, const Symptom *symptom) {
        return rate_share(view->rates, symptom->sufferer, stall_counter(RESOURCE_IO, STALL_SOME)) >=
               HALF * symptom->stall_share;
}

static bool diagnose(const View *view, const Symptom *symptom, FindingVisitor visit, void *userdata) {
        Finding finding = finding_of(symptom, RESOURCE_MEMORY, REASON_OK);
        Contention *contention = &finding.contention;
        Slot sufferer = symptom->sufferer;

        if (symptom->condition->resource == RESOURCE_CPU)
                return false;
        contention->subtree = view->cgroups[sufferer].parent;
        while (contention->subtree != SLOT_ROOT && !is_at_own_limit(view, contention->subtree))
                contention->subtree = view->cgroups[contention->subtree].parent;
        if (contention->subtree == SLOT_ROOT)
                contention->numa_nodes = view->cgroups[sufferer].numa_nodes & view->host->full_numa_nodes;

        double refaults = rate_per_sec(view->rates, sufferer, COUNTER_REFAULT_BYTES);
        bool reads_back = refaults > 0 && (refaults >= NEGLIGIBLE * disk_bytes_per_sec(view, sufferer) ||
                                           is_being_swapped_out(view, sufferer));
        bool wants_memory =
                reads_back || rate_share(view->rates, sufferer, stall_counter(RESOURCE_MEMORY, STALL_SOME)) >=
                                      NEGLIGIBLE * symptom->stall_share;
        bool memory_is_short = is_short(view, contention) &&
                               (contention->subtree != SLOT_ROOT || contention->numa_nodes != 0 ||
                                (view->host->full_numa_nodes | view->rates->full_nodes_at_reclaim) == 0);
        bool is_capped = is_at_own_limit(view, sufferer) ||
                         (!memory_is_short && hits_limit(view, sufferer, COUNTER_LIMIT_HITS));
        bool waits_for_disk = is_wait_for_disk(view, symptom);
        Device crowded = waits_for_disk ? disk_crowding(view, sufferer) : 0;
        bool is_our_doing = reads_back && !is_capped && misses_only_what_we_took(view, sufferer);
        /* Then no disk, however idle, would bring its pages back. */
        bool has_no_room =
                lost_bytes(view->growth, view->cgroups, sufferer) > (double)view->host->headroom_bytes;

        if (!reads_back && !waits_for_disk && !is_capped &&
            host_rate_per_sec(view->rates, HOST_COMPACTION_STALLS) > 0 &&
            rate_per_sec(view->rates, sufferer, COUNTER_RECLAIMED_BYTES) == 0)
                finding.dismissal = REASON_COMPACTION;
        else if (is_our_doing && !crowded)
                finding.dismissal = REASON_OUR_RECLAIM;
        else if (memory_is_short && wants_memory && !is_capped && !is_our_doing &&
                 (!crowded || has_no_room || is_filled_by_paging(view, crowded)))
                finding.dismissal = REASON_OK;
        else if (!crowded && (is_capped || wants_memory))
                finding.dismissal = is_capped ? REASON_OWN_LIMIT : REASON_RECOVERING;
        else
                return false;
        visit(&finding, userdata);
        return true;
}

static bool is_protected(const View *view, const Shortage *shortage, Slot slot) {
        return is_sufferers_own(view, &shortage->finding->symptom, slot) ||
               (view->cgroups[slot].membership.groups & BIT(GROUP_PROTECTED));
}

/* About as much of its memory as its growth accounts for. */
static double grower_bytes(const View *view, Slot slot) {
        return smaller((double)pinned_bytes(&view->cgroups[slot].memory),
                       pace(view, slot) * seconds(MEMORY_USEC) + grown_bytes(view->growth, slot));
}

/* What the workloads of a contention add up to. */
typedef struct Takers {
        double pace;
        double growers_grown_bytes;
        double growers_bytes;
        double stopped_grown_bytes;
        double unprotected_grown_bytes;
        double top_grown_bytes;
        double top_turnover;
        double pinned_bytes;
        double shared_bytes;

        /* With "pick = kubelet". */
        double requested_pace;       /* of pods within their requests */
        double requested_left_bytes; /* what those may still take */
        double over_request_bytes;   /* held by unprotected pods that are over theirs */
} Takers;

static void count_pod(const View *view, const Shortage *shortage, Slot slot, Takers *takers) {
        double excess = pod_excess_bytes(view, slot);

        if (excess > 0 && !is_protected(view, shortage, slot)) {
                takers->over_request_bytes += freed(view, slot);
        } else if (excess < 0 && pace(view, slot) > 0) {
                takers->requested_pace += pace(view, slot);
                takers->requested_left_bytes -= excess;
        }
}

static Takers count_takers(const View *view, const Workloads *workloads, const Shortage *shortage) {
        Takers takers = { 0 };

        for (const Slot *slot = workloads->slots; slot < workloads->slots + workloads->count; slot++) {
                const Memory *memory = &view->cgroups[*slot].memory;
                double its_pace = pace(view, *slot);

                takers.pace += its_pace;
                takers.growers_bytes += its_pace > 0 ? grower_bytes(view, *slot) : 0;
                *(its_pace > 0 ? &takers.growers_grown_bytes : &takers.stopped_grown_bytes) +=
                        grown_bytes(view->growth, *slot);
                if (!is_protected(view, shortage, *slot)) {
                        takers.top_turnover =
                                larger(takers.top_turnover, turnover_bytes_per_sec(view, *slot));
                        takers.unprotected_grown_bytes += grown_bytes(view->growth, *slot);
                        takers.top_grown_bytes =
                                larger(takers.top_grown_bytes, grown_bytes(view->growth, *slot));
                }
                if (is_judged_as_pod(view, shortage->finding->symptom.rule, *slot))
                        count_pod(view, shortage, *slot, &takers);
                takers.pinned_bytes += (double)pinned_bytes(memory);
                takers.shared_bytes += (double)memory->shared_bytes;
        }
        return takers;
}

/* Growth is to blame once it has taken about as much as is missing, or as is left. */
static bool growth_matters(const View *view, const Takers *takers, double bytes) {
        return takers->growers_grown_bytes >=
                       MOST * smaller(larger(bytes, (double)view->host->reserve_bytes), move_bytes(view)) &&
               takers->pace > 0;
}

static void measure_headroom(const View *view, const Takers *takers, Shortage *shortage) {
        const Host *host = view->host;
        const Symptom *symptom = &shortage->finding->symptom;
        MemoryPool pool = pool_of(view, shortage->finding);
        double headroom = (double)pool.headroom_bytes, least = (double)host->reserve_bytes / MOST;
        double safe = smaller(least + takers->pace * seconds(DANGER_USEC),
                              (double)amount_bytes(symptom->condition->headroom, pool.size_bytes));

        shortage->measure = growth_matters(view, takers, headroom) ? BY_GROWTH : BY_USE;
        shortage->is_no_danger = shortage->measure != BY_GROWTH || headroom >= safe;
        shortage->deficit = larger(safe - headroom, 0) +
                            takers->pace * seconds(view->config->rules[symptom->rule].step_after_usec);
        shortage->deficit_is_a_guess = true;
        if (shortage->measure == BY_GROWTH)
                shortage->time_left_usec =
                        (uint64_t)(SEC(1) *
                                   smaller(larger(headroom - least, 0) / takers->pace, seconds(DANGER_USEC)));
        else
                shortage->unowned_score = larger(
                        (double)less_by(pool.size_bytes, pool.headroom_bytes) - takers->pinned_bytes, 0);
}

static bool churns(const View *view, const Shortage *shortage, Slot slot) {
        return turnover_bytes_per_sec(view, slot) > shortage->least_score;
}

static bool keeps_what_it_reads_back(const View *view, Slot slot) {
        return gain_bytes_per_sec(view->rates, slot) >
               HALF * rate_per_sec(view->rates, slot, COUNTER_REFAULT_BYTES);
}

/* With a mild stall, a slow recovery will do. */
static bool is_regaining(const View *view, Slot sufferer, bool is_mild) {
        return is_mild ? gain_bytes_per_sec(view->rates, sufferer) > 0
                       : keeps_what_it_reads_back(view, sufferer);
}

static void measure_stall(const View *view, const Workloads *workloads, const Takers *takers,
                          Shortage *shortage) {
        Slot sufferer = shortage->finding->symptom.sufferer;
        double lost = lost_bytes(view->growth, view->cgroups, sufferer), churned = 0, scanned = 0, spare = 0;

        const Contention *contention = &shortage->finding->contention;
        bool is_host = contention->subtree == SLOT_ROOT && contention->numa_nodes == 0;
        /* Cache that workloads have left behind. */
        double unowned = is_host ? (double)view->host->cache_bytes : 0;

        /* The sufferer's pages come back only into memory that is really free. */
        double margin_bytes = move_bytes(view);
        shortage->deficit = lost + margin_bytes;
        shortage->excess_margin_bytes = larger(margin_bytes - lost, 0);
        shortage->deficit_is_a_guess = shortage->excess_margin_bytes > 0;
        shortage->least_score =
                NEGLIGIBLE * larger(takers->top_turnover, turnover_bytes_per_sec(view, sufferer));
        shortage->time_left_usec =
                (uint64_t)(SEC(1) *
                           smaller((double)host_pool(view->host, contention->subtree).headroom_bytes /
                                           larger(takers->pace, 1),
                                   seconds(DANGER_USEC)));
        shortage->is_mild = shortage->is_slight ||
                            (shortage->time_left_usec >= SETTLE_USEC && HALF * shortage->severity < 1);
        shortage->is_caught_early = shortage->is_slight && lost < margin_bytes;
        /* The kernel takes some pages that are in use along with the cold ones, and those soon come back. But
         * fast growth takes more before they can. */
        shortage->may_pass = shortage->is_mild && takers->pace * seconds(SETTLE_USEC) < move_bytes(view);
        for (const Slot *slot = workloads->slots; slot < workloads->slots + workloads->count; slot++) {
                double cache = (double)view->cgroups[*slot].memory.cache_bytes;

                unowned -= cache;

                if (is_protected(view, shortage, *slot))
                        continue;
                if (!churns(view, shortage, *slot)) {
                        spare += cache;
                        continue;
                }
                churned += (double)reclaimable_bytes(view, *slot);
                /* At its own limit it recycles its own pages, and takes nobody else's. */
                scanned += is_at_own_limit(view, *slot) ? 0 : cache;
        }

        /* Beside a copy that has filled the cache, a compiler that grows a little is not why memory is short.
         */
        if (growth_matters(view, takers, lost) && takers->growers_bytes > scanned &&
            takers->growers_grown_bytes >= (1 - MOST) * takers->stopped_grown_bytes)
                shortage->measure = BY_GROWTH;
        else if (churned >= HALF * shortage->deficit)
                shortage->measure = BY_CHURN;
        else /* The sufferer finds room by itself: in cache that nobody uses, in swap or in free memory. */
                shortage->is_no_danger = spare + larger(unowned, 0) >= shortage->deficit ||
                                         (lost > 0 && is_regaining(view, sufferer, shortage->is_mild)) ||
                                         (is_host && lost > 0 &&
                                          HALF * (double)spare_free_bytes(view->rates, view->host) >= lost);
}

/* A pod was promised its request, and its growth within that has an end. */
static void measure_requested_growth(const View *view, const Takers *takers, Shortage *shortage) {
        double room = (double)pool_of(view, shortage->finding).headroom_bytes -
                      (double)view->host->reserve_bytes / MOST;

        if (shortage->finding->symptom.sufferer == SLOT_NONE) {
                shortage->is_no_danger |= takers->requested_left_bytes <= room;
                shortage->deficit =
                        smaller(shortage->deficit, larger(takers->requested_left_bytes - room, 0));
        }
        shortage->is_owed_to_pods =
                !shortage->is_no_danger && takers->over_request_bytes >= HALF * shortage->deficit;
        shortage->blames_within_request = !shortage->is_owed_to_pods;
        if (!shortage->is_owed_to_pods)
                return;
        shortage->measure = BY_USE;
        shortage->deficit = smaller(shortage->deficit, MOST * takers->over_request_bytes);
        shortage->deficit_is_a_guess = false;
        shortage->excess_margin_bytes = 0;
}

static void measure(const View *view, const Workloads *workloads, Shortage *shortage) {
        const Contention *contention = &shortage->finding->contention;
        Takers takers = count_takers(view, workloads, shortage);

        if (shortage->finding->symptom.sufferer == SLOT_NONE)
                measure_headroom(view, &takers, shortage);
        else
                measure_stall(view, workloads, &takers, shortage);
        if (shortage->measure == BY_GROWTH && takers.requested_pace > HALF * takers.pace)
                measure_requested_growth(view, &takers, shortage);
        shortage->growers_bytes = takers.growers_bytes;
        if (takers.unprotected_grown_bytes >= move_bytes(view))
                shortage->least_grown_bytes =
                        (shortage->finding->symptom.is_beside_claims ? HALF : NEGLIGIBLE) *
                        takers.top_grown_bytes;
        if (shortage->measure != BY_USE || shortage->is_owed_to_pods || contention->subtree != SLOT_ROOT ||
            contention->numa_nodes != 0)
                return;
        /* Left behind by workloads that have exited. */
        double shared = larger((double)view->host->shared_bytes - takers.shared_bytes, 0);
        shortage->unowned_reason =
                shared >= HALF * shortage->unowned_score ? REASON_UNOWNED_MEMORY : REASON_KERNEL_MEMORY;
        shortage->unowned_score = larger(shortage->unowned_score, shared);
}

static double score(const View *view, const Shortage *shortage, Slot slot) {
        const Memory *memory = &view->cgroups[slot].memory;
        const Symptom *symptom = &shortage->finding->symptom;
        bool is_pod = is_judged_as_pod(view, symptom->rule, slot) && shortage->measure != BY_CHURN;

        if (is_pod ? pod_excess_bytes(view, slot) <= 0 && !shortage->blames_within_request
                   : shortage->is_owed_to_pods)
                return 0;
        if (shortage->measure == BY_GROWTH) {
                /* While the grower waits for a test, a job that starts takes only a little of a claim, and
                 * stops. */
                if (symptom->is_beside_claims &&
                    (grown_bytes(view->growth, slot) < shortage->least_grown_bytes ||
                     !is_rising(view->growth, slot)))
                        return 0;
                /* What has only just begun to grow may as soon stop. */
                return smaller(pace(view, slot), grown_bytes(view->growth, slot) / seconds(HURRY_USEC));
        }
        if (shortage->measure == BY_CHURN)
                return churns(view, shortage, slot)
                               ? (double)reclaimable_bytes(view, slot) +
                                         (is_at_own_limit(view, slot)
                                                  ? 0
                                                  : turnover_bytes_per_sec(view, slot) * seconds(RECENT_USEC))
                               : 0;
        /* Cache counts as headroom already, and swap is no loss to a sufferer. */
        if (symptom->sufferer == SLOT_NONE || is_pod)
                return (double)pinned_bytes(memory);
        if (grown_bytes(view->growth, slot) < shortage->least_grown_bytes &&
            !is_sufferers_own(view, symptom, slot))
                return 0;
        /* Of two that hold as much, the later one to take it made the shortage. */
        return (double)(memory->private_bytes + memory->shared_bytes) + grown_bytes(view->growth, slot) +
               (is_sufferers_own(view, symptom, slot) ? (double)memory->cache_bytes : 0);
}

/* A job that has just started has the fastest pace, and has taken little. */
static double taken(const View *view, const Shortage *shortage, Slot slot, bool is_stopped) {
        if (is_judged_as_pod(view, shortage->finding->symptom.rule, slot))
                return -(double)pod_order(view, slot);
        if (shortage->measure == BY_GROWTH)
                return grower_bytes(view, slot);
        /* A grower that was stopped only looks steady, and goes before any that really is. */
        return score(view, shortage, slot) + (is_stopped ? (double)view->host->ram_bytes : 0);
}

static bool explains(const Shortage *shortage, const Scores *scores) {
        if (shortage->measure != BY_USE)
                return scores->targets >= HALF * (scores->others + scores->later_targets);
        return scores->targets >= shortage->deficit &&
               (!shortage->deficit_is_a_guess ||
                scores->targets + scores->later_targets >= HALF * scores->others);
}

/* A freeze or an ending waits for a stall that may pass. An ending waits too if the culprits have held their
 * memory quietly. */
static bool is_doubtful(const Shortage *shortage, double use_share, unsigned effects) {
        (void)use_share;
        return (effects & (EFFECT_STOPS | EFFECT_ENDS)) && !shortage->is_owed_to_pods &&
               (shortage->may_pass || (shortage->measure == BY_USE && (effects & EFFECT_ENDS)));
}

static double sum_over(const View *view, const Members *members, double (*bytes)(const View *, Slot)) {
        double sum = 0;

        for (unsigned i = 0; i < members->count; i++)
                sum += bytes(view, members->slots[i]);
        return sum;
}

/* The members have one swap between them. */
static double reclaimable_among(const View *view, const Members *members, Slot slot) {
        return reclaimable_with(
                view, slot, share_of(swappable_bytes(view, slot), sum_over(view, members, swappable_bytes)));
}

static Reason why_ending_is_futile(const View *view, const Shortage *shortage, const Members *members,
                                   Slot slot) {
        const Symptom *symptom = &shortage->finding->symptom;
        bool is_mostly_shared = freed(view, slot) < (double)view->cgroups[slot].memory.shared_bytes;

        if (shortage->is_no_danger)
                return REASON_STEADY;
        /* Ending a writer stops it. But a process is not seen to grow by what it writes to tmpfs. */
        if (is_mostly_shared && (shortage->measure == BY_USE || is_unnamed(view, symptom->rule, slot)))
                return REASON_SHARED_MEMORY;
        if (shortage->measure == BY_GROWTH &&
            sum_over(view, members, grower_bytes) < NEGLIGIBLE * shortage->growers_bytes)
                return REASON_STEADY;
        if (shortage->measure == BY_USE && sum_over(view, members, freed) < HALF * shortage->deficit)
                return REASON_FREES_NOTHING;
        return symptom->is_beside_claims && !view->claimed->is_tested ? REASON_UNTESTED : REASON_OK;
}

static bool freeze_falls_short(const View *view, const Shortage *shortage, const Members *members,
                               Slot slot) {
        Slot sufferer = shortage->finding->symptom.sufferer;

        /* A sufferer that stalls mildly may yet find room in cache of its own that it no longer uses. With
         * swap, what a frozen target holds gives way to those that still run. */
        if (sufferer == SLOT_NONE || shortage->is_mild ||
            reclaimable_among(view, members, slot) >= HALF * resident_bytes(&view->cgroups[slot].memory))
                return false;
        /* The sufferer is losing its pages, and they hold more than the cache that is left to take. */
        return rate_per_sec(view->rates, sufferer, COUNTER_RECLAIMED_BYTES) > 0 &&
               sum_over(view, members, freed) >=
                       (double)view->host->cache_bytes - HALF * view->cgroups[sufferer].memory.cache_bytes;
}

static bool waits_for_swap(const View *view, const Symptom *symptom) {
        Slot sufferer = symptom->sufferer;

        return view->cgroups[sufferer].memory.swap_bytes > 0 &&
               (disk_crowding(view, sufferer) ||
                (reclaim_would_swap(view, sufferer) && is_wait_for_disk(view, symptom)));
}

/* The host counts pages on their way to swap as dirty. */
static bool waits_behind_queue(const View *view, const Symptom *symptom) {
        return symptom->sufferer != SLOT_NONE && view->host->dirty_bytes >= RECLAIM_LEAST_BYTES &&
               waits_for_swap(view, symptom);
}

static Reason why_reclaim_is_futile(const View *view, const Shortage *shortage, const Members *members,
                                    Slot slot) {
        const Memory *memory = &view->cgroups[slot].memory;
        double reclaimable = reclaimable_among(view, members, slot);
        Slot sufferer = shortage->finding->symptom.sufferer;

        if (shortage->is_no_danger && sufferer != SLOT_NONE)
                return REASON_STEADY;
        /* Swap that cannot take even what a grower has now would soon be full, with the disk's time spent. */
        if (shortage->measure == BY_GROWTH
                    ? reclaimable < MOST * resident_bytes(memory)
                    : reclaimable < NEGLIGIBLE * smaller((double)resident_bytes(memory), shortage->deficit))
                return REASON_NO_SWAP;
        /* Cache and swap count as headroom already. */
        if (sufferer == SLOT_NONE)
                return REASON_FREES_NOTHING;
        /* The sufferer's pages would queue behind theirs. */
        return shortage->measure == BY_GROWTH && reclaim_would_swap(view, slot) &&
                               waits_for_swap(view, &shortage->finding->symptom)
                       ? REASON_SWAPPING
                       : REASON_OK;
}

static Reason why_futile(const View *view, const Shortage *shortage, const Members *members, Slot slot,
                         unsigned effects, bool may_end) {
        if (effects & EFFECT_ENDS)
                return why_ending_is_futile(view, shortage, members, slot);
        if (effects & EFFECT_STOPS)
                return shortage->measure == BY_USE ||
                                       (may_end && freeze_falls_short(view, shortage, members, slot))
                               ? REASON_FREES_NOTHING
                               : REASON_OK;
        return effects & EFFECT_FREES_CACHE ? why_reclaim_is_futile(view, shortage, members, slot)
                                            : REASON_OK;
}

static Load use(const View *view, const Contention *contention, Slot slot) {
        (void)contention;
        return (Load){ .amount = (double)resident_bytes(&view->cgroups[slot].memory) };
}

static Load total(const View *view, const Contention *contention) {
        (void)contention;
        return (Load){ .amount = (double)view->host->ram_bytes };
}

/* Memory that cannot be reclaimed would crawl for ever above memory.high. */
static Load floor_of(const View *view, const BudgetBasis *basis, const Action *action, Slot slot,
                     double share) {
        uint64_t unreclaimable =
                less_by(resident_bytes(&view->cgroups[slot].memory), reclaimable_bytes(view, slot));

        return (Load){ .amount = larger((double)unreclaimable + share * action->floor_bytes,
                                        share * action->floor_share * basis->unheld.amount) };
}

static double room(const View *view, const BudgetBasis *basis) {
        if (basis->contention->subtree != SLOT_ROOT || basis->contention->numa_nodes != 0)
                return 0;
        return (double)spare_free_bytes(view->rates, view->host) - 2 * move_bytes(view) -
               (basis->limit.amount - basis->vitals.held.amount);
}

double spare_bytes_beside(const View *view, Slot sufferer) {
        uint64_t spare_cache_bytes =
                less_by(view->host->cache_bytes,
                        sufferer == SLOT_NONE ? 0 : view->cgroups[sufferer].memory.cache_bytes);

        return (double)(spare_free_bytes(view->rates, view->host) + spare_cache_bytes);
}

static bool is_at_work(const View *view, const BudgetBasis *basis) {
        return idle_usec(view->rates, basis->sufferer) < RECENT_USEC;
}

static bool is_settling(const View *view, const BudgetBasis *basis) {
        return !is_short(view, basis->contention) || keeps_what_it_reads_back(view, basis->sufferer);
}

/* They are being pushed into swap on the disk that the sufferer needs. */
static bool backfires(const View *view, const BudgetBasis *basis, const Members *held) {
        Device family = disk_crowding(view, basis->sufferer);
        double share = 0;

        bool stalls =
                basis->vitals.stall_share >= basis->threshold_share ||
                rate_share(view->rates, basis->sufferer, stall_counter(RESOURCE_IO, STALL_SOME)) >= HALF;

        for (const Slot *slot = held->slots; slot < held->slots + held->count && family != 0; slot++)
                if (view->cgroups[*slot].memory.swap_bytes > 0)
                        share += disk_shares(view, *slot, family).greater;
        return stalls && share >= NEGLIGIBLE;
}

const ResourceType resource_memory = {
        .knob = KNOB_MEMORY_HIGH,
        .stalls = BIT(RESOURCE_MEMORY) | BIT(RESOURCE_IO),
        .diagnose = diagnose,
        .measure = measure,
        .score = score,
        .explains = explains,
        .is_doubtful = is_doubtful,
        .waits_behind_queue = waits_behind_queue,
        .why_futile = why_futile,
        .freeze_falls_short = freeze_falls_short,
        .freed = freed,
        .taken = taken,
        .use = use,
        .total = total,
        .floor = floor_of,
        .room = room,
        .is_at_work = is_at_work,
        .is_settling = is_settling,
        .backfires = backfires,
};
