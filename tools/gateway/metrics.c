/* SPDX-License-Identifier: MIT */
#include "tools/gateway/metrics.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdio_ext.h>
#include <string.h>
#include <time.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "tools/gateway/exposition.h"
#include "tools/gateway/tcp.h"

#define CONNECTIONS_MAX 32U
#define CONNECTIONS_PER_ADDRESS_MAX 8U
#define CONNECTION_BYTES_MAX ((size_t)KIB(16))

/* In all, and not since the last byte: a client could trickle for ever. */
#define CONNECTION_USEC SEC(10)

#define SNAPSHOT_TIMEOUT_SEC 3
#define PAGE_FRESH_USEC SEC(1)

typedef struct Visit {
        uint64_t since_usec; /* 0: a free entry */
        int fd;
} Visit;

/* Between the loop and the server's thread. */
static struct {
        pthread_mutex_t mutex;
        pthread_cond_t answered;
        bool is_awaited;
        json_t *snapshot;
        Visit visits[CONNECTIONS_MAX];
} shared = { .mutex = PTHREAD_MUTEX_INITIALIZER, .answered = PTHREAD_COND_INITIALIZER };

void metrics_take_snapshot(json_t *snapshot) {
        pthread_mutex_lock(&shared.mutex);
        if (shared.is_awaited)
                shared.snapshot = json_incref(snapshot);
        shared.is_awaited = false;
        pthread_cond_signal(&shared.answered);
        pthread_mutex_unlock(&shared.mutex);
}

static json_t *ask_for_snapshot(void) {
        struct timespec deadline;

        clock_gettime(CLOCK_MONOTONIC, &deadline);
        deadline.tv_sec += SNAPSHOT_TIMEOUT_SEC;
        pthread_mutex_lock(&shared.mutex);
        shared.is_awaited = uplink_send(uplink_number(), json_pack("{ss}", "type", "census"));
        while (shared.is_awaited)
                if (pthread_cond_clockwait(&shared.answered, &shared.mutex, CLOCK_MONOTONIC, &deadline) != 0)
                        shared.is_awaited = false;
        json_t *snapshot = shared.snapshot;
        shared.snapshot = NULL;
        pthread_mutex_unlock(&shared.mutex);
        return snapshot;
}

static struct MHD_Response *response_of(const char *text, size_t size, enum MHD_ResponseMemoryMode mode) {
        struct MHD_Response *response = MHD_create_response_from_buffer(size, (char *)text, mode);

        if (response) {
                MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                                        "text/plain; version=0.0.4; charset=utf-8");
                MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
        }
        return response;
}

/* Scrapes that come close together share a page, which bounds both reliefd's work and our memory. */
static struct MHD_Response *fresh_page(void) {
        static struct MHD_Response *page;
        static uint64_t made_usec;
        char *text;
        size_t size;

        if (page && clock_now_usec() - made_usec < PAGE_FRESH_USEC)
                return page;
        if (page)
                MHD_destroy_response(page);
        page = NULL;

        json_auto_t *snapshot = ask_for_snapshot();
        FILE *out = open_memstream(&text, &size);
        if (!out)
                return NULL;
        __fsetlocking(out, FSETLOCKING_BYCALLER);
        exposition_write(out, snapshot);
        if (fclose(out) == 0)
                page = response_of(text, size, MHD_RESPMEM_MUST_FREE);
        made_usec = clock_now_usec();
        return page;
}

static enum MHD_Result
on_request(void *userdata, struct MHD_Connection *connection, const char *url, const char *method,
           const char *version, const char *upload,
           size_t *upload_size, // NOLINT(readability-non-const-parameter): the library's type
           void **state) {
        static const char hint[] = "Only GET /metrics is served here.\n";
        bool is_read = strcmp(method, MHD_HTTP_METHOD_GET) == 0 || strcmp(method, MHD_HTTP_METHOD_HEAD) == 0;

        (void)userdata, (void)version, (void)upload, (void)upload_size, (void)state;
        if (is_read && strcmp(url, "/metrics") == 0)
                return MHD_queue_response(connection, MHD_HTTP_OK, fresh_page());

        struct MHD_Response *refusal = response_of(hint, strlen(hint), MHD_RESPMEM_PERSISTENT);
        enum MHD_Result result = MHD_queue_response(
                connection, is_read ? MHD_HTTP_NOT_FOUND : MHD_HTTP_METHOD_NOT_ALLOWED, refusal);
        MHD_destroy_response(refusal);
        return result;
}

static void on_visit(void *userdata, struct MHD_Connection *connection, void **context,
                     enum MHD_ConnectionNotificationCode code) {
        Visit *visit = code == MHD_CONNECTION_NOTIFY_STARTED ? shared.visits : *context;

        (void)userdata;
        pthread_mutex_lock(&shared.mutex);
        if (code == MHD_CONNECTION_NOTIFY_STARTED) {
                while (visit < shared.visits + CONNECTIONS_MAX - 1 && visit->since_usec != 0)
                        visit++;
                *visit = (Visit){
                        clock_now_usec(),
                        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd
                };
                *context = visit;
        } else {
                visit->since_usec = 0;
        }
        pthread_mutex_unlock(&shared.mutex);
}

static void end_long_visits(void) {
        pthread_mutex_lock(&shared.mutex);
        for (const Visit *visit = shared.visits; visit < shared.visits + CONNECTIONS_MAX; visit++)
                if (visit->since_usec != 0 && clock_now_usec() - visit->since_usec > CONNECTION_USEC)
                        shutdown(visit->fd, SHUT_RDWR);
        pthread_mutex_unlock(&shared.mutex);
}

void metrics_reconcile(const char *address) {
        static struct MHD_Daemon *server;
        static char *served_address;
        static Grievance grievance;
        Answer answer;

        end_long_visits();
        if (server && (!served_address || strcmp(served_address, address) != 0)) {
                metrics_take_snapshot(NULL);
                MHD_stop_daemon(server);
                server = NULL;
        }
        if (server || !address[0])
                return;
        int fd = tcp_listen(address, &answer);
        grievance_note(&grievance, "serve metrics", &answer);
        if (fd < 0)
                return;
        free(served_address);
        served_address = strdup(address);
        server = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, NULL,
                                  MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX,
                                  MHD_OPTION_PER_IP_CONNECTION_LIMIT, CONNECTIONS_PER_ADDRESS_MAX,
                                  MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES_MAX,
                                  MHD_OPTION_NOTIFY_CONNECTION, on_visit, NULL, MHD_OPTION_END);
}
