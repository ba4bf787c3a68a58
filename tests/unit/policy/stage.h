/* SPDX-License-Identifier: MIT */
#pragma once

/* Plays one staged case on the fixture's host twice: with no daemon, to show the trouble, and with policy. */

#include "tests/sim/crowd.h"
#include "tests/sim/meter.h"
#include "tests/unit/policy/fixture.h"

typedef struct Stage {
        const char *ini; /* NULL: nothing is added to the fixture's */
        void (*set_up)(void);
        uint64_t duration_usec;
} Stage;

typedef struct Played {
        unsigned bad_seconds; /* web's */
        bool web_lives;
        double blocked_seconds; /* in which web waited for a lock or the journal */
        unsigned n_entries;     /* events that are neither minor nor an ending */
} Played;

/* The host stays as the run has left it, until the next one. */
Played play_unguarded(Stage stage);
Played play_guarded(Stage stage);
int tear_down_stage(void **state);

#define STAGED_TEST(test) cmocka_unit_test_teardown(test, tear_down_stage)

/* For set_up(). The paths are PREFIX-N.service, or PREFIX.service for one job. */
Crowd *add_crowd(Crowd crowd);
Workload *start_settled(const char *path, Demand demand);

/* NULL if nothing runs there. */
Workload *running_at(const char *path);

/* How many steps of these types, as bits, were taken on the path or below it. */
unsigned count_steps(unsigned types, const char *path);

#define ANY_STEP UINT32_MAX
#define ENDINGS (BIT(ACTION_TERMINATE) | BIT(ACTION_KILL))

/* Whether an event that is not minor had this target. */
bool was_named(const char *path);

/* The NUMA nodes that any event has named. */
uint64_t named_nodes(void);
