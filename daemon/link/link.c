/* SPDX-License-Identifier: MIT */
#include "daemon/link/link.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/model/effect.h"
#include "common/protocol/json.h"
#include "systemd/socket.h"

#define SEND_TIMEOUT_SEC 10

/* On top of the gateway's own timeouts, for the orders that wait in its queue. */
#define ANSWER_GRACE_USEC SEC(30)

/* Events are dropped before the messages that matter would be. */
#define MESSAGES_RESERVED (AWAITED_MAX + 16)

static void conclude(Link *link, uint32_t token, const Result *result) {
        for (Awaited *awaited = link->awaited; awaited < link->awaited + AWAITED_MAX; awaited++) {
                if (token != 0 && awaited->token == token) {
                        awaited->token = 0;
                        context_post(link->context, token, result);
                }
        }
}

static void fail_overdue(Link *link, uint64_t now_usec, const char *why) {
        for (const Awaited *awaited = link->awaited; awaited < link->awaited + AWAITED_MAX; awaited++) {
                if (awaited->token != 0 && awaited->due_usec <= now_usec) {
                        Result result = result_with_detail(OUTCOME_FAILED, "%s", why);
                        conclude(link, awaited->token, &result);
                }
        }
}

static void close_retired(Link *link) {
        if (link->retired_fd > 0 && link->n_messages == 0) {
                close(link->retired_fd);
                link->retired_fd = 0;
        }
}

static void hang_up(Link *link, const char *why) {
        link->retired_fd = sd_event_source_get_io_fd(link->connection);
        shutdown(link->retired_fd, SHUT_RDWR);
        sd_event_source_set_io_fd_own(link->connection, false);
        link->connection = sd_event_source_disable_unref(link->connection);
        close_retired(link);
        log_warning("Lost relief-gateway: %s.", why);
        fail_overdue(link, USEC_NEVER, "relief-gateway went away");
}

static void finish_message(Job *job) {
        const Message *message = container_of(job, Message, job);
        Link *link = message->owner;

        if (--link->n_messages == 0)
                link->targets.length = 0;
        link->is_snapshot_under_way &= message->kind != MESSAGE_SNAPSHOT;
        if (message->refusal < 0) {
                Result result = result_of(message->refusal);
                conclude(link, message->token, &result);
        }
        close_retired(link);
}

/* NULL without a gateway. Fill it in, and post() it. */
static Message *new_message(Link *link, MessageKind kind) {
        Message *message = link->messages;

        if (!link->connection ||
            (kind == MESSAGE_EVENT && link->n_messages >= MESSAGES_MAX - MESSAGES_RESERVED))
                return NULL;
        if (link->n_messages == MESSAGES_MAX) {
                hang_up(link, "it does not read what it is sent");
                return NULL;
        }
        while (message->job.busy)
                message++;
        *message = (Message){ .job = { .run = message_send, .done = finish_message },
                              .owner = link,
                              .fd = sd_event_source_get_io_fd(link->connection),
                              .kind = kind };
        return message;
}

static void post(Link *link, Message *message) {
        link->n_messages++;
        worker_submit(&link->worker, &message->job);
}

static void send_holds(Link *link) {
        Message *message = new_message(link, MESSAGE_HOLDS);

        if (message) {
                message->holds = link->holds;
                post(link, message);
        }
}

void link_set_config(Link *link, const Config *config) {
        Message *message = new_message(link, MESSAGE_SETTINGS);

        link->config = config;
        if (message) {
                message->settings = settings_json(config);
                post(link, message);
        }
}

static void send_order(Link *link, const Order *order, const Frame *frame) {
        uint64_t timeout_usec = order->action->type == ACTION_WEBHOOK
                                        ? WEBHOOK_TRIES * order->action->timeout_usec
                                        : API_TIMEOUT_USEC;
        Awaited *awaited = link->awaited;

        if (order->action->type == ACTION_WEBHOOK && !action_url(order->action)) {
                Result result = result_with_detail(OUTCOME_UNAVAILABLE, "its url-file could not be read");
                context_post(link->context, order->token, &result);
                return;
        }
        while (awaited < link->awaited + AWAITED_MAX && awaited->token != 0)
                awaited++;
        Message *message = awaited < link->awaited + AWAITED_MAX ? new_message(link, MESSAGE_ORDER) : NULL;
        if (!message) {
                Result result =
                        result_with_detail(OUTCOME_UNAVAILABLE, "relief-gateway %s",
                                           link->connection ? "has too many orders" : "is not connected");
                context_post(link->context, order->token, &result);
                return;
        }
        *awaited = (Awaited){ order->token, clock_now_usec() + timeout_usec + ANSWER_GRACE_USEC };
        message->event = target_store_copy_event(&link->targets, &order->context);
        message->token = order->token;
        message->guard = &link->context->guard;
        message->target = cgroup_ref(&frame->cgroups[order->slot]);
        post(link, message);
}

void link_apply(Link *link, const Frame *frame, const Decisions *decisions) {
        Delegations holds;

        delegations_of(decisions, &holds);
        if (holds.count != link->holds.count ||
            memcmp(holds.list, link->holds.list, holds.count * sizeof(Delegation)) != 0) {
                link->holds = holds;
                send_holds(link);
        }
        for (const Order *order = decisions->orders; order < decisions->orders + decisions->n_orders; order++)
                if (action_is_delegated(order->action))
                        send_order(link, order, frame);
        for (const Event *event = decisions->events; event < decisions->events + decisions->n_events;
             event++) {
                Message *message = event->has_action && !event->is_minor && link->config->kubernetes.is_used
                                           ? new_message(link, MESSAGE_EVENT)
                                           : NULL;

                metrics_counters_add(&link->counters, event);
                if (message) {
                        message->event = target_store_copy_event(&link->targets, event);
                        message->token = 0;
                        post(link, message);
                }
        }
        fail_overdue(link, frame->now_usec, "relief-gateway did not answer");
}

uint64_t link_deadline_usec(const Link *link) {
        uint64_t deadline_usec = USEC_NEVER;

        for (const Awaited *awaited = link->awaited; awaited < link->awaited + AWAITED_MAX; awaited++)
                if (awaited->token != 0)
                        deadline_usec = min_u64(deadline_usec, awaited->due_usec);
        return deadline_usec;
}

static void take_result(Link *link, const json_t *report) {
        const char *word = string_at(report, "outcome");
        Outcome outcome = strcmp(word, "done") == 0          ? OUTCOME_DONE
                          : strcmp(word, "gone") == 0        ? OUTCOME_GONE
                          : strcmp(word, "denied") == 0      ? OUTCOME_DENIED
                          : strcmp(word, "unavailable") == 0 ? OUTCOME_UNAVAILABLE
                                                             : OUTCOME_FAILED;
        Result result = result_with_detail(outcome, "%s", string_at(report, "detail"));

        conclude(link, (uint32_t)integer_at(report, "token"), &result);
}

static void take_mark(Link *link, const json_t *report) {
        PodMark mark = { .is_critical = flag_at(report, "critical"),
                         .restart = restart_by_name(string_at(report, "restart")),
                         .priority = (int32_t)integer_at(report, "priority"),
                         .request_bytes = (uint64_t)integer_at(report, "request_bytes") };

        snprintf(mark.uid, sizeof(mark.uid), "%s", string_at(report, "uid"));
        if (strlen(string_at(report, "group")) < sizeof(mark.label))
                snprintf(mark.label, sizeof(mark.label), "%s", string_at(report, "group"));
        if (flag_at(report, "gone"))
                naming_forget_pod(link->naming, mark.uid);
        else
                naming_mark_pod(link->naming, &mark);
}

static void send_snapshot(Link *link) {
        if (link->is_snapshot_under_way)
                return;
        /* First: its sample may send messages of its own. */
        link->take_snapshot(link->userdata, &link->snapshot);
        link->snapshot.counters = link->counters;

        Message *message = new_message(link, MESSAGE_SNAPSHOT);
        if (message) {
                message->snapshot = &link->snapshot;
                link->is_snapshot_under_way = true;
                post(link, message);
        }
}

static void take_report(Link *link, const char *line, size_t length) {
        json_auto_t *report = json_loadb(line, length, 0, NULL);
        const char *type = string_at(report, "type");

        if (!report)
                hang_up(link, "it sent something other than JSON");
        else if (strcmp(type, "result") == 0)
                take_result(link, report);
        else if (strcmp(type, "pod") == 0)
                take_mark(link, report);
        else if (strcmp(type, "census") == 0)
                send_snapshot(link);
}

static int on_input(sd_event_source *source, int fd, uint32_t events, void *userdata) {
        Link *link = userdata;
        int r = or_errno(
                recv(fd, link->input + link->length, sizeof(link->input) - link->length, MSG_DONTWAIT));
        const char *line = link->input, *end;

        (void)source, (void)events;
        if (r <= 0) {
                if (r != -EAGAIN)
                        hang_up(link, "the connection has closed");
                return 0;
        }
        const char *limit = link->input + link->length + r;
        for (; link->connection && (end = memchr(line, '\n', limit - line)); line = end + 1)
                take_report(link, line, end - line);
        link->length = limit - line;
        memmove(link->input, line, link->length);
        if (link->connection && link->length >= LINK_REPORT_MAX)
                hang_up(link, "it sent too long a line");
        return 0;
}

static int on_connection(sd_event_source *source, int listener_fd, uint32_t events, void *userdata) {
        _cleanup_close_ int fd = accept4(listener_fd, NULL, NULL, SOCK_CLOEXEC);
        struct timeval timeout = { .tv_sec = SEND_TIMEOUT_SEC };
        Link *link = userdata;

        (void)events;
        if (fd < 0 || link->connection || link->retired_fd > 0 ||
            setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
            watch_politely(sd_event_source_get_event(source), take_fd(&fd), on_input, link,
                           &link->connection) < 0)
                return 0;
        link->length = 0;
        log_info("relief-gateway has connected.");
        link_set_config(link, link->config);
        send_holds(link);
        return 0;
}

int link_listen(Link *link, sd_event *event) {
        mkdir(LINK_OUTER_DIR, 0700);
        mkdir(LINK_DIR, 0755);
        /* A container runtime may have made them. */
        if (chmod(LINK_OUTER_DIR, 0700) < 0 || chmod(LINK_DIR, 0755) < 0)
                return or_errno(-1);
        return listen_on_path(event, LINK_DIR "/" LINK_SOCKET_NAME, 0666, on_connection, link,
                              &link->listener);
}
