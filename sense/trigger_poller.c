/* SPDX-License-Identifier: MIT */
#include "sense/trigger_poller.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "common/base/cleanup.h"
#include "common/model/units.h"

#define CLOSER_STACK_BYTES KIB(256)

typedef union Pair {
        struct {
                int trigger_fd;
                int pipe_fd;
        };
        uint64_t key;
} Pair;

typedef struct Message {
        struct msghdr header;
        struct iovec payload;
        char byte;
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(Pair))];
} Message;

static struct cmsghdr *message_init(Message *message) {
        *message = (Message){ .header = { .msg_iov = &message->payload,
                                          .msg_iovlen = 1,
                                          .msg_control = message->control,
                                          .msg_controllen = sizeof(message->control) },
                              .payload = { &message->byte, 1 } };
        return (struct cmsghdr *)message->control;
}

static int send_descriptors(int poller_fd, const void *fds, size_t size) {
        Message message;
        struct cmsghdr *rights = message_init(&message);

        *rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(size),
                                    .cmsg_level = SOL_SOCKET,
                                    .cmsg_type = SCM_RIGHTS };
        memcpy(CMSG_DATA(rights), fds, size);
        return or_errno(sendmsg(poller_fd, &message.header, MSG_NOSIGNAL));
}

int trigger_poller_keep(int poller_fd, int fd) {
        return send_descriptors(poller_fd, &fd, sizeof(fd));
}

int trigger_poller_add(int poller_fd, int trigger_fd) {
        char byte = 0;
        int fds[2];

        if (pipe2(fds, O_CLOEXEC | O_NONBLOCK) < 0)
                return or_errno(-1);
        _cleanup_close_ int read_fd = fds[0], write_fd = fds[1];

        /* A pipe keeps the page of its first byte, so no event has to wait for memory. */
        if (write(write_fd, &byte, 1) < 0 || read(read_fd, &byte, 1) < 0)
                return or_errno(-1);
        int r = send_descriptors(poller_fd, &(Pair){ { trigger_fd, write_fd } }, sizeof(Pair));
        return r < 0 ? r : take_fd(&read_fd);
}

/* The descriptors to close come through a pipe. */
static void *close_each(void *userdata) {
        for (int fd; read(*(int *)userdata, &fd, sizeof(fd)) == sizeof(fd);)
                close(fd);
        return NULL;
}

/* Returns where to write the descriptors, or -1. */
static int start_closer(void) {
        static int fds[2];
        pthread_attr_t attributes;
        struct sched_param priority;
        pthread_t thread;

        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, CLOSER_STACK_BYTES);
        bool has_started =
                pipe2(fds, O_CLOEXEC) == 0 && pthread_create(&thread, &attributes, close_each, fds) == 0;
        pthread_attr_destroy(&attributes);
        /* It may be the last to exit, and then holds locks that the next daemon waits for. */
        if (has_started && sched_getparam(0, &priority) == 0)
                pthread_setschedparam(thread, sched_getscheduler(0), &priority);
        return has_started ? fds[1] : -1;
}

static bool take_pair(int epoll_fd, int socket_fd) {
        Message message;
        const struct cmsghdr *rights = message_init(&message);
        Pair pair;

        if (recvmsg(socket_fd, &message.header, 0) <= 0)
                return false;
        if (rights->cmsg_len != CMSG_LEN(sizeof(Pair)))
                return rights->cmsg_len == CMSG_LEN(sizeof(int)) && !(message.header.msg_flags & MSG_CTRUNC);
        memcpy(&pair, CMSG_DATA(rights), sizeof(pair));
        return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, pair.trigger_fd,
                         &(struct epoll_event){ EPOLLPRI, { .u64 = pair.key } }) == 0 &&
               epoll_ctl(epoll_fd, EPOLL_CTL_ADD, pair.pipe_fd,
                         &(struct epoll_event){ 0, { .u64 = pair.key } }) == 0;
}

static bool pass_on(int epoll_fd, int closer_fd, const struct epoll_event *event) {
        Pair pair = { .key = event->data.u64 };

        if (!(event->events & EPOLLERR) && (write(pair.pipe_fd, "", 1) == 1 || errno == EAGAIN))
                return true;
        /* The daemon has closed the pipe, or the cgroup has gone or turned pressure accounting off. Polling
         * on would spin, or worse. */
        epoll_ctl(epoll_fd, EPOLL_CTL_DEL, pair.trigger_fd, NULL);
        epoll_ctl(epoll_fd, EPOLL_CTL_DEL, pair.pipe_fd, NULL);
        close(pair.pipe_fd);
        return write(closer_fd, &pair.trigger_fd, sizeof(int)) == sizeof(int);
}

void trigger_poller_serve(int socket_fd) {
        int epoll_fd = epoll_create1(EPOLL_CLOEXEC), closer_fd = start_closer();
        struct epoll_event event = { .events = EPOLLIN };
        bool goes_on = closer_fd >= 0 && epoll_ctl(epoll_fd, EPOLL_CTL_ADD, socket_fd, &event) == 0;

        /* One event at a time, so that none is left over for a descriptor that has been closed. */
        while (goes_on) {
                if (epoll_wait(epoll_fd, &event, 1, -1) == 1)
                        goes_on = event.data.u64 == 0 ? take_pair(epoll_fd, socket_fd)
                                                      : pass_on(epoll_fd, closer_fd, &event);
                else
                        goes_on = errno == EINTR;
        }
}
