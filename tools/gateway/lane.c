/* SPDX-License-Identifier: MIT */
#include "tools/gateway/lane.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define QUEUED_MAX 32

/* Under reliefd's grace: an order must not be carried out after it has been given up on. */
#define ORDER_WAIT_MAX_USEC SEC(20)

typedef struct Trip {
        Job job;
        Lane *lane;
        json_t *settings;
        json_t *message;
        unsigned uplink;
        uint64_t queued_usec;
        Answer answer;
} Trip;

Answer answer_of(const char *outcome, const char *format, ...) {
        Answer answer = { .outcome = outcome };
        char text[sizeof(answer.detail)];
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(text, sizeof(text), format, arguments);
        va_end(arguments);
        escaped(text, answer.detail, sizeof(answer.detail));
        return answer;
}

bool answer_is_done(const Answer *answer) {
        return strcmp(answer->outcome, "done") == 0;
}

static bool is_order(const json_t *message) {
        return strcmp(string_at(message, "type"), "order") == 0;
}

void answer_order(unsigned uplink, const json_t *message, const Answer *answer) {
        if (is_order(message))
                uplink_send(uplink, json_pack("{ss sI ss ss}", "type", "result", "token",
                                              integer_at(message, "token"), "outcome", answer->outcome,
                                              "detail", answer->detail));
}

void grievance_note(Grievance *last, const char *what, const Answer *answer) {
        const char *detail = answer_is_done(answer) ? "" : answer->detail;

        if (detail[0] && strcmp(detail, last->detail) != 0)
                log_warning("Cannot %s: %s", what, detail);
        snprintf(last->detail, sizeof(last->detail), "%s", detail);
}

static void travel(Job *job) {
        Trip *trip = container_of(job, Trip, job);

        if (is_order(trip->message) &&
            (trip->uplink != uplink_number() || clock_now_usec() - trip->queued_usec > ORDER_WAIT_MAX_USEC))
                trip->answer = answer_of("failed", "it waited too long behind other requests");
        else
                trip->answer = trip->lane->run(trip->settings, trip->message);
}

static void conclude(const Lane *lane, unsigned uplink, const json_t *message, const Answer *answer) {
        answer_order(uplink, message, answer);
        if (lane->done)
                lane->done(message, answer);
}

static void arrive(Job *job) {
        Trip *trip = container_of(job, Trip, job);

        trip->lane->n_queued--;
        conclude(trip->lane, trip->uplink, trip->message, &trip->answer);
        json_decref(trip->settings);
        json_decref(trip->message);
        free(trip);
}

static int on_arrivals(sd_event_source *source, int fd, uint32_t events, void *userdata) {
        (void)source, (void)fd, (void)events;
        worker_collect(userdata);
        return 0;
}

static bool start(Lane *lane) {
        _cleanup_(sd_event_unrefp) sd_event *event = NULL;

        return sd_event_default(&event) >= 0 && worker_start(&lane->worker, lane->name) == 0 &&
               sd_event_add_io(event, NULL, lane->worker.event_fd, EPOLLIN, on_arrivals, &lane->worker) >= 0;
}

void lane_submit(Lane *lane, json_t *settings, json_t *message) {
        lane->is_started = lane->is_started || start(lane);
        Trip *trip = lane->is_started && lane->n_queued < QUEUED_MAX ? malloc(sizeof(*trip)) : NULL;

        if (!trip) {
                Answer answer = answer_of("failed", "too many requests are waiting");

                conclude(lane, uplink_number(), message, &answer);
                return;
        }
        *trip = (Trip){
                .job = { .run = travel, .done = arrive },
                .lane = lane,
                .settings = json_incref(settings),
                .message = json_incref(message),
                .uplink = uplink_number(),
                .queued_usec = clock_now_usec(),
        };
        lane->n_queued++;
        worker_submit(&lane->worker, &trip->job);
}
