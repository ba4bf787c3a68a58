/* Waits for an io_uring read of a pipe that nobody writes to, which some kernels count as iowait. */
#include <err.h>
#include <errno.h>
#include <linux/io_uring.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "report.h"

static void *ring_map(int ring, size_t size, off_t offset) {
        void *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, offset);

        if (map == MAP_FAILED)
                err(EXIT_FAILURE, "mmap");
        return map;
}

int main(void) {
        struct io_uring_params parameters = { 0 };
        static char byte;
        int pipe_fds[2];

        if (pipe(pipe_fds) < 0)
                err(EXIT_FAILURE, "pipe");
        int ring = (int)syscall(SYS_io_uring_setup, 1, &parameters);
        if (ring < 0)
                err(EXIT_FAILURE, "io_uring_setup");

        struct io_uring_sqe *entry = ring_map(ring, sizeof(*entry), IORING_OFF_SQES);
        *entry = (struct io_uring_sqe){
                .opcode = IORING_OP_READ, .fd = pipe_fds[0], .addr = (uintptr_t)&byte, .len = sizeof(byte)
        };

        /* The queue's one slot starts as 0, which is the index of our entry. */
        uint32_t *queue = ring_map(ring, parameters.sq_off.array + sizeof(*queue), IORING_OFF_SQ_RING);
        queue[parameters.sq_off.tail / sizeof(*queue)] = 1;
        if (syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0) != 1)
                err(EXIT_FAILURE, "submitting the read");

        report("progress=1");
        while (syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0) < 0)
                if (errno != EINTR)
                        err(EXIT_FAILURE, "waiting for the read");
        errx(EXIT_FAILURE, "the read completed");
}
