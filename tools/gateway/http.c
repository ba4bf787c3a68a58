/* SPDX-License-Identifier: MIT */
#include "tools/gateway/http.h"

/* What replaces CURLOPT_PROTOCOLS came only with libcurl 7.85. */
#define CURL_DISABLE_DEPRECATION
#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

#include "common/base/cleanup.h"

#define REPLY_MAX KIB(512)
#define CONNECT_TIMEOUT_SEC 10L
#define JSON_FLAGS (JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL)

typedef struct Reception {
        const Request *request;
        CURL *curl;
        bool is_cut;
        bool has_ended; /* by our own wish */
        const char *error;
        size_t length;
        char text[REPLY_MAX];
} Reception;

static void append(Reception *reception, const char *data, size_t size) {
        reception->is_cut |= size > sizeof(reception->text) - reception->length;
        if (!reception->is_cut) {
                memcpy(reception->text + reception->length, data, size);
                reception->length += size;
        }
}

static bool take_lines(Reception *reception, const char *data, const char *limit) {
        for (const char *end; (end = memchr(data, '\n', limit - data)); data = end + 1) {
                append(reception, data, end - data);
                json_auto_t *line = json_loadb(reception->text, reception->length, JSON_FLAGS, NULL);

                if (!reception->is_cut && !line)
                        reception->error = "the reply is not JSON";
                else if (!reception->is_cut)
                        reception->has_ended =
                                !reception->request->on_line(line, reception->request->userdata);
                if (reception->error || reception->has_ended)
                        return false;
                reception->is_cut = false;
                reception->length = 0;
        }
        append(reception, data, limit - data);
        return true;
}

static size_t on_data(char *data, size_t one, size_t size, void *userdata) {
        Reception *reception = userdata;
        long status = 0;

        (void)one;
        curl_easy_getinfo(reception->curl, CURLINFO_RESPONSE_CODE, &status);
        if (reception->request->ignores_reply) {
                reception->has_ended = true;
                return 0;
        }
        if (reception->request->on_line && status_is_success(status))
                return take_lines(reception, data, data + size) ? size : 0;
        append(reception, data, size);
        reception->error = reception->is_cut ? "the reply is over 512 KiB" : NULL;
        return reception->is_cut ? 0 : size;
}

static int on_progress(void *userdata, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d) {
        Reception *reception = userdata;
        const Request *request = reception->request;

        (void)a, (void)b, (void)c, (void)d;
        reception->has_ended |= request->goes_on && !request->goes_on(request->userdata);
        return reception->has_ended;
}

static void set_options(CURL *curl, const Request *request, Reception *reception) {
        curl_easy_setopt(curl, CURLOPT_URL, request->url);
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
        curl_easy_setopt(curl, CURLOPT_PROTOCOLS,
                         (long)(CURLPROTO_HTTPS | (request->token ? 0 : CURLPROTO_HTTP)));
        curl_easy_setopt(curl, CURLOPT_USERAGENT, "relief-gateway/" RELIEFD_VERSION);
        curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
        curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)max_u64(request->timeout_usec / MSEC(1), 1));
        curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_SEC);
        curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
        curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
        curl_easy_setopt(curl, CURLOPT_WRITEDATA, reception);
        curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
        curl_easy_setopt(curl, CURLOPT_XFERINFODATA, reception);
        curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
        if (request->token) {
                curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
                curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request->token);
        }
        if (request->ca_file) {
                curl_easy_setopt(curl, CURLOPT_CAINFO, request->ca_file);
                curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
        }
}

Response http_exchange(const Request *request) {
        _cleanup_free_ Reception *reception = calloc(1, sizeof(*reception));
        _cleanup_free_ char *body = request->body ? json_dumps(request->body, JSON_COMPACT) : NULL;
        CURL *curl = reception && (body || !request->body) ? curl_easy_init() : NULL;
        Response response = { .error = "out of memory" };
        char content_type[80];

        if (!curl)
                return response; // NOLINT(clang-analyzer-unix.Malloc): it does not know the cleanup attribute
        reception->request = request;
        reception->curl = curl;
        set_options(curl, request, reception);
        snprintf(content_type, sizeof(content_type), "Content-Type: %s",
                 request->content_type ?: "application/json");
        struct curl_slist *headers = body ? curl_slist_append(NULL, content_type) : NULL;
        curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
        if (body)
                curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);

        CURLcode code = curl_easy_perform(curl);
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
        response.error = reception->error
                                 ?: code == CURLE_OK || reception->has_ended ? NULL
                                                                             : curl_easy_strerror(code);
        response.body =
                response.error ? NULL : json_loadb(reception->text, reception->length, JSON_FLAGS, NULL);
        curl_easy_cleanup(curl);
        curl_slist_free_all(headers);
        return response;
}

void response_deinit(Response *response) {
        json_decref(response->body);
        response->body = NULL;
}
