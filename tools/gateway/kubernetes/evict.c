/* SPDX-License-Identifier: MIT */
#include <stdio.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "tools/gateway/kubernetes/api.h"
#include "tools/gateway/kubernetes/kubernetes.h"

#define STATIC_POD_UID_LENGTH 32 /* a hash; the server gives UUIDs */

/* The status code does not tell: the server's own rate limit answers 429 too, a budget that is overdrawn 403,
 * and two budgets for one pod 500. No name has capitals. */
static const char *budgets_objection(const json_t *status) {
        const json_t *details = json_object_get(status, "details"), *cause;
        const char *message = string_at(status, "message");
        size_t i;

        json_array_foreach(json_object_get(details, "causes"), i, cause)
                if (strcmp(string_at(cause, "reason"), "DisruptionBudget") == 0)
                        return string_at(cause, "message");
        return strcmp(string_at(details, "kind"), "poddisruptionbudget") == 0 ||
                               strstr(message, "PodDisruptionBudget")
                       ? message
                       : NULL;
}

static Answer evict(const json_t *cluster, const json_t *order) {
        char path[API_PATH_MAX];
        PodName pod;

        if (!pod_name_of(order, &pod))
                return answer_of("unavailable", "its pod's name is not one that Kubernetes gives");
        if (strlen(string_at(order, "pod_uid")) == STATIC_POD_UID_LENGTH)
                return answer_of("unavailable", "it is a static pod");
        snprintf(path, sizeof(path), "/api/v1/namespaces/%.63s/pods/%.253s/eviction", pod.namespace,
                 pod.name);
        /* The UID keeps a new pod of the same name from being taken for this one. */
        json_auto_t *eviction =
                json_pack("{ss ss s{ss ss} s{s{ss}}}", "apiVersion", "policy/v1", "kind", "Eviction",
                          "metadata", "namespace", pod.namespace, "name", pod.name, "deleteOptions",
                          "preconditions", "uid", string_at(order, "pod_uid"));
        _cleanup_(api_reply_deinit) ApiReply reply =
                api_call(cluster, (Request){ .method = "POST", .url = path, .body = eviction });
        const json_t *status = reply.response.body;

        if (reply.response.status >= 400 && budgets_objection(status))
                return answer_of("denied", "%s", budgets_objection(status));
        if (reply.response.status == 404 && strcmp(string_at(status, "reason"), "NotFound") == 0)
                return answer_of("gone", "the API server has no such pod");
        if (reply.response.status == 409 && strstr(string_at(status, "message"), "UID"))
                return answer_of("gone", "another pod has its name now");
        return reply.answer;
}

void evict_pod(json_t *cluster, json_t *order) {
        static RequestQueue queue = { .name = "evict", .run = evict };

        request_queue_submit(&queue, cluster, order);
}
