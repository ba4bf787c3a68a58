/* SPDX-License-Identifier: MIT */
#pragma once

/* A thread that takes blocking work off the event loop. Jobs live in their owners' fixed pools, which
 * bounds the queue and means that nothing is allocated. From worker_submit() until `done` is called a
 * job belongs to the worker. */

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Job Job;
struct Job {
        void (*run)(Job *job);  /* on the worker */
        void (*done)(Job *job); /* back on the loop, from worker_collect(); may be NULL */
        bool busy;
        Job *next;
};

typedef struct JobQueue {
        Job *first;
        Job *last;
} JobQueue;

typedef struct Worker {
        pthread_t thread;
        pthread_mutex_t mutex;
        pthread_cond_t wake;
        JobQueue waiting;
        JobQueue finished;
        bool stopping;
        bool uses_disk;
        int event_fd; /* readable when worker_collect() has something to do */
} Worker;

int worker_start(Worker *worker, const char *name);

/* For jobs that use a disk. A thread that waits for a hung disk cannot be killed, and would keep the daemon
 * from ever ending, so each job runs in a short-lived process that shares the daemon's memory. The jobs see
 * only the descriptors that they opened, and may not take a mutex from mutex_init_inheriting(). */
int worker_start_for_disk(Worker *worker, const char *name);

/* Lets the queue run dry. -ETIMEDOUT if a job is stuck. */
int worker_stop(Worker *worker, uint64_t timeout_usec);

void worker_submit(Worker *worker, Job *job);
void worker_collect(Worker *worker);

/* Cuts short the system call that the worker is in, if it is one that a signal ends. */
void worker_interrupt(Worker *worker);

/* A mutex whose holder runs at the priority of whoever waits for it. */
void mutex_init_inheriting(pthread_mutex_t *mutex);

/* Faults in the stack that the calling thread will need, while memory is still plentiful. */
void stack_prefault(void);
