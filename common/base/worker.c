/* SPDX-License-Identifier: MIT */
#include "common/base/worker.h"

#include <assert.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "common/base/cleanup.h"
#include "common/model/units.h"

#define STACK_BYTES KIB(512)
#define STACK_PREFAULT_BYTES KIB(32)
#define STACK_GAP_BYTES KIB(4) /* for the frames of the thread that waits */
#define INTERRUPT_SIGNAL SIGURG

static void queue_push(JobQueue *queue, Job *job) {
        job->next = NULL;
        *(queue->first ? &queue->last->next : &queue->first) = job;
        queue->last = job;
}

static Job *queue_pop(JobQueue *queue) {
        Job *job = queue->first;

        if (job)
                queue->first = job->next;
        return job;
}

__attribute__((noinline)) void stack_prefault(void) {
        char stack[STACK_PREFAULT_BYTES];

        explicit_bzero(stack, sizeof(stack));
}

/* clone() under its other name, which the sanitizers do not mistake for a fork(). */
int clone_unseen(int (*run)(void *), void *stack, int flags, void *userdata, ...) __asm__("__clone");

static int run_in_child(void *userdata) {
        Job *job = userdata;

        prctl(PR_SET_PDEATHSIG, SIGKILL);
        job->run(job);
        return 0;
}

/* The thread sleeps meanwhile, as in vfork(), so the child can use its stack and its thread-local data. */
__attribute__((noinline)) static void run_in_process(Job *job) {
        char *stack = (char *)__builtin_frame_address(0) - STACK_GAP_BYTES;
        pid_t pid = clone_unseen(run_in_child, stack, CLONE_VM | CLONE_VFORK | CLONE_FILES, job);
        int status = 0;

        if (pid < 0)
                job->run(job);
        else
                waitpid(pid, &status, __WCLONE);
        /* Whatever ended it has left the shared memory in an unknown state. */
        if (status != 0)
                abort();
}

/* Or a child that hangs would keep the daemon's sockets open, and its ledger locked. */
static void keep_only_descriptor(int fd) {
        if (close_range(fd + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0)
                close_range(STDERR_FILENO + 1, fd - 1, 0);
}

static void *worker_main(void *userdata) {
        Worker *worker = userdata;

        if (worker->uses_disk)
                keep_only_descriptor(worker->event_fd);

        stack_prefault();
        pthread_mutex_lock(&worker->mutex);
        while (worker->waiting.first || !worker->stopping) {
                Job *job = queue_pop(&worker->waiting);

                if (!job) {
                        pthread_cond_wait(&worker->wake, &worker->mutex);
                        continue;
                }
                pthread_mutex_unlock(&worker->mutex);
                (worker->uses_disk ? run_in_process : job->run)(job);
                pthread_mutex_lock(&worker->mutex);
                queue_push(&worker->finished, job);
                eventfd_write(worker->event_fd, 1);
        }
        pthread_mutex_unlock(&worker->mutex);
        return NULL;
}

static void on_interrupt(int signal) {
        (void)signal;
}

void mutex_init_inheriting(pthread_mutex_t *mutex) {
        pthread_mutexattr_t attributes;

        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
        pthread_mutex_init(mutex, &attributes);
        pthread_mutexattr_destroy(&attributes);
}

static int start(Worker *worker, const char *name, bool uses_disk) {
        pthread_attr_t attributes;

        *worker = (Worker){ .uses_disk = uses_disk,
                            .event_fd = or_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) };
        if (worker->event_fd < 0)
                return worker->event_fd;
        sigaction(INTERRUPT_SIGNAL, &(struct sigaction){ .sa_handler = on_interrupt }, NULL);
        mutex_init_inheriting(&worker->mutex);
        pthread_cond_init(&worker->wake, NULL);

        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, STACK_BYTES);
        int error = pthread_create(&worker->thread, &attributes, worker_main, worker);
        pthread_attr_destroy(&attributes);
        if (error == 0)
                pthread_setname_np(worker->thread, name);
        return -error;
}

int worker_start(Worker *worker, const char *name) {
        return start(worker, name, false);
}

int worker_start_for_disk(Worker *worker, const char *name) {
        return start(worker, name, true);
}

int worker_stop(Worker *worker, uint64_t timeout_usec) {
        struct timespec deadline;

        pthread_mutex_lock(&worker->mutex);
        worker->stopping = true;
        pthread_cond_signal(&worker->wake);
        pthread_mutex_unlock(&worker->mutex);

        clock_gettime(CLOCK_MONOTONIC, &deadline);
        deadline.tv_sec += (time_t)(timeout_usec / SEC(1));
        return -pthread_clockjoin_np(worker->thread, NULL, CLOCK_MONOTONIC, &deadline);
}

void worker_submit(Worker *worker, Job *job) {
        assert(!job->busy);
        job->busy = true;
        pthread_mutex_lock(&worker->mutex);
        queue_push(&worker->waiting, job);
        pthread_cond_signal(&worker->wake);
        pthread_mutex_unlock(&worker->mutex);
}

void worker_collect(Worker *worker) {
        eventfd_t count;

        eventfd_read(worker->event_fd, &count);
        pthread_mutex_lock(&worker->mutex);
        JobQueue finished = worker->finished;
        worker->finished = (JobQueue){ 0 };
        pthread_mutex_unlock(&worker->mutex);

        for (Job *job; (job = queue_pop(&finished));) {
                job->busy = false;
                if (job->done)
                        job->done(job);
        }
}

void worker_interrupt(Worker *worker) {
        pthread_kill(worker->thread, INTERRUPT_SIGNAL);
}
