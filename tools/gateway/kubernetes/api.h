/* SPDX-License-Identifier: MIT */
#pragma once

/* Blocking calls to the API server. */

#include "tools/gateway/http.h"
#include "tools/gateway/request_queue.h"

typedef struct ApiReply {
        Response response;
        Answer answer; /* "done" for a success, and otherwise what went wrong */
} ApiReply;

/* `request.url` is a path. The only names that it may hold are the node's, and those from pod_name_of(). */
ApiReply api_call(const json_t *cluster, Request request);
void api_reply_deinit(ApiReply *reply);

#define API_PATH_MAX 512

typedef struct PodName {
        char namespace[POD_NAME_MAX];
        char name[POD_NAME_MAX];
} PodName;

/* Of the event in a message. False if its target is in no pod. */
bool pod_name_of(const json_t *message, PodName *ret);
