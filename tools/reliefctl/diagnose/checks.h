/* SPDX-License-Identifier: MIT */
#pragma once

/* Each is one file, and reports what it finds. */

#include "tools/reliefctl/diagnose/findings.h"

void check_memory(Triage *triage);
void check_tasks(Triage *triage);
void check_pids(Triage *triage);
void check_cpu(Triage *triage);
void check_disks(Triage *triage);
void check_network(Triage *triage);
