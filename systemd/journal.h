/* SPDX-License-Identifier: MIT */
#pragma once

/* Entries for the journal; outside systemd, their sentences go to stderr. Both can block. */

#include "common/model/event.h"

/* For one thread only, and not for minor events. */
void journal_send_event(const Event *event, const char *sentence);
void journal_send_line(int priority, const char *line);

/* Before the process exits: sends what log_defer() has kept. A journal that hangs ends the process. */
void journal_send_deferred_lines(int exit_status);
