/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

#define MSEC(n) ((uint64_t)(n)*1000)
#define SEC(n) (MSEC(n) * 1000)
#define MINUTES(n) (SEC(n) * 60)
#define USEC_NEVER UINT64_MAX

#define KIB(n) ((uint64_t)(n) << 10)
#define MIB(n) ((uint64_t)(n) << 20)
#define GIB(n) ((uint64_t)(n) << 30)

#define ELEMENTSOF(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (UINT64_C(1) << (n))

static inline uint64_t min_u64(uint64_t a, uint64_t b) {
        return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b) {
        return a > b ? a : b;
}

/* a - b, or 0: kernel counters start again when a controller comes and goes. */
static inline uint64_t less_by(uint64_t a, uint64_t b) {
        return a > b ? a - b : 0;
}
