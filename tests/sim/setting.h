/* SPDX-License-Identifier: MIT */
#pragma once

/* What a scenario is made of. */

#include "tests/sim/crowd.h"
#include "tests/sim/sim.h"

#define TROUBLES_MAX 5

typedef enum TroubleKind {
        /* Nobody is to blame for these. */
        TROUBLE_NONE,      /* the job fits */
        TROUBLE_FULL,      /* little headroom is left, and nothing grows */
        TROUBLE_ELSEWHERE, /* the job fills CPUs or a disk that the service does not use */
        TROUBLE_OWN,       /* the service stalls: on its own limit, a ring, compaction or NFS */

        TROUBLE_LEAK,
        TROUBLE_PLATEAU,
        TROUBLE_SCAN,
        TROUBLE_FLOOD,
        TROUBLE_WRITE_FLOOD,
        TROUBLE_SPIN,
        TROUBLE_REALTIME,
        TROUBLE_COUNT,
} TroubleKind;

/* Where the culprits run. */
typedef enum Place {
        PLACE_BATCH,
        PLACE_UNLISTED,
        PLACE_NEVER,
        PLACE_UNTOUCHABLE,
        PLACE_LOGIN,   /* only a leak */
        PLACE_SERVICE, /* the same: the protected service itself */
        PLACE_COUNT,
} Place;

/* The memory that the service and the culprits share. */
typedef enum Stock {
        STOCK_HOST,
        STOCK_SUBTREE,
        STOCK_NODE,
        STOCK_COUNT,
} Stock;

typedef struct Trouble {
        TroubleKind kind;
        Place place;
        Crowd crowd; /* its workloads are labelled with the trouble's index plus one */
        uint64_t start_usec;
        bool has_started;
} Trouble;

typedef struct Scenario {
        Sim *sim;
        uint64_t random;
        unsigned scale;         /* of every size and rate of the host that was drawn */
        bool can_be_scaled;     /* the host would still be within the limits of the model */
        unsigned allowed_types; /* in the batch group; bits index ActionType */
        bool has_faults;        /* some actions fail */
        bool batch_is_mixed;    /* batch.slice holds something off limits, so it cannot take a budget */
        uint64_t lateness_usec; /* of samples, while the troubles last */
        Stock stock;
        double stock_bytes; /* unless it is the host's */
        unsigned n_bystanders;

        Slot service;
        uint64_t service_id;
        Demand service_demand;
        Trouble troubles[TROUBLES_MAX];
        unsigned n_troubles;
        uint64_t stop_usec; /* the uptime at which they all stop */
        bool has_stopped;
} Scenario;

#define FOREACH_TROUBLE(trouble, scenario)                                                                   \
        for (__typeof__((scenario)->troubles[0]) *(trouble) = (scenario)->troubles;                          \
             (trouble) < (scenario)->troubles + (scenario)->n_troubles; (trouble)++)

static inline bool trouble_has_culprits(const Trouble *trouble) {
        return trouble->kind >= TROUBLE_LEAK;
}

/* Its memory is taken for good. */
static inline bool trouble_takes_memory(const Trouble *trouble) {
        return trouble->kind == TROUBLE_LEAK || trouble->kind == TROUBLE_PLATEAU;
}

static inline Resource trouble_resource(const Trouble *trouble) {
        return trouble->kind >= TROUBLE_SPIN    ? RESOURCE_CPU
               : trouble->kind >= TROUBLE_FLOOD ? RESOURCE_IO
                                                : RESOURCE_MEMORY;
}

/* NULL once it is dead. */
static inline Workload *scenario_service(const Scenario *scenario) {
        Machine *machine = &scenario->sim->machine;

        return machine_has(machine, scenario->service, scenario->service_id)
                       ? &machine->workloads[scenario->service]
                       : NULL;
}

/* What is free of the memory that the service shares, before the kernel reclaims. Negative below that. */
static inline double scenario_room_bytes(const Scenario *scenario) {
        const Machine *machine = &scenario->sim->machine;
        double bytes = scenario->stock_bytes;

        if (scenario->stock == STOCK_HOST)
                return machine_free_bytes(machine) - machine->oom_bytes - 0.005 * machine->ram_bytes;
        if (scenario->stock == STOCK_NODE)
                return machine_node_free_bytes(machine) - 0.005 * machine->node_bytes;
        FOREACH_WORKLOAD(workload, machine)
                if (path_is_within(machine->paths[machine_slot(machine, workload)], "/shared.slice"))
                        bytes -= workload_resident_bytes(workload);
        return bytes;
}
