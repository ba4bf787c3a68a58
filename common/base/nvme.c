/* SPDX-License-Identifier: MIT */
#include "common/base/nvme.h"

#include <fcntl.h>
#include <stdio.h>

Device nvme_namespace_of_path(int root_fd, const char *diskstats_line) {
        char subsystem[8], namespace[8], text[32];

        if (sscanf(text_skip_words(diskstats_line, 2), "nvme%7[0-9]c%*[0-9]n%7[0-9]", subsystem, namespace) !=
            2)
                return 0;
        char path[64];
        snprintf(path, sizeof(path), "%ssys/block/nvme%sn%s/dev", root_fd == AT_FDCWD ? "/" : "", subsystem,
                 namespace);
        return file_read(root_fd, path, text, sizeof(text)) < 0 ? 0 : text_device(text);
}
