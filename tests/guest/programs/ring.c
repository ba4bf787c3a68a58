/* Reads through io_uring, one request at a time: random pages of a file, or else a pipe that nobody writes
 * to, which the kernel counts as iowait too. Progress is in requests made. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "options.h"
#include "pages.h"
#include "report.h"

static void *ring_map(int ring, size_t size, off_t offset) {
        void *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, offset);

        if (map == MAP_FAILED)
                err(EXIT_FAILURE, "mmap");
        return map;
}

int main(int argc, char *argv[]) {
        static _Alignas(PAGE_BYTES) char page[PAGE_BYTES];
        static _Atomic uint64_t requests;
        struct io_uring_params parameters = { 0 };
        const char *path = NULL;
        uint64_t is_direct = 0;
        const Option options[] = { { "--file", .text = &path }, { "--direct", .number = &is_direct }, { 0 } };
        int pipe_fds[2];

        options_parse(argc, argv, options);
        if (pipe(pipe_fds) < 0)
                err(EXIT_FAILURE, "pipe");
        PagedFile file =
                path ? paged_file_open(path, is_direct ? O_DIRECT : 0) : (PagedFile){ .fd = pipe_fds[0] };
        int ring = (int)syscall(SYS_io_uring_setup, 1, &parameters);
        if (ring < 0)
                err(EXIT_FAILURE, "io_uring_setup");

        /* The queue's one slot starts as 0, which is the index of our entry. */
        struct io_uring_sqe *entry = ring_map(ring, sizeof(*entry), IORING_OFF_SQES);
        _Atomic uint32_t *queues =
                ring_map(ring, parameters.sq_off.array + sizeof(*queues), IORING_OFF_SQ_RING);

        report_progress(&requests);
        for (;;) {
                *entry = (struct io_uring_sqe){ .opcode = IORING_OP_READ,
                                                .fd = file.fd,
                                                .off = path ? paged_file_random_offset(file) : 0,
                                                .addr = (uintptr_t)page,
                                                .len = sizeof(page) };
                queues[parameters.sq_off.tail / sizeof(*queues)] = (uint32_t)++requests;
                if (syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0) != 1)
                        err(EXIT_FAILURE, "submitting a read");
                while (syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0) < 0)
                        if (errno != EINTR)
                                err(EXIT_FAILURE, "waiting for a read");
                queues[parameters.cq_off.head / sizeof(*queues)] = (uint32_t)requests;
        }
}
