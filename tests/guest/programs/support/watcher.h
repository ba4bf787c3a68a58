#pragma once

/* For the programs that watch a cgroup's pressure. */

#define RESOURCES 3

extern const char *const resource_names[RESOURCES];

/* Exits on failure. */
int pressure_open(const char *cgroup, const char *resource, int flags);

/* Locks memory and takes real-time priority, so that the pressure does not delay the watcher. */
void stay_alert(void);
