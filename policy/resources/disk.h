/* SPDX-License-Identifier: MIT */
#pragma once

/* One disk, with the volumes that are stacked on it. */

#include "policy/resource.h"

extern const ResourceType resource_disk;

/* A cgroup's part of a disk's operations and of its bytes. Either can be what the disk runs out of. */
typedef struct DiskShares {
        double lesser;
        double greater;
} DiskShares;

DiskShares disk_shares(const View *view, Slot slot, Device family);

/* The busy disk on which it waits longest while others have most of it; 0 if there is none. */
Device disk_crowding(const View *view, Slot sufferer);

/* On all disks. */
double disk_bytes_per_sec(const View *view, Slot slot);

/* Whether it has written so much more than the disk has taken that this alone keeps the disk full. */
bool has_write_backlog(const View *view, Slot slot, Device family);

/* The writes are charged to it, but are not its doing. */
bool is_being_swapped_out(const View *view, Slot slot);
