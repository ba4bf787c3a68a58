/* SPDX-License-Identifier: MIT */
#include "actions/growers.h"

#include "common/base/cgroupfs.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/process.h"

/* Growth under this part of the fastest is no more than a steady process shows. */
#define NEGLIGIBLE_GROWTH_DIVISOR 8

/* An ending that is called off or given up leaves its rows behind. None lasts this long. */
#define ROW_LIFE_USEC MINUTES(15)

#define FOREACH_SEEN(row, growers, owner)                                                                    \
        for (__auto_type(row) = (growers)->seen; (row) < (growers)->seen + (growers)->n_seen; (row)++)       \
                if ((row)->ending == (owner))

typedef struct Look {
        Growers *growers;
        const void *ending;
        unsigned next_row; /* the processes are listed in much the same order each time */
        uint64_t newest_start_ticks;
        uint64_t bytes;
} Look;

static SeenProcess *find(Look *look, pid_t pid) {
        for (unsigned i = 0; i < look->growers->n_seen; i++) {
                unsigned index = (look->next_row + i) % look->growers->n_seen;
                SeenProcess *row = &look->growers->seen[index];

                if (row->ending == look->ending && row->latest.process.pid == pid) {
                        look->next_row = index;
                        return row;
                }
        }
        return NULL;
}

static SeenProcess *add(Growers *growers, const void *ending, const SizedProcess *process) {
        if (growers->n_seen == SEEN_PROCESSES_MAX) {
                growers->has_overflowed = true;
                return NULL;
        }
        growers->seen[growers->n_seen] =
                (SeenProcess){ ending, clock_now_usec(), *process, .first_bytes = process->bytes };
        return &growers->seen[growers->n_seen++];
}

void growers_forget(Growers *growers, const void *ending) {
        uint64_t oldest_usec = less_by(clock_now_usec(), ROW_LIFE_USEC);
        unsigned n_left = 0;

        for (unsigned i = 0; i < growers->n_seen; i++)
                if (growers->seen[i].ending != ending && growers->seen[i].seen_usec >= oldest_usec)
                        growers->seen[n_left++] = growers->seen[i];
        growers->n_seen = n_left;
}

static void see_first(const SizedProcess *process, void *userdata) {
        const Look *look = userdata;

        add(look->growers, look->ending, process);
}

int growers_look_first(Growers *growers, const void *ending, int dir_fd, SurveyOptions options) {
        return each_sized_process(dir_fd, options, see_first,
                                  &(Look){ .growers = growers, .ending = ending });
}

static void see_again(const SizedProcess *process, void *userdata) {
        Look *look = userdata;
        SeenProcess *row = find(look, process->process.pid);
        bool is_known = row && row->latest.process.start_ticks == process->process.start_ticks;

        if (!row && !(row = add(look->growers, look->ending, process)))
                return;
        /* An older one was moved in, or found no room in the table the first time. */
        row->is_new = !is_known && process->process.start_ticks >= look->newest_start_ticks;
        if (!is_known)
                row->first_bytes = row->is_new ? 0 : process->bytes;
        row->latest = *process;
        row->is_present = true;
}

/* A child that is as large as its parent may only be showing the parent's pages. */
static void weigh(SeenProcess *row, Look *look) {
        uint64_t bytes = row->latest.bytes;

        row->rank_bytes = bytes;
        row->growth_bytes = less_by(bytes, row->first_bytes);
        const SeenProcess *parent = row->growth_bytes > 0 ? find(look, row->latest.parent_pid) : NULL;
        if (!parent || SAME_SIZE_SHARE * bytes > parent->latest.bytes)
                return;
        row->rank_bytes = min_u64(bytes, less_by(parent->latest.bytes, 1));
        if (row->is_new && bytes >= SAME_SIZE_SHARE * (parent->first_bytes ?: parent->latest.bytes))
                row->growth_bytes = 0;
}

int growers_look_again(Growers *growers, const void *ending, int dir_fd, SurveyOptions options, Growth *ret) {
        Look look = { .growers = growers, .ending = ending };
        uint64_t fastest_bytes = 0;

        FOREACH_SEEN(row, growers, ending)
                look.newest_start_ticks = max_u64(look.newest_start_ticks, row->latest.process.start_ticks);
        /* With no first look to compare with, nothing is new. */
        look.newest_start_ticks = look.newest_start_ticks ?: UINT64_MAX;
        int r = each_sized_process(dir_fd, options, see_again, &look);
        if (r < 0)
                return r;

        *ret = (Growth){ 0 };
        FOREACH_SEEN(row, growers, ending) {
                if (row->is_present)
                        weigh(row, &look);
                else
                        ret->exited_bytes += row->first_bytes;
                fastest_bytes = max_u64(fastest_bytes, row->growth_bytes);
        }
        FOREACH_SEEN(row, growers, ending) {
                if (row->growth_bytes < fastest_bytes / NEGLIGIBLE_GROWTH_DIVISOR)
                        row->growth_bytes = 0;
                ret->sheltered_grows |= row->growth_bytes > 0 && row->latest.is_sheltered;
                ret->n_growers += row->growth_bytes > 0 && !row->latest.is_sheltered;
        }
        return 0;
}

const SeenProcess *growers_take_largest(Growers *growers, const void *ending) {
        SeenProcess *largest = NULL;

        FOREACH_SEEN(row, growers, ending)
                if (row->growth_bytes > 0 && !row->latest.is_sheltered && !row->is_victim &&
                    (!largest || row->rank_bytes > largest->rank_bytes))
                        largest = row;
        if (largest)
                largest->is_victim = true;
        return largest;
}

static int take_process(pid_t pid, void *userdata) {
        Look *look = userdata;
        SeenProcess *row = find(look, pid);

        if (row && !row->is_victim && !row->latest.is_sheltered) {
                row->is_victim = true;
                look->bytes += row->latest.bytes;
        }
        return 0;
}

uint64_t growers_take_cgroup(Growers *growers, const void *ending, int dir_fd) {
        Look look = { .growers = growers, .ending = ending };

        cgroup_each_process(dir_fd, take_process, &look);
        return look.bytes;
}

bool growers_follow_up(Growers *growers, const void *ending, const Process *victim) {
        const void *earlier = NULL;

        for (const SeenProcess *row = growers->seen; row < growers->seen + growers->n_seen; row++)
                if (row->is_victim && row->latest.process.pid == victim->pid &&
                    row->latest.process.start_ticks == victim->start_ticks)
                        earlier = row->ending;
        if (!earlier)
                return false;

        unsigned n_before = growers->n_seen;
        FOREACH_SEEN(row, growers, earlier) {
                SeenProcess *copy = row->is_victim ? add(growers, ending, &row->latest) : NULL;

                if (copy)
                        copy->growth_bytes = copy->rank_bytes = max_u64(row->rank_bytes, 1);
        }
        return growers->n_seen > n_before;
}

bool growers_have_victim_left(const Growers *growers, const void *ending) {
        FOREACH_SEEN(row, growers, ending) {
                _cleanup_close_ int pidfd = row->is_victim ? process_open(&row->latest.process) : -ESRCH;

                if (pidfd >= 0 && !process_has_exited(pidfd))
                        return true;
        }
        return false;
}
