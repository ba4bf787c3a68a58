/* Sends HTTP requests to port 80, and reports as web does. */
#include <arpa/inet.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "health.h"
#include "thread.h"

#define REQUESTS_PER_SECOND 40
#define DEADLINE_USEC (100 * USEC_PER_MSEC)
#define THREADS 32

static bool fetch(void) {
        static const char request[] = "GET / HTTP/1.0\r\n\r\n";
        struct sockaddr_in address = { .sin_family = AF_INET,
                                       .sin_port = htons(80),
                                       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        char reply[256] = "";

        if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
            send(fd, request, strlen(request), MSG_NOSIGNAL) > 0)
                recv(fd, reply, sizeof(reply) - 1, 0);
        close(fd);
        return strstr(reply, " 200 ") != NULL;
}

static void *shop(__attribute__((unused)) void *userdata) {
        static _Atomic uint64_t next_request;

        for (;;) {
                uint64_t request = next_request++;

                if (health_await(request) && fetch())
                        health_count_served(request);
        }
        return NULL;
}

int main(void) {
        health_start(REQUESTS_PER_SECOND, DEADLINE_USEC);
        for (int i = 1; i < THREADS; i++)
                thread_start(shop, NULL);
        shop(NULL);
}
