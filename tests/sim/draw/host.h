/* SPDX-License-Identifier: MIT */
#pragma once

/* Draws a host, its protected service and its bystanders. Whatever the scale, a seed draws the same numbers.
 */

#include "tests/sim/setting.h"

#define SCALE_MAX 64

/* The pool of the service, and one that it does not use, where the host has pools. */
#define POOL_SERVICE 1
#define POOL_ELSEWHERE 2

void draw_host(Scenario *scenario);
void draw_service(Scenario *scenario);
void draw_bystanders(Scenario *scenario);

/* Starts a workload that has been there for long. */
Slot start_steady(Scenario *scenario, const char *path, Demand demand);
