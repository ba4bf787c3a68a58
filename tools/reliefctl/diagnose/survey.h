/* SPDX-License-Identifier: MIT */
#pragma once

/* The host at one moment: what the daemon's sensor sees, and what the daemon has no use for. */

#include <sys/types.h>

#include "sense/sensor.h"

typedef enum HostFile {
        FILE_UPTIME,
        FILE_STAT,
        FILE_VMSTAT,
        FILE_NET_DEV,
        FILE_SOFTNET,
        FILE_SNMP,
        FILE_NETSTAT,
        FILE_COUNT,
} HostFile;

/* Totals of a cgroup. A process has those that it can. */
typedef enum Total {
        TOTAL_CPU_USEC,
        TOTAL_SYSTEM_USEC,
        TOTAL_DISK_BYTES,
        TOTAL_IO_CALLS,
        TOTAL_MAJOR_FAULTS,
        TOTAL_INTAKE_BYTES, /* what it holds, and what was ever taken from it */
        TOTAL_PERIODS,
        TOTAL_THROTTLED_PERIODS,
        TOTAL_LIMIT_HITS,
        TOTAL_STALL_USEC, /* one for each resource */
        TOTAL_COUNT = TOTAL_STALL_USEC + RESOURCE_COUNT,
} Total;

/* What a thread that is not simply asleep is doing. */
typedef enum Activity {
        ACTIVITY_RUNNING,
        ACTIVITY_DISK,
        ACTIVITY_NETWORK_FS,
        ACTIVITY_LOCK,
        ACTIVITY_MEMORY,
        ACTIVITY_HIDDEN, /* blocked, and only root may see on what */
        ACTIVITY_COUNT,
} Activity;

typedef struct SeenProcess {
        pid_t pid;
        pid_t parent_pid;
        char name[16];
        bool is_zombie;
        bool is_kernel_thread;
        unsigned last_cpu;
        uint64_t children_faults; /* it grows when a child is reaped */
        uint64_t resident_bytes;
        uint64_t totals[TOTAL_COUNT];
        unsigned n_threads[ACTIVITY_COUNT];
        char blocked_in[48]; /* a kernel function */
} SeenProcess;

typedef struct SeenCgroup {
        char *path;
        uint64_t id;
        uint64_t counted_usec;
        bool has_jumped;
        bool is_leaf; /* it has processes, and none in a cgroup below it */
        uint64_t pinned_bytes;
        uint64_t totals[TOTAL_COUNT];
        DiskUse disks[CGROUP_DISKS_MAX];
} SeenCgroup;

/* On a large host a survey takes long, so each part has its own time. */
typedef struct Survey {
        int root_fd;
        int cgroups_fd; /* negative without cgroup v2; both are the sensor's */

        uint64_t files_usec;
        char *files[FILE_COUNT];

        uint64_t processes_usec;
        SeenProcess *processes; /* by number */
        size_t n_processes;

        uint64_t frame_usec;
        bool sees_whole_host;
        bool memory_is_containers;
        bool has_pressure;
        Host host;
        DiskDetail *disk_details; /* in the order of host.disks */
        SeenCgroup root;          /* its stalls are the host's, or the container's */
        SeenCgroup *cgroups;      /* by path, and without the host's root */
        size_t n_cgroups;
} Survey;

/* The host's totals are read last in the first survey and first in the second, so that the surveys' own work
 * is not in the time between. */
void survey_init_first(Survey *survey, Sensor *sensor);
void survey_init_second(Survey *survey, Sensor *sensor);
void survey_deinit(Survey *survey);

const SeenProcess *survey_find_process(const Survey *survey, pid_t pid);
const SeenCgroup *survey_find_cgroup(const Survey *survey, const char *path);

/* A whole file, to be freed; empty if it cannot be read. */
char *read_text(int dir_fd, const char *name);

/* Calls `visit` with each entry whose name is a number. */
void each_numbered(int dir_fd, const char *name, void (*visit)(int fd, const char *name, void *userdata),
                   void *userdata);

#define FOREACH_LINE(line, text)                                                                             \
        for (const char *(line) = (text); *(line); (line) += strcspn(line, "\n"), (line) += *(line) == '\n')

#define FOREACH_PROCESS(process, survey)                                                                     \
        for (const SeenProcess *(process) = (survey)->processes;                                             \
             (process) != (survey)->processes + (survey)->n_processes; (process)++)

#define FOREACH_SEEN_CGROUP(cgroup, survey)                                                                  \
        for (const SeenCgroup *(cgroup) = (survey)->cgroups;                                                 \
             (cgroup) != (survey)->cgroups + (survey)->n_cgroups; (cgroup)++)
