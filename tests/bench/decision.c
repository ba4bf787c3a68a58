/* SPDX-License-Identifier: MIT */

/* Makes one decision on a made-up host of a given size, for its instructions to be counted.
 * Usage: decision CONFIG "idle cgroups"|"stalled cgroups"|processes COUNT */

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actions/victim.h"
#include "config/load.h"
#include "policy/policy.h"

#define DISK DEVICE(254, 0)
#define TICK_USEC MSEC(100)
#define FRAMES_MAX 10

enum {
        SYSTEM = 1,
        BATCH,
        WEB,
        JOB,
        FIRST_OF_CROWD
};

static Cgroup cgroups[CGROUPS_MAX];

static void add_cgroup(const Config *config, Slot slot, Slot parent, const char *path) {
        cgroups[slot] = (Cgroup){
                .id = slot + 1,
                .path = strdup(path),
                .parent = parent,
                .has_memory_controller = true,
                .populated = true,
                .membership = membership_of(config, path, NULL, 0),
                .memory = { .private_bytes = MIB(1), .cache_bytes = MIB(1) },
        };
}

static void wait_for_disk(Slot slot, uint64_t operations) {
        Cgroup *cgroup = &cgroups[slot];

        cgroup->counters[stall_counter(RESOURCE_IO, STALL_SOME)] += TICK_USEC / 2;
        cgroup->counters[COUNTER_REFAULT_BYTES] += KIB(64);
        cgroup->disks[0].device = DISK;
        cgroup->disks[0].operations += operations;
        cgroup->disks[0].bytes += KIB(4) * operations;
}

/* The job floods the disk while the host reclaims, which is the longest way through the diagnosis. */
static void advance(Frame *frame, bool crowd_stalls) {
        Disk *disk = frame->host.disks;

        frame->now_usec += TICK_USEC;
        frame->host.reclaimed_bytes += MIB(1);
        disk->busy_usec += TICK_USEC;
        disk->use.operations += 100000;
        disk->use.bytes += KIB(4) * 100000;
        for (Slot slot = 0; slot < frame->n_slots; slot++) {
                cgroups[slot].sized_usec = cgroups[slot].counted_usec = frame->now_usec;
                if (slot < FIRST_OF_CROWD || crowd_stalls)
                        wait_for_disk(slot, slot == JOB ? 90000 : 1);
        }
}

static bool decide(const Config *config, unsigned n_cgroups, bool crowd_stalls) {
        static Decisions decisions;
        static Frame frame = {
                .now_usec = MINUTES(1),
                .sampling = SAMPLE_FULL,
                .fired_rules = UINT32_MAX,
                .cgroups = cgroups,
                .host = { .ram_bytes = GIB(16),
                          .headroom_bytes = GIB(8),
                          .n_cpus = 8,
                          .n_disks = 1,
                          .disks = { { .use.device = DISK, .family = DISK } } },
        };
        Policy *policy = policy_new(config, 1);

        add_cgroup(config, SLOT_ROOT, SLOT_NONE, "/");
        add_cgroup(config, SYSTEM, SLOT_ROOT, "/system.slice");
        add_cgroup(config, BATCH, SLOT_ROOT, "/batch.slice");
        add_cgroup(config, WEB, SYSTEM, "/system.slice/web.service");
        add_cgroup(config, JOB, BATCH, "/batch.slice/job.service");
        for (frame.n_slots = FIRST_OF_CROWD; frame.n_slots < min_u64(n_cgroups, CGROUPS_MAX);
             frame.n_slots++) {
                char path[64];

                snprintf(path, sizeof(path), "/system.slice/unit%u.service", frame.n_slots);
                add_cgroup(config, frame.n_slots, SYSTEM, path);
        }
        inherited_traits_refresh(cgroups, frame.n_slots, config);

        for (unsigned i = 0; policy && i < FRAMES_MAX && decisions.n_claims == 0; i++) {
                advance(&frame, crowd_stalls);
                policy_step(policy, &frame, &decisions);
        }
        policy_free(policy);
        return decisions.n_claims > 0 && decisions.claims[0].slot == JOB;
}

/* The working folder stands in for a cgroup that holds children of ours, which leave when we do. */
static bool choose_victim(unsigned n_processes) {
        FILE *procs = fopen("cgroup.procs", "we");
        int lifeline[2];
        Survey survey;

        if (!procs || pipe(lifeline) < 0)
                err(EXIT_FAILURE, "setting up");
        for (unsigned i = 0; i < n_processes; i++) {
                pid_t pid = fork();

                if (pid < 0)
                        err(EXIT_FAILURE, "fork");
                if (pid == 0) {
                        dup2(lifeline[0], STDIN_FILENO);
                        close(lifeline[1]);
                        execlp("cat", "cat", NULL);
                        _exit(EXIT_FAILURE);
                }
                fprintf(procs, "%d\n", pid);
        }
        fclose(procs);
        int r = survey_take(open(".", O_RDONLY | O_CLOEXEC), (SurveyOptions){ .respect_shelter = true },
                            &survey);
        close(lifeline[1]);
        while (wait(NULL) > 0)
                continue;
        return r == 0 && survey.n_processes + survey.n_sheltered == n_processes;
}

int main(int argc, char *argv[]) {
        Config *config = argc == 4 ? config_load(&(ConfigSource){ .path = argv[1] }, stderr) : NULL;

        if (!config)
                errx(EXIT_FAILURE, "needs a configuration, a subject and a count");
        unsigned count = strtoul(argv[3], NULL, 10);
        if (!(strcmp(argv[2], "processes") == 0
                      ? choose_victim(count)
                      : decide(config, count, strcmp(argv[2], "stalled cgroups") == 0)))
                errx(EXIT_FAILURE, "came to the wrong decision");
        config_free(config);
        return EXIT_SUCCESS;
}
