/* SPDX-License-Identifier: MIT */
#pragma once

/* A random host with random troubles, all drawn from one seed. */

#include "tests/sim/setting.h"

/* Added to a seed, this plays the same scenario with "prevent = yes". A quarter of them trim the service too.
 */
#define PLAIN_SEEDS_MAX 1000000

Scenario scenario_new(uint64_t seed);

/* The same, with every size and rate multiplied. */
Scenario scenario_new_scaled(uint64_t seed, unsigned scale);
void scenario_free(Scenario *scenario);

/* Starts, restarts and stops the troubles when it is time. Call it before each tick. */
void scenario_direct(Scenario *scenario);

void scenario_print(const Scenario *scenario);

/* Configurations are loaded once and shared between scenarios. */
void scenario_free_configs(void);

/* Known from the names alone, so that they do not rest on the code under test. */
bool path_is_off_limits(const char *path);
bool path_is_batch(const char *path);
