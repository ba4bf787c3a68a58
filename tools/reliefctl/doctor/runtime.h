/* SPDX-License-Identifier: MIT */
#pragma once

#include "sense/tree.h"
#include "tools/reliefctl/doctor/checks.h"

/* Warns of a container runtime whose cgroup driver is not the kubelet's. */
void check_runtime(json_t *checks, const Tree *tree);
