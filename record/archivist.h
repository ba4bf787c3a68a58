/* SPDX-License-Identifier: MIT */
#pragma once

/* The thread that takes the recorder's spool to the archive. The disk may be the very thing that is stalled,
 * so nothing else shares it. */

#include "common/base/worker.h"
#include "record/archive.h"
#include "record/recorder.h"

typedef struct Archivist {
        Worker worker;
        Job job;
        Spool batch; /* the start of the recorder's spool, while the job is busy */
        Archive archive;
        Recorder recorder;
} Archivist;

/* The archivist must be all zeroes. */
int archivist_start(Archivist *archivist, const Config *config);
void archivist_stop(Archivist *archivist);

/* Call it when the recorder may have something new. */
void archivist_kick(Archivist *archivist);
