#include "channel.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>

static FILE *from_host, *to_host;

void channel_open(const char *tty_path) {
        struct termios settings;

        int fd = open(tty_path, O_RDWR | O_NOCTTY | O_CLOEXEC);
        if (fd < 0 || tcgetattr(fd, &settings) < 0)
                err(EXIT_FAILURE, "%s", tty_path);

        cfmakeraw(&settings);
        cfsetspeed(&settings, B115200);
        from_host = fdopen(fd, "r");
        to_host = fdopen(fd, "w");
        if (!from_host || !to_host || tcsetattr(fd, TCSANOW, &settings) < 0)
                err(EXIT_FAILURE, "%s", tty_path);
}

Request *channel_receive(void) {
        Request header = { 0 };
        char line[128];

        if (!fgets(line, sizeof(line), from_host))
                errx(EXIT_FAILURE, "the host hung up");

        size_t kind_length = strcspn(line, " ");
        if (kind_length >= sizeof(header.kind))
                errx(EXIT_FAILURE, "bad request: %s", line);
        memcpy(header.kind, line, kind_length);

        char *cursor = line + kind_length;
        header.id = strtoull(cursor, &cursor, 10);
        header.timeout_usec = strtoull(cursor, &cursor, 10);
        header.size = strtoull(cursor, &cursor, 10);

        Request *request = calloc(1, sizeof(Request) + header.size + 1);
        if (!request)
                err(EXIT_FAILURE, "request of %zu bytes", header.size);
        *request = header;
        if (fread(request->body, 1, header.size, from_host) != header.size)
                errx(EXIT_FAILURE, "the host hung up");
        return request;
}

void channel_send(const char *kind, uint64_t id, uint64_t usec, const void *body, size_t size) {
        flockfile(to_host);
        if (fprintf(to_host, "%s %" PRIu64 " %" PRIu64 " %zu\n", kind, id, usec, size) < 0 ||
            fwrite(body, 1, size, to_host) != size || fflush(to_host) != 0)
                err(EXIT_FAILURE, "writing to the host");
        funlockfile(to_host);
}
