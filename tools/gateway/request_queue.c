/* SPDX-License-Identifier: MIT */
#include "tools/gateway/request_queue.h"

#include "common/base/cleanup.h"
#include "common/base/clock.h"

#define QUEUED_MAX 32

/* Under reliefd's grace: an order must not be carried out after it has been given up on. */
#define ORDER_WAIT_MAX_USEC SEC(20)

typedef struct Trip {
        Job job;
        RequestQueue *queue;
        json_t *settings;
        json_t *message;
        unsigned uplink;
        uint64_t queued_usec;
        Answer answer;
} Trip;

static void travel(Job *job) {
        Trip *trip = container_of(job, Trip, job);

        if (is_order(trip->message) &&
            (trip->uplink != uplink_number() || clock_now_usec() - trip->queued_usec > ORDER_WAIT_MAX_USEC))
                trip->answer = answer_of("failed", "it waited too long behind other requests");
        else
                trip->answer = trip->queue->run(trip->settings, trip->message);
}

static void conclude(const RequestQueue *queue, unsigned uplink, const json_t *message,
                     const Answer *answer) {
        answer_order(uplink, message, answer);
        if (queue->done)
                queue->done(message, answer);
}

static void arrive(Job *job) {
        Trip *trip = container_of(job, Trip, job);

        trip->queue->n_queued--;
        conclude(trip->queue, trip->uplink, trip->message, &trip->answer);
        json_decref(trip->settings);
        json_decref(trip->message);
        free(trip);
}

static int on_arrivals(sd_event_source *source, int fd, uint32_t events, void *userdata) {
        (void)source, (void)fd, (void)events;
        worker_collect(userdata);
        return 0;
}

static bool start(RequestQueue *queue) {
        _cleanup_(sd_event_unrefp) sd_event *event = NULL;

        return sd_event_default(&event) >= 0 && worker_start(&queue->worker, queue->name) == 0 &&
               sd_event_add_io(event, NULL, queue->worker.event_fd, EPOLLIN, on_arrivals, &queue->worker) >=
                       0;
}

void request_queue_submit(RequestQueue *queue, json_t *settings, json_t *message) {
        queue->is_started = queue->is_started || start(queue);
        Trip *trip = queue->is_started && queue->n_queued < QUEUED_MAX ? malloc(sizeof(*trip)) : NULL;

        if (!trip) {
                Answer answer = answer_of("failed", "too many requests are waiting");

                conclude(queue, uplink_number(), message, &answer);
                return;
        }
        *trip = (Trip){
                .job = { .run = travel, .done = arrive },
                .queue = queue,
                .settings = json_incref(settings),
                .message = json_incref(message),
                .uplink = uplink_number(),
                .queued_usec = clock_now_usec(),
        };
        queue->n_queued++;
        worker_submit(&queue->worker, &trip->job);
}
