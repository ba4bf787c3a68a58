/* SPDX-License-Identifier: MIT */
#include "sense/pod_headroom.h"

#include "common/base/cleanup.h"
#include "common/base/file.h"

/* Swap does not count: pods seldom may use it, and the kubelet evicts without regard to it. Returns false if
 * the limit cannot be reached. */
static bool read_pool(int dir_fd, const Host *host, MemoryPool *ret) {
        uint64_t limit_bytes = UINT64_MAX, used_bytes = 0;
        char stat[4096];

        file_read_number(dir_fd, "memory.max", &limit_bytes);
        if (limit_bytes >= host->ram_bytes || file_read_number(dir_fd, "memory.current", &used_bytes) < 0 ||
            less_by(limit_bytes, used_bytes) >= host->headroom_bytes ||
            file_read(dir_fd, "memory.stat", stat, sizeof(stat)) < 0)
                return false;
        *ret = (MemoryPool){ limit_bytes, less_by(limit_bytes, used_bytes) +
                                                  text_number_after(stat, "active_file ") +
                                                  text_number_after(stat, "inactive_file ") +
                                                  text_number_after(stat, "slab_reclaimable ") };
        return ret->headroom_bytes < host->headroom_bytes;
}

void pod_headroom_apply(const Tree *tree, Host *host) {
        uint64_t reserve_bytes = 0;
        MemoryPool pool;

        host->pods = SLOT_ROOT;
        host->pods_pool = (MemoryPool){ 0 };
        FOREACH_IN_SET(slot, &tree->parents_of_pods, tree->n_slots) {
                _cleanup_close_ int fd = cgroup_open(tree->fs, tree->cgroups[slot].path);

                reserve_bytes = amount_bytes(tree->config->kubernetes.reserve, host->ram_bytes);
                if (fd >= 0 && read_pool(fd, host, &pool) &&
                    (host->pods == SLOT_ROOT || pool.headroom_bytes < host->pods_pool.headroom_bytes)) {
                        host->pods = slot;
                        host->pods_pool = pool;
                }
        }
        host->headroom_bytes = less_by(host->headroom_bytes, reserve_bytes);
        host->pods_pool.headroom_bytes = less_by(host->pods_pool.headroom_bytes, reserve_bytes);
}
