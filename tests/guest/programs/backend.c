/* An HTTP server on port 8080 whose every answer takes two direct reads. Progress is in requests. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "options.h"
#include "pages.h"
#include "report.h"
#include "thread.h"

#define THREADS 16
#define READS_PER_REQUEST 2

static _Atomic uint64_t requests;
static PagedFile file;
static int listener;

static void *serve(__attribute__((unused)) void *userdata) {
        static const char reply[] = "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n";
        _Alignas(PAGE_BYTES) char page[PAGE_BYTES];

        for (;; requests++) {
                int fd = accept(listener, NULL, NULL);

                recv(fd, page, sizeof(page), 0);
                for (int i = 0; i < READS_PER_REQUEST; i++)
                        if (pread(file.fd, page, sizeof(page), (off_t)paged_file_random_offset(file)) < 0)
                                err(EXIT_FAILURE, "read");
                send(fd, reply, strlen(reply), MSG_NOSIGNAL);
                close(fd);
        }
        return NULL;
}

int main(int argc, char *argv[]) {
        const char *path = "/slow/web.data", *host = "127.0.0.1";
        const Option options[] = {
                { "--file", .text = &path },
                { "--address", .text = &host },
                { 0 },
        };

        options_parse(argc, argv, options);
        struct sockaddr_in address = { .sin_family = AF_INET,
                                       .sin_port = htons(8080),
                                       .sin_addr.s_addr = inet_addr(host) };

        file = paged_file_open(path, O_DIRECT);
        listener = socket(AF_INET, SOCK_STREAM, 0);
        if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
            bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 ||
            listen(listener, SOMAXCONN) < 0)
                err(EXIT_FAILURE, "listen");
        for (int i = 0; i < THREADS; i++)
                thread_start(serve, NULL);
        report_progress(&requests);
        for (;;)
                pause();
}
