/* A workload's reports reach the host through the agent, as "CGROUP NAME=NUMBER...". */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <sys/un.h>

#define REPORT_MAX_BYTES 1024

extern const struct sockaddr_un report_address;

/* Sends NAME=NUMBER pairs. For one thread of a process only. */
__attribute__((format(printf, 1, 2))) void report(const char *format, ...);

/* Starts a thread that reports the counter as "progress", now and then once a second. */
void report_progress(_Atomic uint64_t *counter);
