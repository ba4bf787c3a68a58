/* SPDX-License-Identifier: MIT */
#pragma once

/* What the daemon believes, as the JSON of "reliefctl status". */

#include <jansson.h>

#include "policy/policy.h"
#include "sense/sensor.h"
#include "sense/triggers.h"

json_t *status_build(const Sensor *sensor, const Triggers *triggers, const Policy *policy,
                     uint64_t n_dropped_entries, bool has_gateway);

/* The part of that which needs no sample: the mode, a pause, and what is held or released. */
json_t *status_build_brief(const Config *config, const Policy *policy, const Frame *frame);

/* The configuration in force, as "reliefd --check" prints it. */
json_t *status_build_config(const Config *config);
