/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/base/cleanup.h"
#include "tools/gateway/kubernetes/api.h"
#include "tools/gateway/kubernetes/kubernetes.h"

static bool says(const json_t *event, const char *key, const char *value) {
        return strcmp(string_at(event, key), value) == 0;
}

static bool concerns_node(const json_t *event) {
        return says(event, "action", "taint") || says(event, "action", "shed");
}

/* As in ReliefThrottle, ReliefThrottleLifted and ReliefEvictRefused. */
static json_t *reason_of(const json_t *event) {
        const char *action = string_at(event, "action");

        return json_sprintf("Relief%c%s%s", toupper(action[0]), action + (action[0] != '\0'),
                            says(event, "event", "released")  ? "Lifted"
                            : says(event, "result", "budget") ? "Refused"
                            : says(event, "result", "failed") ? "Failed"
                                                              : "");
}

static Answer post(const json_t *cluster, const json_t *message) {
        const json_t *event = json_object_get(message, "event");
        const char *node = string_at(cluster, "node");
        char path[API_PATH_MAX], now[32];
        PodName pod = { .namespace = "default" };

        if (!concerns_node(event) && !pod_name_of(message, &pod))
                return ANSWER_DONE;
        snprintf(path, sizeof(path), "/api/v1/namespaces/%.63s/events", pod.namespace);
        strftime(now, sizeof(now), "%FT%TZ", gmtime_r(&(time_t){ time(NULL) }, &(struct tm){ 0 }));

        /* "kubectl describe node" looks for the name in place of the UID, as the kubelet writes it. */
        json_t *subject = concerns_node(event) ? json_pack("{ss ss ss ss}", "apiVersion", "v1", "kind",
                                                           "Node", "name", node, "uid", node)
                                               : json_pack("{ss ss ss ss ss}", "apiVersion", "v1", "kind",
                                                           "Pod", "namespace", pod.namespace, "name",
                                                           pod.name, "uid", string_at(message, "pod_uid"));
        json_auto_t *body =
                json_pack("{ss ss s{ss} so so ss ss s{ss ss} ss ss si}", "apiVersion", "v1", "kind", "Event",
                          "metadata", "generateName", "reliefd-", "involvedObject", subject, "reason",
                          reason_of(event), "message", string_at(message, "explanation"), "type",
                          says(event, "event", "released") ? "Normal" : "Warning", "source", "component",
                          "reliefd", "host", node, "firstTimestamp", now, "lastTimestamp", now, "count", 1);
        _cleanup_(api_reply_deinit) ApiReply reply =
                api_call(cluster, (Request){ .method = "POST", .url = path, .body = body });
        return reply.answer;
}

static void note_outcome(const json_t *message, const Answer *answer) {
        static Grievance grievance;

        (void)message;
        grievance_note(&grievance, "post a Kubernetes Event", answer);
}

void events_post(json_t *cluster, json_t *message) {
        static RequestQueue queue = { .name = "events", .run = post, .done = note_outcome };
        const json_t *event = json_object_get(message, "event");
        bool is_deed = says(event, "event", "released") || says(event, "result", "budget") ||
                       (says(event, "event", "action") &&
                        (says(event, "result", "ok") || says(event, "result", "failed")));

        if (cluster && is_deed && (concerns_node(event) || string_at(event, "pod")[0]))
                request_queue_submit(&queue, cluster, message);
}
