/* SPDX-License-Identifier: MIT */
#include "sense/counters.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "sense/disks.h"
#include "sense/numa.h"
#include "sense/plausibility.h"
#include "sense/pressure.h"

#define CHARGE_NOISE_BYTES KIB(512)

/* One cgroup in one frame. */
typedef struct Visit {
        const Reading *reading;
        Slot slot;
        Cgroup *cgroup;
        Node *node;
        Folder *folder;
} Visit;

static int add_process_memory(pid_t pid, void *userdata) {
        Memory *sum = userdata, memory;

        if (process_read_memory(pid, &memory) == 0) {
                sum->private_bytes += memory.private_bytes;
                sum->shared_bytes += memory.shared_bytes;
                sum->cache_bytes = max_u64(sum->cache_bytes, memory.cache_bytes);
                sum->swap_bytes += memory.swap_bytes;
        }
        return 0;
}

/* A level between a workload and its processes. Asking them at each such level would let a deep tree slow
 * every sample. */
static bool is_inner_level(const Visit *visit) {
        const Cgroup *cgroups = visit->reading->tree->cgroups, *cgroup = visit->cgroup;

        if (cgroup->has_memory_controller || visit->node->first_child == SLOT_NONE ||
            cgroup->inherited.target_of || cgroup->membership.watched_by)
                return false;
        for (Slot up = cgroup->parent; up != SLOT_NONE && up != SLOT_ROOT; up = cgroups[up].parent)
                if (cgroups[up].has_memory_controller)
                        return true;
        return false;
}

static void read_swap(const Visit *visit, const char *stat) {
        uint64_t limit_bytes = UINT64_MAX, used_bytes = 0;
        Memory *memory = &visit->cgroup->memory;

        if (!visit->reading->has_swap)
                return;
        folder_read_number(visit->folder, "memory.swap.max", &limit_bytes);
        folder_read_number(visit->folder, "memory.swap.current", &used_bytes);
        visit->cgroup->swap_forbidden = limit_bytes < used_bytes + MIB(1);
        slot_set_put(&visit->reading->tree->swap_forbidden, visit->slot, visit->cgroup->swap_forbidden);

        /* Pages on their way to swap are no longer "anon", and count as "file_writeback" for a while. */
        uint64_t cached_bytes = text_number_after(stat, "swapcached "),
                 unmapped_bytes = less_by(text_number_after(stat, "active_anon ") +
                                                  text_number_after(stat, "inactive_anon "),
                                          text_number_after(stat, "anon ") + memory->shared_bytes);

        memory->dirty_bytes -= min_u64(text_number_after(stat, "file_writeback "), cached_bytes);
        memory->swap_bytes = less_by(used_bytes, less_by(cached_bytes, unmapped_bytes));
}

static void set_locked_apart(Memory *memory, const char *stat) {
        uint64_t evictable_cache_bytes =
                text_number_after(stat, "active_file ") + text_number_after(stat, "inactive_file ");

        memory->locked_bytes = text_number_after(stat, "unevictable ");
        uint64_t cache_bytes =
                min_u64(memory->locked_bytes, less_by(memory->cache_bytes, evictable_cache_bytes));
        memory->cache_bytes -= cache_bytes;
        memory->private_bytes += cache_bytes;
}

static void read_memory(const Visit *visit) {
        static const char *const private_keys[] = { "anon ",   "kernel_stack ", "pagetables ",
                                                    "percpu ", "sock ",         "slab_unreclaimable " };
        uint64_t page_bytes = (uint64_t)getpagesize();
        Cgroup *cgroup = visit->cgroup;
        char stat[4096];
        int r = folder_read(visit->folder, "memory.stat", stat, sizeof(stat));

        if (r < 0 && !error_is_gone(r))
                return;
        tree_set_memory_controller(visit->reading->tree, visit->slot, r >= 0);
        cgroup->memory = (Memory){ 0 };
        if (r < 0) {
                if (!is_inner_level(visit))
                        cgroup_each_process(folder_fd(visit->folder), add_process_memory, &cgroup->memory);
                return;
        }

        for (size_t i = 0; i < ELEMENTSOF(private_keys); i++)
                cgroup->memory.private_bytes += text_number_after(stat, private_keys[i]);
        cgroup->memory.shared_bytes = text_number_after(stat, "shmem ");
        cgroup->memory.cache_bytes = less_by(text_number_after(stat, "file "), cgroup->memory.shared_bytes);
        cgroup->memory.dirty_bytes =
                text_number_after(stat, "file_dirty ") + text_number_after(stat, "file_writeback ");
        read_swap(visit, stat);
        set_locked_apart(&cgroup->memory, stat);
        cgroup->counters[COUNTER_RECLAIMED_BYTES] = page_bytes * text_number_after(stat, "pgsteal ");
        cgroup->counters[COUNTER_ACTIVATED_BYTES] = page_bytes * text_number_after(stat, "pgactivate ");
        cgroup->counters[COUNTER_REFAULT_BYTES] =
                page_bytes * (text_number_after(stat, "workingset_refault_anon ") +
                              text_number_after(stat, "workingset_refault_file "));
}

static void read_size(const Visit *visit) {
        char events[64];

        /* One that is going keeps its figures until the tree hears of it. */
        if (folder_read(visit->folder, "cgroup.events", events, sizeof(events)) < 0)
                return;
        visit->cgroup->populated = text_number_after(events, "populated ") != 0;
        visit->node->size_read_usec = visit->reading->now_usec;
        read_memory(visit);
}

/* Others can take an idle cgroup's pages, or delete its files. */
static void recheck_idle_size(const Visit *visit) {
        uint64_t charged_bytes = 0;

        folder_read_number(visit->folder, "memory.current", &charged_bytes);
        visit->node->size_read_usec = visit->reading->now_usec;
        if (max_u64(charged_bytes, visit->node->charged_bytes) -
                    min_u64(charged_bytes, visit->node->charged_bytes) >=
            CHARGE_NOISE_BYTES) {
                visit->node->charged_bytes = charged_bytes;
                read_size(visit);
        }
}

static void read_limit_hits(const Visit *visit, const char *name, Counter counter) {
        char events[256];

        if (folder_read(visit->folder, name, events, sizeof(events)) >= 0)
                visit->cgroup->counters[counter] =
                        text_number_after(events, "high ") + text_number_after(events, "max ");
}

static int add_process_disk_use(pid_t pid, void *userdata) {
        DiskUse *sum = userdata, use;

        if (process_read_disk_use(pid, &use) == 0)
                sum->bytes += use.bytes;
        return 0;
}

static void read_disks(const Visit *visit, bool stalled) {
        const Reading *reading = visit->reading;
        Cgroup *cgroup = visit->cgroup;
        char limits[8];

        if (stalled) {
                visit->node->io_stalled_usec = reading->now_usec;
                cgroup->has_io_limit = folder_read(visit->folder, "io.max", limits, sizeof(limits)) > 0;
        }
        if (disks_read_cgroup(reading->host, visit->folder, &visit->node->unlisted_disks, cgroup->disks) == 0)
                return;

        /* Without the io controller, ask the processes: but only of a workload that waits for a disk. */
        memset(cgroup->disks, 0, sizeof(cgroup->disks));
        if (reading->now_usec - visit->node->io_stalled_usec < STALE_USEC &&
            (cgroup->inherited.is_leaf || cgroup->inherited.target_of || cgroup->membership.watched_by)) {
                cgroup->disks[0].device = DEVICE_UNKNOWN;
                cgroup_each_process(folder_fd(visit->folder), add_process_disk_use, &cgroup->disks[0]);
        }
}

/* The sample plan then adds the CPUs of its children. */
static void read_cpus(const Visit *visit) {
        uint64_t now_usec = visit->reading->now_usec;
        Node *node = visit->node;

        if (now_usec < node->cpus_due_usec)
                return;
        /* A look after a long time shows who ran then, so another follows at once to show who runs now. */
        node->cpus_due_usec = now_usec + (now_usec - node->cpus_due_usec < STALE_USEC ? STALE_USEC : 0);
        if (!affinity_read(visit->reading->process_times, visit->folder, node->first_child == SLOT_NONE,
                           &visit->cgroup->cpus) &&
            node->first_child != SLOT_NONE)
                visit->cgroup->cpus = (CpuSet){ 0 };
}

static void read_numa_nodes(const Visit *visit) {
        if (!visit->reading->has_numa || visit->reading->now_usec < visit->node->numa_due_usec)
                return;
        visit->node->numa_due_usec = visit->reading->now_usec + STALE_USEC;
        visit->cgroup->numa_nodes = numa_read_cgroup_nodes(visit->folder);
}

/* The probes count by leaf, and a counter covers a subtree. */
static void read_probes(const Visit *visit) {
        StallTotals now = probes_read_cgroup(visit->reading->probes, visit->cgroup->id),
                    then = visit->node->probed;
        Cgroup *cgroups = visit->reading->tree->cgroups;

        visit->node->probed = now;
        for (Slot up = visit->slot; up != SLOT_NONE; up = cgroups[up].parent) {
                cgroups[up].counters[COUNTER_PROBE_MEMSTALL_USEC] +=
                        less_by(now.memstall_usec, then.memstall_usec);
                cgroups[up].counters[COUNTER_PROBE_IOWAIT_USEC] += less_by(now.iowait_usec, then.iowait_usec);
        }
}

/* What a cgroup did before reliefd started says nothing about now. */
static bool is_baseline(const Visit *visit) {
        return visit->cgroup->counted_usec == 0 && visit->cgroup->born_usec == 0;
}

static void read_counters(const Visit *visit) {
        bool is_host = visit->slot == SLOT_ROOT && visit->reading->root_is_host, stalled[RESOURCE_COUNT];
        uint64_t *counters = visit->cgroup->counters;
        bool has_pressure = true;

        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
                uint64_t *totals_usec = &counters[stall_counter(resource, STALL_SOME)],
                         before_usec = *totals_usec;

                has_pressure &= is_host ? pressure_read_host(visit->reading->host_pressure,
                                                             visit->reading->root_fd, resource, totals_usec)
                                        : pressure_read(visit->folder, resource, totals_usec);
                stalled[resource] = *totals_usec != before_usec;
                visit->node->lively |= stalled[resource] && !is_baseline(visit);
                if (resource != RESOURCE_MEMORY && !is_baseline(visit))
                        visit->node->waited_usec =
                                min_u64(max_u64(visit->node->waited_usec, less_by(*totals_usec, before_usec)),
                                        UINT32_MAX);
        }
        visit->node->counted = true;
        if (visit->reading->probes)
                read_probes(visit);
        if (is_host)
                return;

        /* A limit is never hit without a stall. */
        if (stalled[RESOURCE_MEMORY] || !has_pressure) {
                read_limit_hits(visit, "memory.events", COUNTER_LIMIT_HITS);
                read_limit_hits(visit, "memory.events.local", COUNTER_OWN_LIMIT_HITS);
        }
        read_disks(visit, stalled[RESOURCE_IO]);
        if (!stalled[RESOURCE_CPU] && !visit->node->ran)
                return;
        if (!is_baseline(visit))
                visit->node->runnable_usec = visit->reading->now_usec;
        read_cpus(visit);
        read_numa_nodes(visit);
}

static void read_cgroup(const Visit *visit) {
        uint64_t *counters = visit->cgroup->counters;
        Node *node = visit->node;
        bool is_full = visit->reading->sampling == SAMPLE_FULL;
        bool is_draining = is_full && cgroup_has_backlog(visit->cgroup);
        char stat[512];

        if (folder_read(visit->folder, "cpu.stat", stat, sizeof(stat)) <= 0)
                return;
        uint64_t cpu_usec = text_number_after(stat, "usage_usec ");
        node->ran = cpu_usec != counters[COUNTER_CPU_USEC] ||
                    (visit->cgroup->counted_usec == 0 &&
                     (is_baseline(visit) || !tree_is_in_large_family(visit->reading->tree, visit->slot)));

        if (node->attended || is_draining || cpu_usec != node->sized_cpu_usec ||
            visit->cgroup->sized_usec == 0)
                read_size(visit);
        else if (node->is_due)
                recheck_idle_size(visit);
        node->sized_cpu_usec = cpu_usec;

        if (is_full && (node->attended || node->ran || node->lively || node->may_wait || is_draining)) {
                node->lively = (node->ran && !is_baseline(visit)) || cgroup_has_backlog(visit->cgroup);
                counters[COUNTER_CPU_USEC] = cpu_usec;
                counters[COUNTER_CPU_THROTTLED_USEC] = text_number_after(stat, "throttled_usec ");
                read_counters(visit);
        }
}

static void read_host(const Visit *visit) {
        char stat[512];

        visit->node->ran = true;
        if (visit->node->n_children > SMALL_FAMILY &&
            folder_read(visit->folder, "cpu.stat", stat, sizeof(stat)) > 0)
                visit->node->sized_cpu_usec = text_number_after(stat, "usage_usec ");
        if (visit->reading->sampling == SAMPLE_FULL)
                read_counters(visit);
}

/* Among many siblings it may have run unnoticed, so what it has done since may have taken any time. */
static bool is_seen_late(const Visit *visit) {
        const Tree *tree = visit->reading->tree;
        Slot parent = visit->cgroup->parent;

        return max_u64(visit->cgroup->counted_usec, visit->cgroup->born_usec) <
                       visit->reading->last_full_usec &&
               parent != SLOT_NONE &&
               (tree_is_in_large_family(tree, visit->slot) || tree->cgroups[parent].has_jumped);
}

static void judge_change(const Visit *visit, const Cgroup *before) {
        const Reading *reading = visit->reading;
        Cgroup *cgroup = visit->cgroup;
        Node *node = visit->node;

        if (is_baseline(visit))
                return;
        /* The mark stays until a full frame has shown it. */
        if (cgroup->counted_usec == cgroup->sized_usec && cgroup->counted_usec < reading->now_usec)
                cgroup->has_jumped = false;
        CounterChange change = counters_compare(
                before, cgroup, less_by(clock_now_usec(), reading->last_full_usec), reading->n_possible_cpus);
        if (change == COUNTERS_UNCHANGED)
                return;
        /* After a fall, it may only be back where it was. */
        cgroup->has_jumped |= change != COUNTERS_GREW || node->has_fallen || is_seen_late(visit);
        node->has_fallen = change == COUNTERS_FELL;
}

void counters_read(const Reading *reading, Slot slot) {
        Tree *tree = reading->tree;
        Node *node = &tree->nodes[slot];
        _cleanup_(folder_close) Folder folder = {
                .fd_cache = reading->fd_cache,
                .fs = tree->fs,
                .cgroup = &tree->cgroups[slot],
                .now_usec = reading->now_usec,
                .is_busy = node->attended || node->lively,
                .fd = -EBADF,
        };
        Visit visit = { reading, slot, &tree->cgroups[slot], node, &folder };
        Cgroup before = *visit.cgroup;

        if (slot == SLOT_ROOT && reading->root_is_host)
                read_host(&visit);
        else
                read_cgroup(&visit);
        judge_change(&visit, &before);
}
