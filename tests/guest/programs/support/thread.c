#include "thread.h"

#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

void thread_start(void *(*body)(void *), void *userdata) {
        pthread_t thread;

        int error = pthread_create(&thread, NULL, body, userdata);
        if (error != 0)
                errx(EXIT_FAILURE, "thread: %s", strerror(error));
        pthread_detach(thread);
}
