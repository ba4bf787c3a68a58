/* Open-loop load: requests arrive on schedule whether or not they are kept up with. Once a second, a thread
 * reports how many of that second's were on time. Progress is in requests served, on time or late. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void health_start(unsigned requests_per_second, uint64_t deadline_usec);

/* Sleeps until the request arrives. False if it is past its deadline already: serving a backlog would keep
 * the service bad long after the cause has gone. */
bool health_await(uint64_t request);

void health_count_served(uint64_t request);
