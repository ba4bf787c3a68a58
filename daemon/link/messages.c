/* SPDX-License-Identifier: MIT */
#include "daemon/link/messages.h"

#include <string.h>
#include <sys/socket.h>

#include "common/base/cleanup.h"
#include "common/model/effect.h"
#include "common/model/runtime_layout.h"
#include "common/protocol/json.h"
#include "common/protocol/sentence.h"

static json_t *kubernetes_json(const Config *config) {
        const Kubernetes *kubernetes = &config->kubernetes;

        return !kubernetes->is_used
                       ? NULL
                       : json_pack("{ss* ss* ss* ss*}", "api", kubernetes->api, "node", kubernetes->node,
                                   "token_file", kubernetes->token_file, "ca_file", kubernetes->ca_file);
}

json_t *settings_json(const Config *config) {
        json_t *actions = json_object();

        for (const Action *action = config->actions; action < config->actions + config->n_actions; action++)
                if (action_is_delegated(action))
                        json_object_set_new(
                                actions, action->name,
                                json_pack("{ss ss* ss* ss* ss* sI}", "type", action_type_names[action->type],
                                          "listen", action->listen, "key", action->taint_key, "effect",
                                          action->taint_key ? taint_effect_names[action->taint_effect] : NULL,
                                          "url", action_url(action), "timeout_usec",
                                          (json_int_t)action->timeout_usec));
        return json_pack("{ss ss ss* so* so}", "type", "settings", "release", RELIEFD_VERSION, "metrics",
                         config->metrics_address, "kubernetes", kubernetes_json(config), "actions", actions);
}

void delegations_of(const Decisions *decisions, Delegations *ret) {
        ret->count = 0;
        for (const PendingUndo *undo = decisions->undos; undo < decisions->undos + decisions->n_undos;
             undo++) {
                if (!action_is_delegated(undo->action))
                        continue;
                unsigned weight_percent = shed_weight_percent(undo->action, undo->count);
                Delegation *entry = ret->list;

                while (entry < ret->list + ret->count && strcmp(entry->action, undo->action->name) != 0)
                        entry++;
                if (entry == ret->list + ret->count) {
                        memcpy(entry->action, undo->action->name, sizeof(entry->action));
                        entry->weight_percent = weight_percent;
                        ret->count++;
                }
                entry->weight_percent = min_u64(entry->weight_percent, weight_percent);
        }
}

static json_t *holds_json(const Delegations *holds) {
        json_t *actions = json_object();

        for (const Delegation *entry = holds->list; entry < holds->list + holds->count; entry++)
                json_object_set_new(actions, entry->action, json_integer(entry->weight_percent));
        return json_pack("{ss so}", "type", "holds", "actions", actions);
}

static json_t *about_event(const Message *message, const char *type) {
        RuntimeLayout pod = pod_around(message->event.target);
        char explanation[2 * SENTENCE_MAX];
        Text text = TEXT_IN(explanation);

        sentence_tell_with_cause(&text, &message->event);
        return json_pack("{ss sI ss ss so}", "type", type, "token", (json_int_t)message->token, "pod_uid",
                         pod.id, "explanation", explanation, "event", event_json(&message->event));
}

static json_t *message_json(Message *message) {
        switch (message->kind) {
        case MESSAGE_SETTINGS:
                return message->settings;
        case MESSAGE_HOLDS:
                return holds_json(&message->holds);
        case MESSAGE_SNAPSHOT:
                return metrics_snapshot_json(message->snapshot);
        default:
                return about_event(message, message->kind == MESSAGE_ORDER ? "order" : "event");
        }
}

void message_send(Job *job) {
        Message *message = container_of(job, Message, job);

        if (message->kind == MESSAGE_ORDER && message->event.action == ACTION_EVICT) {
                _cleanup_close_ int fd = guard_open(message->guard, &message->target);

                message->refusal = fd < 0 ? fd : 0;
                if (fd < 0)
                        return;
        }
        json_auto_t *object = message_json(message);
        _cleanup_free_ char *text = json_dumps(object, JSON_COMPACT);
        size_t length = text ? strlen(text) + 1 : 0;

        if (text)
                text[length - 1] = '\n';
        if (!text || send(message->fd, text, length, MSG_NOSIGNAL) != (ssize_t)length)
                shutdown(message->fd, SHUT_RDWR);
}
