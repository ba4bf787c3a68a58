/* Two threads wake each other through pipes. Progress is in round trips. */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "report.h"
#include "thread.h"

static int there[2], back[2];

static void pass_on(int from, int to) {
        char byte;

        if (read(from, &byte, 1) != 1 || write(to, &byte, 1) != 1)
                err(EXIT_FAILURE, "pipe");
}

static void *echo(__attribute__((unused)) void *userdata) {
        for (;;)
                pass_on(there[0], back[1]);
        return NULL;
}

int main(void) {
        static _Atomic uint64_t round_trips;

        if (pipe(there) < 0 || pipe(back) < 0 || write(there[1], "x", 1) != 1)
                err(EXIT_FAILURE, "pipe");
        report_progress(&round_trips);
        thread_start(echo, NULL);
        for (;; round_trips++)
                pass_on(back[0], there[1]);
}
