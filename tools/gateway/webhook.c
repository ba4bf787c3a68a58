/* SPDX-License-Identifier: MIT */
#include "tools/gateway/webhook.h"

#include "common/base/cleanup.h"
#include "tools/gateway/http.h"
#include "tools/gateway/request_queue.h"

static bool may_pass(long status) {
        return status == 0 || status == 408 || status == 429 || status >= 500;
}

static Answer post(const json_t *action, const json_t *order) {
        json_auto_t *body = json_deep_copy(json_object_get(order, "event"));
        char host[256] = "";

        gethostname(host, sizeof(host) - 1);
        json_object_set_new(body, "message", json_string(string_at(order, "explanation")));
        json_object_set_new(body, "version", json_integer(1));
        json_object_set_new(body, "host", json_name(host));
        for (unsigned n_tries = 1;; n_tries++) {
                _cleanup_(response_deinit) Response response = http_exchange(&(Request){
                        .method = "POST",
                        .url = string_at(action, "url"),
                        .body = body,
                        .timeout_usec = integer_at(action, "timeout_usec"),
                        .ignores_reply = true,
                });

                if (status_is_success(response.status))
                        return ANSWER_DONE;
                if (n_tries == WEBHOOK_TRIES && response.status == 0)
                        return answer_of("failed", "%s; tried %u times", response.error, n_tries);
                if (n_tries == WEBHOOK_TRIES || !may_pass(response.status))
                        return answer_of("failed", "it answered %ld to try %u", response.status, n_tries);
                sleep(n_tries);
        }
}

void webhook_call(json_t *action, json_t *order) {
        static RequestQueue queue = { .name = "webhook", .run = post };

        request_queue_submit(&queue, action, order);
}
