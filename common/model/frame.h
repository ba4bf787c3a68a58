/* SPDX-License-Identifier: MIT */
#pragma once

/* A Frame is all that policy knows of the world at one moment. */

#include "common/model/cpu_set.h"
#include "common/model/membership.h"
#include "common/model/slot_set.h"

#define CGROUP_DISKS_MAX 16
#define HOST_DISKS_MAX 1024 /* 256 disks, with the paths to them and the volumes on them */
#define RESULTS_MAX 64
#define LOCK_WAITS_MAX 128

/* Totals that only grow, each for a whole subtree unless it says otherwise. */
typedef enum Counter {
        COUNTER_PROBE_MEMSTALL_USEC = RESOURCE_COUNT * STALL_KIND_COUNT, /* first come the PSI totals */
        COUNTER_PROBE_IOWAIT_USEC,
        COUNTER_CPU_USEC,
        COUNTER_CPU_THROTTLED_USEC, /* by this cgroup's own quota */
        COUNTER_REFAULT_BYTES,
        COUNTER_RECLAIMED_BYTES,
        COUNTER_LIMIT_HITS,      /* of memory.high or memory.max */
        COUNTER_OWN_LIMIT_HITS,  /* the same, of this cgroup's own limits */
        COUNTER_ACTIVATED_BYTES, /* used again while they were up for eviction */
        COUNTER_COUNT,
} Counter;

static inline Counter stall_counter(Resource resource, StallKind kind) {
        return (Counter)(resource * STALL_KIND_COUNT + kind);
}

/* MAJOR << 20 | MINOR. */
typedef uint32_t Device;
#define DEVICE(major, minor) ((Device)(major) << 20 | (Device)(minor))
#define DEVICE_MAJOR(device) ((device) >> 20)
#define DEVICE_MINOR(device) ((device)&0xfffffU)
#define DEVICE_UNKNOWN UINT32_MAX /* counted from processes, which do not say which disk */

typedef struct DiskUse {
        Device device; /* 0: an empty entry */
        uint64_t operations;
        uint64_t bytes;
} DiskUse;

typedef struct Disk {
        DiskUse use;
        Device family;             /* shared by the devices stacked on the same hardware */
        bool is_stacked;           /* on other devices */
        uint64_t active_usec;      /* with any request in flight */
        uint64_t busy_usec;        /* that, or the sum of their waits if it is more */
        uint64_t write_operations; /* of those in `use` */
        uint64_t write_bytes;
        uint64_t n_in_flight;
} Disk;

typedef struct Memory {
        uint64_t private_bytes; /* anonymous and kernel memory: ending the owner frees it */
        uint64_t shared_bytes;  /* tmpfs and System V: outlives its owner */
        uint64_t cache_bytes;
        uint64_t swap_bytes;
        uint64_t locked_bytes; /* of the private and shared bytes, which include any cache that is locked */
        uint64_t dirty_bytes;  /* of the cache: waiting for write-back, or on its way to the disk */
} Memory;

/* Memory that dropping caches does not give back. */
static inline uint64_t pinned_bytes(const Memory *memory) {
        return memory->private_bytes + memory->shared_bytes + memory->swap_bytes;
}

static inline uint64_t resident_bytes(const Memory *memory) {
        return memory->private_bytes + memory->shared_bytes + memory->cache_bytes;
}

typedef enum Trait {
        TRAIT_UNTOUCHABLE = 1 << 0, /* marked user.oomd_omit, or home to PID 1 or reliefd */
        TRAIT_WATCHDOG = 1 << 1,
        TRAIT_POD = 1 << 2,
        TRAIT_SERVICE = 1 << 3,   /* it is itself a service of the system's manager: read Cgroup.traits */
        TRAIT_CONTAINER = 1 << 4, /* in Cgroup.traits: it is one or lies in one */
} Trait;

/* What follows from a cgroup's place in the tree: see inherited_traits_refresh(). */
typedef struct InheritedTraits {
        uint32_t target_of;       /* rules for which this subtree is one workload that may be acted on */
        uint32_t whole_for;       /* rules that may act on everything in the subtree */
        uint64_t allowed_actions; /* on everything in the subtree */
        uint8_t traits;           /* its own, its ancestors' and its descendants' */
        bool is_leaf;             /* the finest unit whose use of resources is known */
        bool has_leaf_below;
        bool is_subdivided; /* its children were made by a tenant */
} InheritedTraits;

typedef struct Cgroup {
        uint64_t id; /* 0: a free slot */
        const char *path;
        const Identity *identity; /* NULL outside pods and containers */
        Slot parent;
        bool gone; /* removed; it stays for one frame so that its name can be reported */
        bool has_memory_controller;
        bool has_io_limit;
        bool swap_forbidden;
        bool populated; /* as of sized_usec */
        uint8_t traits;
        uint16_t tenant_length; /* of the path of the outermost ancestor in which others than root can make
                                   cgroups */
        bool has_jumped; /* its counters' latest change gives no rate: it cannot be true, or was seen late */
        uint64_t born_usec; /* 0: it was there before reliefd */
        Membership membership;
        InheritedTraits inherited;

        uint64_t sized_usec; /* when `memory` was last read: see frame_sized_usec() */
        Memory memory;
        uint64_t counted_usec; /* when the rest was */
        uint64_t counters[COUNTER_COUNT];
        DiskUse disks[CGROUP_DISKS_MAX];
        CpuSet cpus;
        uint64_t numa_nodes; /* those that hold its memory; 0: unknown, or the host has only one */
} Cgroup;

/* A tenant is a user with cgroups of their own, or a container. */
static inline bool is_made_by_tenant(uint16_t tenant_length, const Cgroup *parent) {
        return tenant_length != 0 || (parent->identity && parent->identity->container_length != 0);
}

static inline Membership cgroup_membership(const Cgroup *cgroup, const Config *config) {
        return membership_of(config, cgroup->path, cgroup->identity, cgroup->tenant_length);
}

/* Memory that can run out. */
typedef struct MemoryPool {
        uint64_t size_bytes;
        uint64_t headroom_bytes;
} MemoryPool;

typedef struct Host {
        uint64_t ram_bytes;
        uint64_t headroom_bytes;
        uint64_t reserve_bytes; /* the last of the headroom, which the kernel may fail to hand out */
        uint64_t free_bytes;
        uint64_t cache_bytes;
        uint64_t shared_bytes;
        uint64_t dirty_bytes;
        uint64_t swap_bytes;
        uint64_t swap_free_bytes;
        uint64_t cpu_stall_usec; /* real-time work can starve the thread that fires triggers */
        unsigned n_cpus;
        Slot pods; /* the cgroup of all pods, while its limit leaves less than the host does; else SLOT_ROOT
                    */
        MemoryPool pods_pool;

        /* Only in a full sample. */
        uint64_t reclaimed_bytes; /* for want of RAM, not at a cgroup's limit */
        uint64_t compaction_stalls;
        uint64_t remote_requests; /* to NFS servers */
        uint64_t full_numa_nodes; /* out of free memory; 0 unless another node has plenty */
        uint64_t own_cpu_usec;    /* of reliefd's loop */
        CpuSet own_cpus;          /* where that runs now */
        unsigned n_disks;
        Disk disks[HOST_DISKS_MAX];
} Host;

static inline const Disk *host_find_disk(const Host *host, Device device) {
        for (unsigned i = 0; i < host->n_disks; i++)
                if (host->disks[i].use.device == device)
                        return &host->disks[i];
        return NULL;
}

/* The host's, unless the subtree is that of the pods. */
static inline MemoryPool host_pool(const Host *host, Slot subtree) {
        return subtree != SLOT_ROOT && subtree == host->pods
                       ? host->pods_pool
                       : (MemoryPool){ host->ram_bytes, host->headroom_bytes };
}

typedef struct HeadroomMarks {
        uint64_t host_bytes;
        uint64_t pods_bytes;
} HeadroomMarks;

static inline bool headroom_is_below(const Host *host, HeadroomMarks marks) {
        return host->headroom_bytes < marks.host_bytes ||
               host_pool(host, host->pods).headroom_bytes < marks.pods_bytes;
}

typedef enum Sampling {
        SAMPLE_HEADROOM,
        SAMPLE_SIZES, /* and every cgroup's memory */
        SAMPLE_FULL,
} Sampling;

/* The start time tells a process from a later one with its number. */
typedef struct Process {
        int32_t pid;
        uint64_t start_ticks;
        char name[16];
} Process;

typedef enum Outcome {
        OUTCOME_STARTED, /* applied; DONE follows once it has had its effect */
        OUTCOME_DONE,
        OUTCOME_GONE,        /* the target left first */
        OUTCOME_REFUSED,     /* the last check found something untouchable */
        OUTCOME_FOREIGN,     /* someone else has set the knob */
        OUTCOME_UNAVAILABLE, /* this kernel or host cannot do it */
        OUTCOME_FAILED,
        OUTCOME_DENIED,        /* by a disruption budget */
        OUTCOME_ASKED_TO_STOP, /* by its runtime, so the knob has been restored */
} Outcome;

#define RESULT_DETAIL_MAX 160

typedef struct Result {
        uint32_t token; /* of the Claim or Order */
        Outcome outcome;
        int error; /* an errno, or 0 */
        uint64_t at_usec;
        Process process;      /* the one that was chosen; pid 0 for the whole target */
        unsigned n_processes; /* 0 if that one alone was signalled */
        char detail[RESULT_DETAIL_MAX];
} Result;

/* A task of one cgroup is queued for a file lock that a task of another holds. */
typedef struct LockWait {
        Slot waiter;
        Slot holder;
} LockWait;

typedef enum InstructionKind {
        INSTRUCTION_PAUSE,
        INSTRUCTION_RESUME,
        INSTRUCTION_RELEASE,
        INSTRUCTION_KIND_COUNT,
} InstructionKind;

/* From an operator. */
typedef struct Instruction {
        InstructionKind kind;
        Slot slot;              /* to release */
        uint64_t duration_usec; /* 0: a pause lasts until it is ended */
        char who[RESULT_DETAIL_MAX];
} Instruction;

typedef struct Frame {
        uint64_t now_usec;
        Sampling sampling;
        uint32_t fired_rules;
        uint64_t fired_usec;
        bool has_probes;
        Slot n_slots;
        Slot log_sender; /* of most of what was logged lately, if that was asked; else SLOT_ROOT */
        Host host;
        const Cgroup *cgroups;
        /* Any other slot is as in the last frame. NULL: not known. It saves work, and no decision depends on
         * it. */
        const SlotSet *changed;
        const Result *results;
        unsigned n_results;
        const LockWait *lock_waits;
        unsigned n_lock_waits;
        const Instruction *instruction; /* NULL: none */
} Frame;

/* When a cgroup's figures were true, in a frame that samples them. One that was not read has not run. */
static inline uint64_t frame_sized_usec(const Frame *frame, Slot slot) {
        return max_u64(frame->cgroups[slot].sized_usec, frame->now_usec);
}

static inline uint64_t frame_counted_usec(const Frame *frame, Slot slot) {
        return max_u64(frame->cgroups[slot].counted_usec, frame->now_usec);
}

/* This very cgroup, and its name is known. */
static inline bool cgroup_is_named_container(const Cgroup *cgroup) {
        return cgroup->identity && cgroup->identity->names.container[0] &&
               cgroup->path[cgroup->identity->container_length] == '\0';
}

static inline bool cgroup_is_live(const Cgroup *cgroup) {
        return cgroup->id != 0 && !cgroup->gone;
}

#define FOREACH_CGROUP(slot, cgroups, n_slots)                                                               \
        for (Slot slot = 0; (slot) < (n_slots); (slot)++)                                                    \
                if (cgroup_is_live(&(cgroups)[slot]))

static inline bool slot_is_within(const Cgroup *cgroups, Slot slot, Slot ancestor) {
        while (slot != ancestor && slot != SLOT_NONE)
                slot = cgroups[slot].parent;
        return slot == ancestor;
}

static inline bool slots_are_related(const Cgroup *cgroups, Slot a, Slot b) {
        return slot_is_within(cgroups, a, b) || slot_is_within(cgroups, b, a);
}

/* Recomputes every cgroup's InheritedTraits. Call it after the tree, a Membership or a trait has changed. */
void inherited_traits_refresh(Cgroup *cgroups, Slot n_slots, const Config *config);
