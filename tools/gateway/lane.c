/* SPDX-License-Identifier: MIT */
#include "tools/gateway/lane.h"

#include "common/base/cleanup.h"
#include "common/base/clock.h"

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
