/* SPDX-License-Identifier: MIT */
#pragma once

/* What the daemon believes, as the JSON of "reliefctl status". */

#include <jansson.h>

#include "daemon/policy/policy.h"
#include "daemon/sense/sensor.h"
#include "daemon/sense/triggers.h"

json_t *status_build(const Sensor *sensor, const Triggers *triggers, const Policy *policy,
                     uint64_t n_dropped_entries);

/* A pattern of the operator's own that matches no cgroup now. */
bool pattern_is_unmatched(const Tree *tree, const Pattern *pattern);
