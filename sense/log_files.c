/* SPDX-License-Identifier: MIT */
#include "sense/log_files.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/base/cleanup.h"

/* Each has the container's id in its path: Docker's two drivers, Podman's, and the kubelet's links. */
#define LOG_FILES                                                                                            \
        "/var/{lib/docker/containers/*/{*-json.log,local-logs/container.log},"                               \
        "lib/containers/storage/*-containers/*/userdata/ctr.log,log/containers/*.log}"

#define LOOK_USEC MSEC(500)
#define FLOOD_BYTES KIB(128) /* in that time. Less does not explain a runtime's use of a disk */

static uint64_t size_bytes(const char *path) {
        struct stat info;

        return stat(path, &info) == 0 ? (uint64_t)info.st_size : 0;
}

int log_files_find_flood(const char *root, char ret_id[CONTAINER_ID_LENGTH + 1]) {
        _cleanup_(globfree) glob_t files = { 0 };
        uint64_t most_bytes = 0, all_bytes = 0;
        const char *id = NULL;
        char pattern[PATH_MAX];

        snprintf(pattern, sizeof(pattern), "%s" LOG_FILES, root);
        if (glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &files) != 0)
                return 0;
        uint64_t *before = calloc(files.gl_pathc, sizeof(*before));
        if (!before)
                return -ENOMEM;
        for (size_t i = 0; i < files.gl_pathc; i++)
                before[i] = size_bytes(files.gl_pathv[i]);
        usleep(LOOK_USEC);
        for (size_t i = 0; i < files.gl_pathc; i++) {
                uint64_t bytes = size_bytes(files.gl_pathv[i]);

                /* One that is smaller has been rotated. */
                bytes -= bytes >= before[i] ? before[i] : 0;
                all_bytes += bytes;
                if (bytes > most_bytes) {
                        most_bytes = bytes;
                        id = container_id_in(files.gl_pathv[i]);
                }
        }
        free(before);
        if (!id || most_bytes < FLOOD_BYTES || most_bytes <= all_bytes / 2)
                return 0;
        snprintf(ret_id, CONTAINER_ID_LENGTH + 1, "%.*s", CONTAINER_ID_LENGTH, id);
        return 1;
}
