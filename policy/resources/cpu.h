/* SPDX-License-Identifier: MIT */
#pragma once

/* A set of CPUs, or a quota that several workloads share. */

#include "policy/resource.h"

extern const ResourceType resource_cpu;
