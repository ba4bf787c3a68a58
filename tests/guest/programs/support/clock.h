#pragma once

#include <stdint.h>
#include <time.h>

#define USEC_PER_MSEC UINT64_C(1000)
#define USEC_PER_SEC UINT64_C(1000000)

uint64_t clock_usec(clockid_t clock);

/* Both on CLOCK_MONOTONIC. */
uint64_t now_usec(void);
void sleep_until_usec(uint64_t usec);
