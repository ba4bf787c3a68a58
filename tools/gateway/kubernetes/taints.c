/* SPDX-License-Identifier: MIT */

/* Our taints are known by their value, so the node itself is the record of what to take back after a crash.
 */

#include <stdio.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "tools/gateway/kubernetes/api.h"
#include "tools/gateway/kubernetes/kubernetes.h"

#define OUR_VALUE "reliefd"
#define CONFLICTS_MAX 5
#define RETRY_USEC SEC(5)

/* A new hold comes with an order, and one request serves both. */
#define ORDER_FOLLOWS_USEC MSEC(200)

static json_t *wanted;
static uint64_t due_usec;
static bool is_owed; /* the node may have a taint of ours */

static bool has_namesake(const json_t *taints, const json_t *taint) {
        const json_t *other;
        size_t i;

        json_array_foreach(taints, i, other)
                if (strcmp(string_at(other, "key"), string_at(taint, "key")) == 0 &&
                    strcmp(string_at(other, "effect"), string_at(taint, "effect")) == 0)
                        return true;
        return false;
}

/* Other people's stay as they are, even one with our key. */
static json_t *merged(const json_t *present, const json_t *ours) {
        json_t *taints = json_array(), *taint;
        size_t i;

        json_array_foreach(present, i, taint)
                if (strcmp(string_at(taint, "value"), OUR_VALUE) != 0 || has_namesake(ours, taint))
                        json_array_append(taints, taint);
        json_array_foreach(ours, i, taint)
                if (!has_namesake(taints, taint))
                        json_array_append(taints, taint);
        return taints;
}

static ApiReply try_once(const json_t *cluster, const json_t *ours) {
        char path[API_PATH_MAX];

        snprintf(path, sizeof(path), "/api/v1/nodes/%.253s", string_at(cluster, "node"));
        ApiReply node = api_call(cluster, (Request){ .method = "GET", .url = path });
        const json_t *present = json_object_get(json_object_get(node.response.body, "spec"), "taints");
        const char *version = string_at(json_object_get(node.response.body, "metadata"), "resourceVersion");
        json_auto_t *taints = merged(present, ours);

        if (answer_is_done(&node.answer) && !version[0])
                node.answer = answer_of("failed", "the API server's reply is malformed");
        if (!answer_is_done(&node.answer) || json_equal(present, taints) ||
            (!present && json_array_size(taints) == 0))
                return node;

        /* The list is replaced whole. With the version, the server refuses that if anyone has changed it
         * since. */
        json_auto_t *patch =
                json_pack("{s{ss} s{sO}}", "metadata", "resourceVersion", version, "spec", "taints", taints);
        api_reply_deinit(&node);
        return api_call(cluster, (Request){ .method = "PATCH",
                                            .url = path,
                                            .body = patch,
                                            .content_type = "application/merge-patch+json" });
}

static Answer apply(const json_t *cluster, const json_t *message) {
        for (unsigned n_conflicts = 1;; n_conflicts++) {
                _cleanup_(api_reply_deinit) ApiReply reply =
                        try_once(cluster, json_object_get(message, "taints"));

                if (reply.response.status != 409 || n_conflicts == CONFLICTS_MAX)
                        return reply.answer;
        }
}

static void on_applied(const json_t *message, const Answer *answer) {
        static Grievance grievance;

        if (!answer_is_done(answer))
                due_usec = min_u64(due_usec, clock_now_usec() + RETRY_USEC);
        else if (json_array_size(json_object_get(message, "taints")) == 0 && json_array_size(wanted) == 0)
                is_owed = false;
        /* reliefd tells of an order's failure, and one record is enough. */
        if (json_object_get(message, "token"))
                memcpy(grievance.detail, answer->detail, sizeof(grievance.detail));
        else
                grievance_note(&grievance, "bring the node's taints up to date", answer);
}

static RequestQueue queue = { .name = "taints", .run = apply, .done = on_applied };

void taints_confirm(json_t *cluster, json_t *order) {
        json_auto_t *message = order ? json_copy(order) : json_object();

        json_object_set(message, "taints", wanted);
        due_usec = USEC_NEVER;
        request_queue_submit(&queue, cluster, message);
}

void taints_reconcile(json_t *cluster, json_t *actions, const json_t *holds) {
        static json_t *last_cluster; /* a reload may drop the section while a taint is on */
        static bool has_had_action;
        json_auto_t *taints = json_array();
        const char *name;
        json_t *action;

        json_object_foreach(actions, name, action) {
                if (strcmp(string_at(action, "type"), "taint") != 0)
                        continue;
                /* An earlier gateway may have died with one on. */
                if (!has_had_action)
                        due_usec = 0;
                is_owed |= !has_had_action;
                has_had_action = true;
                if (json_object_get(holds, name))
                        json_array_append_new(taints, json_pack("{ss ss ss}", "key", string_at(action, "key"),
                                                                "value", OUR_VALUE, "effect",
                                                                string_at(action, "effect")));
        }
        if (cluster) {
                json_decref(last_cluster);
                last_cluster = json_incref(cluster);
        }
        is_owed |= json_array_size(taints) > 0;

        if (wanted && !json_equal(wanted, taints))
                due_usec = clock_now_usec() + ORDER_FOLLOWS_USEC;
        json_decref(wanted);
        wanted = json_incref(taints);
        if (is_owed && last_cluster && queue.n_queued == 0 && clock_now_usec() >= due_usec)
                taints_confirm(last_cluster, NULL);
}

bool taints_are_changing(void) {
        return is_owed && queue.is_started;
}
