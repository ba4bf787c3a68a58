/* SPDX-License-Identifier: MIT */
#include "tools/gateway/kubernetes/api.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "tools/gateway/kubernetes/kubernetes.h"

#define ACCOUNT_DIR "/var/run/secrets/kubernetes.io/serviceaccount"
#define TOKEN_MAX KIB(16)
#define NAME_LENGTH_MAX 253

json_t *cluster_of(json_t *settings) {
        const char *host = getenv("KUBERNETES_SERVICE_HOST"),
                   *port = getenv("KUBERNETES_SERVICE_PORT") ?: "443";
        json_t *given = json_object_get(settings, "kubernetes");
        char own_name[256] = "";

        if (!given || (!host && !json_object_get(given, "api")))
                return NULL;
        gethostname(own_name, sizeof(own_name) - 1);
        json_t *cluster = json_pack(
                "{so* ss ss ss}", "api",
                !host ? NULL
                      : json_sprintf(strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host, port),
                "node", getenv("NODE_NAME") ?: own_name, "token_file", ACCOUNT_DIR "/token", "ca_file",
                ACCOUNT_DIR "/ca.crt");
        json_object_update(cluster, given);
        return cluster;
}

static bool is_api_name(const char *name) {
        size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.");

        return length > 0 && length <= NAME_LENGTH_MAX && !name[length] && name[0] != '.';
}

bool pod_name_of(const json_t *message, PodName *ret) {
        const char *pod = string_at(json_object_get(message, "event"), "pod"), *slash = strchrnul(pod, '/');

        snprintf(ret->namespace, sizeof(ret->namespace), "%.*s", (int)(slash - pod), pod);
        snprintf(ret->name, sizeof(ret->name), "%s", slash + (*slash == '/'));
        return is_api_name(ret->namespace) && is_api_name(ret->name) && string_at(message, "pod_uid")[0];
}

static Answer judge(const Request *request, const Response *response) {
        const char *message = string_at(response->body, "message");

        if (response->error)
                return answer_of("failed", "the API server: %s", response->error);
        if (status_is_success(response->status))
                return request->on_line || json_is_string(json_object_get(response->body, "kind"))
                               ? ANSWER_DONE
                               : answer_of("failed", "the API server's reply is malformed");
        if (strstr(message, request->token))
                message = "";
        return answer_of("failed", "the API server answered %ld%s%s", response->status,
                         message[0] ? ": " : "", message);
}

ApiReply api_call(const json_t *cluster, Request request) {
        const char *api = string_at(cluster, "api");
        size_t api_length = strlen(api);
        char token[TOKEN_MAX], url[2 * API_PATH_MAX];
        ApiReply reply = { 0 };

        if (!cluster)
                return (ApiReply){ .answer = answer_of("unavailable",
                                                       "this is no pod, and [kubernetes] sets no api") };
        if (!is_api_name(string_at(cluster, "node")))
                return (ApiReply){ .answer =
                                           answer_of("unavailable",
                                                     "\"%s\" is not a node's name; set node in [kubernetes]",
                                                     string_at(cluster, "node")) };
        /* Read each time, since it rotates. */
        int r = file_read(AT_FDCWD, string_at(cluster, "token_file"), token, sizeof(token));
        if (r > 0)
                token[strcspn(token, " \t\r\n")] = '\0';
        if (r <= 0 || !token[0])
                return (ApiReply){ .answer = answer_of("failed", "%s: %s", string_at(cluster, "token_file"),
                                                       r < 0 ? error_text(r) : "it has no token") };

        snprintf(url, sizeof(url), "%.*s%s",
                 (int)(api_length - (api_length > 0 && api[api_length - 1] == '/')), api, request.url);
        request.url = url;
        request.token = token;
        request.ca_file = string_at(cluster, "ca_file");
        request.timeout_usec = request.timeout_usec ?: API_TIMEOUT_USEC;
        reply.response = http_exchange(&request);
        reply.answer = judge(&request, &reply.response);
        return reply;
}

void api_reply_deinit(ApiReply *reply) {
        response_deinit(&reply->response);
}
