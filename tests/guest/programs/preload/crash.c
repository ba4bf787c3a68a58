/* Preloaded into reliefd, it kills the service at the write that CRASH_AT names, as in "cpu.max ease before".
 */
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The first number after a device's; "max", or no line, is the most. */
static uint64_t amount_in(const char *text) {
        const char *equals = strchr(text, '=');

        text = equals ? equals + 1 : text;
        return *text >= '0' && *text <= '9' ? strtoull(text, NULL, 10) : UINT64_MAX;
}

static const char *step_of(const char *path, uint64_t amount) {
        static bool is_taken;
        static uint64_t original, last;
        char text[128] = "";
        const char *step = amount == original ? "release" : amount < last ? "tighten" : "ease";

        if (!is_taken) {
                int fd = open(path, O_RDONLY | O_CLOEXEC);

                if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
                        abort();
                close(fd);
                original = amount_in(text);
                step = "take";
        }
        is_taken = amount != original;
        last = amount;
        return step;
}

static void crash_if(const char *wanted, const char *knob, const char *step, const char *moment) {
        char point[96];

        snprintf(point, sizeof(point), "%s %s %s", knob, step, moment);
        if (strcmp(point, wanted) != 0)
                return;
        /* With the undo process, so that only the ledger's file knows of the hold. */
        int fd = open("/sys/fs/cgroup/system.slice/reliefd.service/cgroup.kill", O_WRONLY | O_CLOEXEC);
        syscall(SYS_write, fd, "1", 1);
        abort();
}

/* reliefd writes knobs as C strings, from one thread at a time. */
ssize_t write(int fd, const void *text, size_t size) {
        const char *wanted = getenv("CRASH_AT");
        char link[32], path[PATH_MAX] = "";

        snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
        const char *slash = readlink(link, path, sizeof(path) - 1) > 0 ? strrchr(path, '/') : NULL;
        if (!wanted || !slash || strncmp(slash + 1, wanted, strcspn(wanted, " ")) != 0)
                return syscall(SYS_write, fd, text, size);

        const char *step = step_of(path, amount_in(text));
        crash_if(wanted, slash + 1, step, "before");
        ssize_t written = syscall(SYS_write, fd, text, size);
        crash_if(wanted, slash + 1, step, "after");
        return written;
}
