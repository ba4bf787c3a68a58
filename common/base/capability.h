/* SPDX-License-Identifier: MIT */
#pragma once

/* The calling thread's capabilities. */

#include <linux/capability.h>
#include <stdbool.h>

bool capability_is_effective(int capability);

/* Under NoNewPrivileges=, no program that it starts gets it back either. */
void capability_drop(int capability);
