/* The host's hands and eyes in the guest. Its memory is locked, so it answers while the guest thrashes. */
#include <err.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "channel.h"
#include "clock.h"
#include "news.h"
#include "requests.h"
#include "thread.h"

int main(int argc, char *argv[]) {
        if (argc != 2)
                errx(EXIT_FAILURE, "usage: guest-agent TTY");

        /* All of the code now; stacks and the journal's files only as far as they are used. */
        if (mlockall(MCL_CURRENT) < 0 || mlockall(MCL_FUTURE | MCL_ONFAULT) < 0)
                err(EXIT_FAILURE, "mlockall");
        mallopt(M_ARENA_MAX, 1);

        channel_open(argv[1]);
        thread_start(news_follow_reports, NULL);
        thread_start(news_follow_journal, NULL);
        thread_start(news_follow_oom_kills, NULL);
        channel_send("hello", 0, now_usec(), "", 0);

        for (;;)
                thread_start(request_serve, channel_receive());
}
