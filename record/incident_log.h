/* SPDX-License-Identifier: MIT */
#pragma once

/* An incident's log, read back. */

#include "record/format.h"

typedef struct IncidentLog {
        Opening opening;
        Evidence *evidence;
        size_t n_evidence; /* at least one */
        DatedEvent *events;
        size_t n_events;
        StallSample *samples;
        size_t n_samples;
        const Event *incident; /* the one that announced it */
        bool is_damaged;       /* its end is missing */
} IncidentLog;

/* -EBADMSG: too little of it is whole. -EPROTO: it is of a later format. Call incident_log_deinit() either
 * way. */
int incident_log_load(IncidentLog *log, const char *path);
void incident_log_deinit(IncidentLog *log);

/* NULL if the incident is open, or the daemon died in it. */
const DatedEvent *incident_log_end(const IncidentLog *log);

#define FOREACH_EVENT(dated, log)                                                                            \
        for (const DatedEvent *(dated) = (log)->events; (dated) < (log)->events + (log)->n_events; (dated)++)
