/* SPDX-License-Identifier: MIT */
#pragma once

/* A modelled host with a protected service, and a record of every event. One test runs at a time. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/sim/sim.h"

#define WEB "/system.slice/web.service"
#define JOB "/batch.slice/job.service"

/* While this runs, batch.slice is not touched as a whole, so it keeps its CPU weight. */
#define VAULT "/batch.slice/vault.service"
/* No stall is then slight. */
#define WAKES_AT_END_ABOVE "[rule memory]\nwhen = memory some 50ms/500ms, io some 100ms/500ms\n"
#define NEVER_VAULT "[group never]\ncgroups += vault.service\n"

typedef struct Told {
        Event event;
        uint64_t uptime_usec;
} Told;

extern Sim *sim;
extern Workload *web;

extern const Demand leak, plateau, scan, flood, spin;

/* The server role, enforcing, with web.service protected, batch.slice/ as batch, and then `ini`. */
void boot(const char *ini);
void reload(const char *ini);
int shut_down(void **state);

#define UNUSED __attribute__((unused))
#define POLICY_TEST(test) cmocka_unit_test_teardown(test, shut_down)

Workload *start(const char *path, Demand demand);
/* In a container of that identity. With a pod's name, the cgroup above is its pod. */
Workload *start_container(const char *path, Identity identity, Demand demand);
Slot slot_of(const Workload *workload);
void run(uint64_t duration_usec);
/* Runs, and returns the CPU time that the samples took. */
uint64_t sampling_usec_of_next(uint64_t usec);

/* Events are matched by the start of "TYPE[ ACTION] REASON", as in "skipped throttle no-swap". */
unsigned count_told(const char *words);
const Told *find_told(const char *words, const char *rule);

/* The next match that has not been expected yet; runs until there is one, or fails the test. */
const Told *expect(const char *words, uint64_t within_usec);

#define assert_not_told(words) assert_int_equal(count_told(words), 0)
#define assert_untouched() assert_int_equal(sim->actuator.n_deeds, 0)
#define assert_nothing_held() assert_int_equal(sim->decisions.n_claims + sim->decisions.n_undos, 0)
