/* The serial line to the host. Each message is "KIND ID USEC LENGTH\n" and then LENGTH bytes.
 * USEC is a time on CLOCK_MONOTONIC, or in a request its timeout. A reply has its request's ID; news has 0.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Request {
        char kind[16];
        uint64_t id;
        uint64_t timeout_usec;
        size_t size;
        char body[]; /* followed by a NUL */
} Request;

void channel_open(const char *tty_path);

/* Blocks until a request arrives. The caller frees it. */
Request *channel_receive(void);

/* Safe to call from any thread. */
void channel_send(const char *kind, uint64_t id, uint64_t usec, const void *body, size_t size);
