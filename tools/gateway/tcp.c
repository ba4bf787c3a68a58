/* SPDX-License-Identifier: MIT */
#include "tools/gateway/tcp.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "common/base/log.h"

#define BACKLOG 64

int tcp_listen(const char *address, Answer *ret_answer) {
        const char *colon = strrchr(address, ':');
        bool is_bracketed = address[0] == '[';
        char host[NI_MAXHOST];
        struct addrinfo *found;

        snprintf(host, sizeof(host), "%.*s", colon ? (int)(colon - address) - 2 * is_bracketed : 0,
                 address + is_bracketed);
        int error =
                colon ? getaddrinfo(host, colon + 1, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found)
                      : EAI_NONAME;

        if (error != 0) {
                *ret_answer = answer_of("failed", "%s: %s", address, gai_strerror(error));
                return -EINVAL;
        }
        _cleanup_close_ int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        int r = or_errno(fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
                                         bind(fd, found->ai_addr, found->ai_addrlen) < 0
                                 ? -1
                                 : listen(fd, BACKLOG));
        freeaddrinfo(found);
        *ret_answer = r < 0 ? answer_of("failed", "%s: %s", address, error_text(r)) : ANSWER_DONE;
        return r < 0 ? r : take_fd(&fd);
}
