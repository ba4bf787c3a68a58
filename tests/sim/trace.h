/* SPDX-License-Identifier: MIT */
#pragma once

#include "policy/policy.h"
#include "tests/sim/machine.h"

typedef struct Tracer {
        const Machine *machine;
        const Policy *policy;
        const Frame *frame;
        const Decisions *decisions;
        uint64_t booted_usec;

        uint64_t traced_usec;
        uint64_t traced_claims; /* a hash */
} Tracer;

/* Prints what policy made of the latest frame, and now and then the host's true state. */
void trace_frame(Tracer *tracer);
