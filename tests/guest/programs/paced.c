/* Sends a request to a loopback port on schedule, and logs each good answer as "pgbench --log" does.
 * wrk and redis-benchmark send nothing while the server stalls, so their own figures hide most of a stall. */
#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "options.h"
#include "thread.h"

#define CLIENTS 4

static const char *request = "", *expected = "";
static uint64_t port, rate = 20, keys = 1, stride = 1, offset_usec, start_usec;

/* Gives each "@" in the request a random multiple of the stride, and each "#" the last number before the
 * next. */
static void fill_in(char *text, size_t size) {
        uint64_t first = (uint64_t)random() % keys * stride;
        size_t length = 0;

        for (const char *c = request; *c && length + 1 < size; c++) {
                if (*c == '@' || *c == '#')
                        length += (size_t)snprintf(text + length, size - length, "%" PRIu64,
                                                   *c == '@' ? first : first + stride - 1);
                else
                        text[length++] = *c;
        }
}

/* The request must make the server close the connection. */
static bool ask(void) {
        struct sockaddr_in address = { .sin_family = AF_INET,
                                       .sin_port = htons((uint16_t)port),
                                       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        char text[256] = "", reply[256] = "", rest[65536];

        fill_in(text, sizeof(text));
        if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
            send(fd, text, strlen(text), MSG_NOSIGNAL) > 0 &&
            recv(fd, reply, sizeof(reply) - 1, MSG_WAITALL) > 0)
                while (recv(fd, rest, sizeof(rest), 0) > 0)
                        continue;
        close(fd);
        return strstr(reply, expected) != NULL;
}

static void *ask_for_ever(__attribute__((unused)) void *userdata) {
        static _Atomic uint64_t next_number;

        for (;;) {
                uint64_t number = next_number++, due_usec = start_usec + number * USEC_PER_SEC / rate;

                sleep_until_usec(due_usec);
                if (!ask())
                        errx(EXIT_FAILURE, "request %" PRIu64 " failed", number);
                uint64_t taken_usec = now_usec() - due_usec, epoch_usec = clock_usec(CLOCK_REALTIME);
                printf("0 %" PRIu64 " %" PRIu64 " 0 %" PRIu64 " %" PRIu64 "\n", number, taken_usec,
                       epoch_usec / USEC_PER_SEC, epoch_usec % USEC_PER_SEC);
        }
        return NULL;
}

int main(int argc, char *argv[]) {
        const char *log_path = "/dev/stdout";
        const Option options[] = {
                { "--port", .number = &port },
                { "--rate", .number = &rate },
                { "--request", .text = &request },
                { "--expect", .text = &expected },
                { "--keys", .number = &keys },
                { "--stride", .number = &stride },
                { "--log", .text = &log_path },
                { "--offset-usec", .number = &offset_usec },
                { 0 },
        };

        options_parse(argc, argv, options);
        if (!freopen(log_path, "w", stdout))
                err(EXIT_FAILURE, "%s", log_path);
        setlinebuf(stdout);

        /* On the clock's own grid, so that two clients can keep out of each other's way. */
        uint64_t period_usec = USEC_PER_SEC / rate;
        start_usec = (now_usec() / period_usec + 1) * period_usec + offset_usec;
        for (int i = 1; i < CLIENTS; i++)
                thread_start(ask_for_ever, NULL);
        ask_for_ever(NULL);
}
