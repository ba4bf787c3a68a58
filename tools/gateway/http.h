/* SPDX-License-Identifier: MIT */
#pragma once

/* One blocking HTTP request, bounded in time and size. TLS is verified, and no redirect is followed. */

#include "common/protocol/json.h"

typedef struct Request {
        const char *method;
        const char *url;
        const json_t *body;
        const char *content_type; /* NULL: application/json */
        const char *token;
        const char *ca_file; /* NULL: the system's */
        uint64_t timeout_usec;
        bool ignores_reply;

        /* For a stream of JSON lines. One that is too long is passed over; false from either ends it. */
        bool (*on_line)(const json_t *line, void *userdata);
        bool (*goes_on)(void *userdata);
        void *userdata;
} Request;

typedef struct Response {
        long status;       /* 0 if there was none */
        const char *error; /* NULL if the exchange was whole. Never has any of the URL */
        json_t *body;      /* NULL unless it is JSON */
} Response;

Response http_exchange(const Request *request);
void response_deinit(Response *response);

static inline bool status_is_success(long status) {
        return status >= 200 && status < 300;
}
