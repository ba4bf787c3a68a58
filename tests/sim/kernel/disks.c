/* SPDX-License-Identifier: MIT */
#include "tests/sim/kernel/disks.h"

#define QUEUE_GROWTH_MAX 20.0 /* how much longer a request takes on a saturated disk */
#define IO_COST_EXCESS 1.05   /* in the guest, 1 to 1.3 with the share of protected work */
#define LEAST_WEIGHT_SHARE 0.01
#define SWAP_OPERATION_BYTES ((double)KIB(32))

/* Shares of the memory that is free or cache. */
#define DIRTY_BACKGROUND_SHARE 0.1
#define DIRTY_LIMIT_SHARE 0.2

#define DIRTY_AGE_SECONDS 5.0       /* below the background share, pages are written as they get old */
#define WRITE_BACK_LOAD_MAX 2.0     /* of what the disk can do */
#define WRITE_BACK_LOAD_MIN 0.02    /* so that a backlog comes to an end */
#define FULL_QUEUE_LENGTH 32        /* as in the kernel, each request in the queue adds to the busy time */
#define COMMIT_SECONDS 5.0          /* a commit waits for at most this much of the disk's writing */
#define COMMIT_HARMLESS_SECONDS 20. /* so a limit of a quarter of the disk blocks nobody */
#define COMMIT_BLOCKING_SECONDS 60.

typedef enum StreamKind {
        STREAM_READ, /* and direct writes */
        STREAM_SWAP, /* in, and out to make room */
        STREAM_WRITE_BACK,
} StreamKind;

/* The requests of one kind that one workload makes of the disk. All rates are operations a second. */
typedef struct Stream {
        StreamKind kind;
        Slot slot;
        Slot charged;
        double operation_bytes;
        double wanted;
        double refaults; /* of those */
        double allowed;
} Stream;

typedef struct Queue {
        Tick *tick;
        unsigned index;
        MachineDisk *disk;
        double dirty_bytes;
        bool is_flushing;
        bool is_paced; /* by io.cost, so requests come evenly, and do not queue until the disk is full */
        unsigned n_streams;
        Stream streams[3 * MACHINE_SLOTS];
} Queue;

static double missed_bytes_per_sec(const Workload *workload) {
        const Demand *demand = &workload->demand;

        if (workload->frozen || workload->cache_bytes >= demand->file_bytes)
                return 0;
        return demand->touch_bytes_per_sec * (1 - workload->cache_bytes / demand->file_bytes) *
               (1 - workload->blocked_share);
}

static void page_in(Tick *tick, Workload *workload, double bytes) {
        workload->cache_bytes = lesser(workload->cache_bytes + bytes, workload->demand.file_bytes);
        share_of(tick, workload)->counters[COUNTER_REFAULT_BYTES] += bytes;
}

static void add_stream(Queue *queue, StreamKind kind, Slot slot, double bytes, double wanted,
                       double refaults) {
        const Machine *machine = queue->tick->machine;
        Slot charged = slot;

        if (kind == STREAM_WRITE_BACK && queue->disk->lacks_cgroup_write_back)
                charged = SLOT_ROOT;
        else if (kind == STREAM_WRITE_BACK && machine->workloads[slot].parent_writes_back)
                charged = machine->cgroups[slot].parent;
        if (wanted > 0)
                queue->streams[queue->n_streams++] =
                        (Stream){ kind, slot, charged, bytes, wanted, refaults, wanted };
}

static void add_reads(Queue *queue, Slot slot, const Workload *workload) {
        const Demand *demand = &workload->demand;
        double direct = demand->other_operations_per_sec[queue->index], refaults = 0;

        if (demand->disk == queue->index) {
                direct += demand->direct_operations_per_sec;
                if (!demand->file_is_sparse)
                        refaults = lesser(missed_bytes_per_sec(workload) / DISK_OPERATION_BYTES,
                                          disk_capacity(queue->disk, DISK_OPERATION_BYTES));
        }
        add_stream(queue, STREAM_READ, slot, request_bytes(demand),
                   refaults + direct * workload_pace(workload), refaults);
}

static void add_swapping(Queue *queue, Slot slot, const Workload *workload) {
        if (workload->swap_bytes <= 0)
                return;
        double in = workload->demand.heap_touch_bytes_per_sec * workload_pace(workload) *
                    workload->swap_bytes / (workload->swap_bytes + workload->heap_bytes) /
                    SWAP_OPERATION_BYTES;
        double all = 2 * in + workload->swap_out_bytes_per_sec / SWAP_OPERATION_BYTES;
        double wanted = lesser(all, disk_capacity(queue->disk, SWAP_OPERATION_BYTES));

        if (all > 0)
                add_stream(queue, STREAM_SWAP, slot, SWAP_OPERATION_BYTES, wanted, in * wanted / all);
}

static double write_back_bytes_per_sec(const MachineDisk *disk) {
        return disk_capacity(disk, WRITE_BACK_OPERATION_BYTES) * WRITE_BACK_OPERATION_BYTES;
}

/* It makes a cgroup's dirty limits stricter than the host's. 0: none. */
static double memory_limit_bytes(const Machine *machine, Slot slot) {
        double limit_bytes = 0;

        for (Slot up = slot; up != SLOT_NONE; up = machine->cgroups[up].parent)
                limit_bytes = stricter(limit_bytes, stricter(machine->workloads[up].own_caps.memory_bytes,
                                                             machine->workloads[up].our_caps.memory_bytes));
        return limit_bytes;
}

static void add_write_back(Queue *queue, Slot slot, const Workload *workload) {
        if (workload->dirty_bytes <= 0 || workload->demand.disk != queue->index)
                return;
        double part = write_back_bytes_per_sec(queue->disk) * workload->dirty_bytes / queue->dirty_bytes;
        double rate = WRITE_BACK_LOAD_MAX * part,
               limit_bytes = memory_limit_bytes(queue->tick->machine, slot);

        if (!queue->is_flushing &&
            (limit_bytes <= 0 ||
             workload->dirty_bytes <= DIRTY_BACKGROUND_SHARE * (limit_bytes - workload->heap_bytes)))
                rate = lesser(rate,
                              greater(workload->dirty_bytes / DIRTY_AGE_SECONDS, WRITE_BACK_LOAD_MIN * part));
        add_stream(queue, STREAM_WRITE_BACK, slot, WRITE_BACK_OPERATION_BYTES,
                   lesser(rate, workload->dirty_bytes / queue->tick->seconds) / WRITE_BACK_OPERATION_BYTES,
                   0);
}

static double io_limit(const Queue *queue, const Workload *workload, bool on_writes, bool in_bytes) {
        const Limit *ours = &workload->our_io_limits[queue->index];

        if (in_bytes)
                return (double)(on_writes ? ours->write_amount : ours->amount);
        return stricter((double)(on_writes ? ours->write_operations : ours->operations),
                        workload->demand.disk == queue->index ? workload->own_caps.operations_per_sec : 0);
}

/* io.max has four limits: on operations and on bytes, for reads and for writes. */
static void apply_limit(Queue *queue, bool on_writes, bool in_bytes) {
        Tick *tick = queue->tick;
        Stream *end = queue->streams + queue->n_streams;

        for (Slot slot = 0; slot < tick->machine->n_slots; slot++)
                tick->budgets[slot] = (Budget){ .limit = io_limit(queue, &tick->machine->workloads[slot],
                                                                  on_writes, in_bytes) };
        for (Stream *stream = queue->streams; stream < end; stream++)
                if ((stream->kind == STREAM_WRITE_BACK) == on_writes)
                        tick->budgets[stream->charged].use +=
                                stream->allowed * (in_bytes ? stream->operation_bytes : 1);
        tick_apply_limits(tick);
        for (Stream *stream = queue->streams; stream < end; stream++)
                if ((stream->kind == STREAM_WRITE_BACK) == on_writes)
                        stream->allowed *= tick->budgets[stream->charged].allowed_share;
}

/* The part of our model's capacity that a stream takes. */
static double cost_of(const Queue *queue, const Stream *stream) {
        const Limit *model = &queue->disk->our_model;
        bool writes = stream->kind == STREAM_WRITE_BACK;
        double bytes = (double)(writes ? model->write_amount : model->amount),
               operations = (double)(writes ? model->write_operations : model->operations);

        if (stream->charged == SLOT_ROOT)
                return 0;
        return stream->allowed *
               ((operations > 0 ? 1 / operations : 0) +
                (bytes > 0 ? (stream->operation_bytes - (operations > 0 ? KIB(4) : 0)) / bytes : 0));
}

static bool yields(const Queue *queue, const Stream *stream) {
        return queue->tick->machine->workloads[stream->charged].has_least_io_weight;
}

/* io.cost: those with the least weight get what the others leave of the model, which the kernel exceeds. */
static void apply_model(Queue *queue) {
        Stream *end = queue->streams + queue->n_streams;
        double costs[2] = { 0 };

        for (const Stream *stream = queue->streams; stream < end; stream++)
                costs[yields(queue, stream)] += cost_of(queue, stream) / IO_COST_EXCESS;
        if (costs[0] + costs[1] <= 1)
                return;
        double least = lesser(greater(1 - costs[0], LEAST_WEIGHT_SHARE), costs[1]);
        for (Stream *stream = queue->streams; stream < end; stream++)
                if (cost_of(queue, stream) > 0)
                        stream->allowed *=
                                yields(queue, stream) ? least / costs[1] : lesser((1 - least) / costs[0], 1);
        queue->is_paced = true;
}

static double load_of(const Queue *queue, const Stream *stream, double operations_per_sec) {
        return operations_per_sec / disk_capacity(queue->disk, stream->operation_bytes);
}

static void serve(Queue *queue, const Stream *stream, double load) {
        Tick *tick = queue->tick;
        Machine *machine = tick->machine;
        Workload *workload = &machine->workloads[stream->slot];
        Share *share = &tick->shares[stream->slot];
        double operations = stream->allowed / greater(load, 1) * tick->seconds;

        for (Slot up = stream->charged; up != SLOT_NONE; up = machine->cgroups[up].parent) {
                machine->totals[up].disk_operations[queue->index] += operations;
                machine->totals[up].disk_bytes[queue->index] += operations * stream->operation_bytes;
        }
        if (stream->kind == STREAM_WRITE_BACK) {
                double bytes = operations * stream->operation_bytes;

                queue->disk->write_operations += operations;
                queue->disk->write_bytes += bytes;
                bytes = bytes + 1 >= workload->dirty_bytes ? workload->dirty_bytes : bytes;
                workload->dirty_bytes -= bytes;
                workload->written_bytes += bytes;
                return;
        }

        double own_load = load_of(queue, stream, stream->allowed);
        double queueing =
                queue->is_paced && load <= 1 ? 1 : 1 / greater(1 - (load - own_load), 1 / QUEUE_GROWTH_MAX);
        double stall = lesser(greater(own_load * queueing, 1 - stream->allowed / stream->wanted), 1);
        double refault_part = stream->refaults / stream->wanted;

        share->held_share =
                greater(share->held_share, 1 - own_load / lesser(load_of(queue, stream, stream->wanted), 1));
        if (stream->kind == STREAM_SWAP) {
                share->counters[COUNTER_REFAULT_BYTES] += operations * refault_part * SWAP_OPERATION_BYTES;
                workload_stall(workload, RESOURCE_IO, stall * 2 * refault_part);
                workload_stall(workload, RESOURCE_MEMORY, stall * 2 * refault_part);
                return;
        }
        if (refault_part > 0)
                page_in(tick, workload, operations * refault_part * DISK_OPERATION_BYTES);
        workload_stall(workload, RESOURCE_IO, stall);
        /* The kernel counts only some refaults as memory stall, but all of them as I/O. */
        workload_stall(workload, RESOURCE_MEMORY, stall * refault_part / 2);
}

/* A commit of the journal waits for every writer's data, at that writer's limit. */
static void block_syncs(Queue *queue) {
        const Machine *machine = queue->tick->machine;
        double commit_bytes = COMMIT_SECONDS * write_back_bytes_per_sec(queue->disk), seconds = 0;

        for (const Stream *stream = queue->streams; stream < queue->streams + queue->n_streams; stream++)
                if (stream->kind == STREAM_WRITE_BACK && stream->allowed < stream->wanted)
                        seconds = greater(seconds, machine->workloads[stream->slot].dirty_bytes *
                                                           lesser(commit_bytes / queue->dirty_bytes, 1) /
                                                           (stream->allowed * stream->operation_bytes));
        if (seconds <= COMMIT_HARMLESS_SECONDS)
                return;
        FOREACH_WORKLOAD(workload, machine)
                if (workload->demand.syncs && workload->demand.disk == queue->index)
                        share_of(queue->tick, workload)->journal_wait_share =
                                (seconds - COMMIT_HARMLESS_SECONDS) /
                                (COMMIT_BLOCKING_SECONDS - COMMIT_HARMLESS_SECONDS);
}

static void share_disk(Queue *queue) {
        Machine *machine = queue->tick->machine;
        bool has_limits = false;
        double load = 0;

        queue->n_streams = 0;
        for (Slot slot = 0; slot < machine->n_slots; slot++) {
                const Workload *workload = &machine->workloads[slot];

                add_reads(queue, slot, workload);
                add_write_back(queue, slot, workload);
                if (machine->swap_is_on_disk && machine->swap_disk == queue->index)
                        add_swapping(queue, slot, workload);
                /* Whatever limits writes limits reads too. */
                has_limits |=
                        io_limit(queue, workload, false, true) + io_limit(queue, workload, false, false) > 0;
        }
        for (unsigned limit = 0; has_limits && limit < (queue->dirty_bytes > 0 ? 4U : 2U); limit++)
                apply_limit(queue, limit / 2, limit % 2);
        block_syncs(queue);
        queue->is_paced = false;
        apply_model(queue);
        for (unsigned i = 0; i < queue->n_streams; i++)
                load += load_of(queue, &queue->streams[i], queue->streams[i].allowed);
        for (unsigned i = 0; i < queue->n_streams; i++)
                serve(queue, &queue->streams[i], load);
        double active = machine->disk_is_degraded ? 1 : lesser(load * queue->disk->parallelism, 1);

        queue->disk->active_usec += active * queue->tick->usec;
        queue->disk->has_queue = load > 1 && !machine->disk_is_degraded;
        queue->disk->busy_usec += (queue->disk->has_queue ? FULL_QUEUE_LENGTH : active) * queue->tick->usec;
}

static double dirty_room_bytes(const Machine *machine, Slot slot, double host_room_bytes) {
        const Workload *workload = &machine->workloads[slot];
        double limit_bytes = memory_limit_bytes(machine, slot);

        if (limit_bytes <= 0)
                return host_room_bytes;
        return lesser(host_room_bytes,
                      DIRTY_LIMIT_SHARE * (limit_bytes - workload->heap_bytes) - workload->dirty_bytes);
}

/* Writers wait in iowait for room under the dirty limit. */
static void dirty_pages(Tick *tick, double limit_bytes) {
        Machine *machine = tick->machine;
        double all_bytes = 0;

        FOREACH_WORKLOAD(workload, machine)
                all_bytes += workload->demand.write_bytes_per_sec * workload_pace(workload) * tick->seconds;
        if (all_bytes <= 0)
                return;
        double room_bytes = limit_bytes - machine_dirty_bytes(machine);
        FOREACH_WORKLOAD(workload, machine) {
                double wanted =
                        workload->demand.write_bytes_per_sec * workload_pace(workload) * tick->seconds;

                if (wanted <= 0)
                        continue;
                double own_room_bytes = dirty_room_bytes(machine, machine_slot(machine, workload),
                                                         room_bytes * wanted / all_bytes);
                double bytes = lesser(wanted, greater(own_room_bytes, 0));
                workload->dirty_bytes += bytes;
                workload_stall(workload, RESOURCE_IO, 1 - bytes / wanted);
        }
}

void share_disks(Tick *tick) {
        static Queue queue;
        Machine *machine = tick->machine;
        double dirty_bytes[MACHINE_DISKS] = { 0 }, all_dirty_bytes = 0;
        double dirtyable_bytes = machine_headroom_bytes(machine) - machine_swap_free_bytes(machine);

        for (Slot slot = 0; slot < machine->n_slots; slot++) {
                Workload *workload = &machine->workloads[slot];

                dirty_bytes[workload->demand.disk] += workload->dirty_bytes;
                all_dirty_bytes += workload->dirty_bytes;
                if (workload->demand.file_is_sparse)
                        page_in(tick, workload, missed_bytes_per_sec(workload) * tick->seconds);
        }
        queue.tick = tick;
        queue.is_flushing = all_dirty_bytes > DIRTY_BACKGROUND_SHARE * dirtyable_bytes;
        for (queue.index = 0; queue.index < machine->n_disks; queue.index++) {
                queue.disk = &machine->disks[queue.index];
                queue.dirty_bytes = dirty_bytes[queue.index];
                share_disk(&queue);
        }
        dirty_pages(tick, DIRTY_LIMIT_SHARE * dirtyable_bytes);
}
