#include "watcher.h"

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

const char *const resource_names[RESOURCES] = { "memory", "io", "cpu" };

int pressure_open(const char *cgroup, const char *resource, int flags) {
        char path[1024];

        snprintf(path, sizeof(path), "/sys/fs/cgroup%s/%s.pressure", cgroup, resource);
        int fd = open(path, flags | O_CLOEXEC);
        if (fd < 0)
                err(EXIT_FAILURE, "%s", path);
        return fd;
}

void stay_alert(void) {
        if (mlockall(MCL_CURRENT) < 0 || sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 2 }) < 0)
                err(EXIT_FAILURE, "locking memory and taking priority");
}
