/* SPDX-License-Identifier: MIT */
#pragma once

/* NUMA nodes: which are out of memory, and which hold a cgroup's. Sets of nodes are masks. */

#include "sense/fd_cache.h"

#define NUMA_NODES_MAX 64

typedef struct Numa {
        int root_fd; /* of the file system; the caller's */
        bool has_several_nodes;
        uint64_t zones_due_usec;
        uint64_t managed_bytes[NUMA_NODES_MAX];
        uint64_t watermark_bytes[NUMA_NODES_MAX]; /* what stays free when the node is full */
} Numa;

void numa_init(Numa *numa, int root_fd);

/* 0 unless another node has plenty. Reads nothing on a host with one node. */
uint64_t numa_find_full_nodes(Numa *numa, uint64_t now_usec);

uint64_t numa_read_cgroup_nodes(Folder *folder);
