/* SPDX-License-Identifier: MIT */

/* Tells reliefd which of this node's pods are labelled or critical. */

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/model/runtime_layout.h"
#include "tools/gateway/kubernetes/api.h"
#include "tools/gateway/kubernetes/kubernetes.h"

/* That of system-cluster-critical; no other class may reach it. */
#define CRITICAL_PRIORITY 2e9

#define WATCH_SEC 600
#define RETRY_USEC SEC(5)

static atomic_bool is_outdated;
static uint64_t next_watch_usec;

static bool mark(const char *uid, const char *group, bool is_critical, unsigned uplink) {
        return uplink_send(uplink, json_pack("{ss so so sb}", "type", "pod", "uid", json_name(uid), "group",
                                             json_name(strlen(group) < CONFIG_NAME_MAX ? group : ""),
                                             "critical", is_critical));
}

static bool on_change(const json_t *change, void *userdata) {
        const json_t *pod = json_object_get(change, "object"), *metadata = json_object_get(pod, "metadata");
        const char *static_uid =
                string_at(json_object_get(metadata, "annotations"), "kubernetes.io/config.mirror");
        bool exists = strcmp(string_at(change, "type"), "DELETED") != 0;
        bool is_critical = real_at(json_object_get(pod, "spec"), "priority") >= CRITICAL_PRIORITY;
        unsigned uplink = *(unsigned *)userdata;

        if (strcmp(string_at(pod, "kind"), "Pod") != 0)
                return false;
        /* A static pod's cgroup has this for its UID. Any pod could claim another's so, which is why the
         * claim can only protect, and only a static pod, whose UID has no dashes. */
        if (exists && is_critical && static_uid[0] && strlen(static_uid) < POD_UID_MAX &&
            !strchr(static_uid, '-'))
                mark(static_uid, "", true, uplink);
        /* The kubelet ends its containers before a pod is deleted. */
        return mark(string_at(metadata, "uid"),
                    exists ? string_at(json_object_get(metadata, "labels"), GROUP_LABEL) : "",
                    exists && is_critical, uplink);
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
        } else if (flag_at(cluster, "wants_pods") && uplink_number() != 0 &&
                   clock_now_usec() >= next_watch_usec) {
                json_decref(watched_cluster);
                watched_cluster = json_incref(cluster);
                is_outdated = false;
                request_queue_submit(&queue, cluster, NULL);
        }
}
