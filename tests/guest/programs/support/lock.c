#include "lock.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>

int lock_open(const char *path) {
        int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0644);

        if (fd < 0)
                err(EXIT_FAILURE, "%s", path);
        return fd;
}

void lock_change(int fd, int operation) {
        if (fd >= 0 && flock(fd, operation) < 0)
                err(EXIT_FAILURE, "flock");
}
