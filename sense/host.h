/* SPDX-License-Identifier: MIT */
#pragma once

/* The host's counters, apart from those of its memory and disks. */

#include "common/model/frame.h"
#include "sense/proc_file.h"

typedef struct HostFiles {
        int root_fd; /* of the file system; the caller's */
        ProcFile pressure[RESOURCE_COUNT];
        ProcFile vmstat;
        ProcFile nfs;
        bool reads_hide_triggers;
        uint64_t cpu_stall_due_usec;
        uint64_t min_free_due_usec;
        uint64_t min_free_bytes;
        uint64_t allocation_stalls;
        uint64_t direct_pages;
        uint64_t host_direct_pages; /* the part that the host as a whole needed */
} HostFiles;

void host_files_init(HostFiles *files, int root_fd);
void host_files_close(HostFiles *files);

/* `host` must have its ram_bytes. */
void host_sample(HostFiles *files, Host *host, Sampling sampling, uint64_t now_usec);
