/* SPDX-License-Identifier: MIT */
#pragma once

/* Loads the hooks of trace.bpf.c, and reads what they saw. */

#include <stdint.h>

#include "bpf/trace.h"
#include "common/base/text.h"

typedef struct Tracer Tracer;

typedef struct TraceCost {
        uint64_t n_events;
        uint64_t n_dropped;
        uint64_t hooks_usec; /* 0 if the kernel would not count it */
} TraceCost;

/* Hooks that this kernel lacks are left out, and named in `missing`. Returns 0 or -errno. */
int tracer_start(Tracer **ret, Text *missing);
TraceCost tracer_stop(Tracer *tracer);
void tracer_free(Tracer *tracer);

typedef void (*TraceProcessVisitor)(const struct trace_process_key *key, const struct trace_process *process,
                                    void *userdata);
void tracer_each_process(const Tracer *tracer, TraceProcessVisitor visit, void *userdata);

/* A path that is not known to its root starts with "...". */
typedef void (*TraceFileVisitor)(const struct trace_process_key *key, const char *path,
                                 const struct trace_file *file, void *userdata);
void tracer_each_file(const Tracer *tracer, TraceFileVisitor visit, void *userdata);
