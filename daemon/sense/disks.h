/* SPDX-License-Identifier: MIT */
#pragma once

/* The host's disks, which of them share hardware, and a cgroup's use of them. */

#include "daemon/sense/kept.h"

/* `topology` is the caller's to keep: sysfs is read again only when the set of devices has changed. */
void disks_sample(Host *host, uint64_t *topology);

/* From io.stat: one entry for each family of disks. */
int disks_read_cgroup(const Host *host, Folder *folder, DiskUse ret[CGROUP_DISKS_MAX]);
