/* SPDX-License-Identifier: MIT */

/* Tells reliefd what only the API server knows of this node's pods. */

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/model/runtime_layout.h"
#include "tools/gateway/kubernetes/api.h"
#include "tools/gateway/kubernetes/kubernetes.h"
#include "tools/gateway/kubernetes/memory_request.h"

/* That of system-cluster-critical; no other class may reach it. */
#define CRITICAL_PRIORITY 2000000000

#define WATCH_SEC 600
#define RETRY_USEC SEC(5)

static atomic_bool is_outdated;
static uint64_t next_watch_usec;

static json_int_t priority_of(const json_t *spec) {
        double priority = real_at(spec, "priority"); /* replies are read with every number as a real */

        return priority >= INT32_MIN && priority <= INT32_MAX ? (json_int_t)priority : 0;
}

/* Empty if an exit with 0 may or may not be followed by a restart: an init container's is not. */
static const char *restart_of(const char *policy, const char *phase) {
        if (strcmp(policy, "Never") == 0)
                return "never";
        if (strcmp(policy, "OnFailure") == 0)
                return "on-failure";
        return strcmp(policy, "Always") == 0 && strcmp(phase, "Running") == 0 ? "always" : "";
}

static bool on_change(const json_t *change, void *userdata) {
        const json_t *pod = json_object_get(change, "object"), *metadata = json_object_get(pod, "metadata"),
                     *spec = json_object_get(pod, "spec");
        const char *uid = string_at(metadata, "uid"),
                   *group = string_at(json_object_get(metadata, "labels"), GROUP_LABEL),
                   *phase = string_at(json_object_get(pod, "status"), "phase");
        json_int_t priority = priority_of(spec);
        unsigned uplink = *(unsigned *)userdata;

        if (strcmp(string_at(pod, "kind"), "Pod") != 0)
                return false;
        /* The kubelet ends a pod's containers before any of these. Finished pods may be kept by the thousand.
         */
        if (strcmp(string_at(change, "type"), "DELETED") == 0 || strcmp(phase, "Succeeded") == 0 ||
            strcmp(phase, "Failed") == 0)
                return uplink_send(
                        uplink, json_pack("{ss so sb}", "type", "pod", "uid", json_name(uid), "gone", true));
        return uplink_send(uplink, json_pack("{ss so so sb sI sI ss}", "type", "pod", "uid", json_name(uid),
                                             "group", json_name(strlen(group) < CONFIG_NAME_MAX ? group : ""),
                                             "critical", priority >= CRITICAL_PRIORITY, "priority", priority,
                                             "request_bytes", pod_memory_request(spec), "restart",
                                             restart_of(string_at(spec, "restartPolicy"), phase)));
}

static bool goes_on(void *userdata) {
        return !is_outdated && *(unsigned *)userdata == uplink_number();
}

/* From version 0, the server starts with every pod that there is, out of its cache. */
static Answer watch(const json_t *cluster, const json_t *message) {
        unsigned uplink = uplink_number();
        char path[API_PATH_MAX];

        (void)message;
        snprintf(
                path, sizeof(path),
                "/api/v1/pods?watch=1&resourceVersion=0&timeoutSeconds=%d&fieldSelector=spec.nodeName%%3D%.253s",
                WATCH_SEC, string_at(cluster, "node"));
        _cleanup_(api_reply_deinit) ApiReply reply =
                api_call(cluster, (Request){ .method = "GET",
                                             .url = path,
                                             .timeout_usec = SEC(WATCH_SEC) + API_TIMEOUT_USEC,
                                             .on_line = on_change,
                                             .goes_on = goes_on,
                                             .userdata = &uplink });
        return reply.answer;
}

static void on_watch_over(const json_t *message, const Answer *answer) {
        static Grievance grievance;

        (void)message;
        next_watch_usec = answer_is_done(answer) ? 0 : clock_now_usec() + RETRY_USEC;
        grievance_note(&grievance, "watch this node's pods", answer);
}

void pods_watch(json_t *cluster) {
        static RequestQueue queue = { .name = "pods", .run = watch, .done = on_watch_over };
        static json_t *watched_cluster;

        if (queue.n_queued > 0) {
                is_outdated = !json_equal(cluster, watched_cluster);
        } else if (cluster && uplink_number() != 0 && clock_now_usec() >= next_watch_usec) {
                json_decref(watched_cluster);
                watched_cluster = json_incref(cluster);
                is_outdated = false;
                request_queue_submit(&queue, cluster, NULL);
        }
}
