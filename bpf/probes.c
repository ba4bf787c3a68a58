/* SPDX-License-Identifier: MIT */
#include "bpf/probes.h"

#include <bpf/bpf.h>
#include <string.h>

#include "bpf/hooks.h"
#include "bpf/stalls.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "stalls.skel.h"

struct Probes {
        struct stalls *skeleton;
};

void probes_free(Probes *probes) {
        stalls__destroy(probes->skeleton);
        free(probes);
}

static int attach(struct stalls *skeleton, bool with_beginnings) {
        struct bpf_program *program;

        bpf_object__for_each_program(program, skeleton->obj)
                bpf_program__set_autoattach(program,
                                            with_beginnings || !strstr(bpf_program__name(program), "_enter"));
        return stalls__attach(skeleton); /* it skips those that are attached */
}

static int load(Probes *probes, HookKind kind) {
        char buffer[256];
        Text missing = TEXT_IN(buffer);

        stalls__destroy(probes->skeleton);
        struct stalls *skeleton = probes->skeleton = stalls__open();
        if (!skeleton)
                return or_errno(-1);
        bpf_program__set_autoload(skeleton->progs.iowait_switch, kind == HOOKS_KPROBE);
        int r = hooks_choose(skeleton->obj, kind, &missing);
        /* A kernel may lack io_uring. Without one of the others, the probes would deny real stalls. */
        if (strstr(buffer, "psi_") || strstr(buffer, "io_schedule"))
                return -EOPNOTSUPP;
        /* The ends first, or a stall that ended meanwhile would stay open. */
        return r ?: stalls__load(skeleton) ?: attach(skeleton, false) ?: attach(skeleton, true);
}

int probes_load(Probes **ret) {
        /* A failure gets one message from the caller, not a verifier's log. */
        if (!getenv("RELIEFD_DEBUG_BPF"))
                libbpf_set_print(NULL);

        Probes *probes = calloc(1, sizeof(*probes));
        if (!probes)
                return -ENOMEM;
        int r = load(probes, HOOKS_FENTRY);
        if (r < 0)
                r = load(probes, HOOKS_KPROBE);
        if (r < 0) {
                probes_free(probes);
                return r;
        }
        *ret = probes;
        return 0;
}

void probes_hand_over(Probes *probes, int (*keep)(int keeper_fd, int fd), int keeper_fd) {
        const struct bpf_object_skeleton *layout = probes->skeleton->skeleton;

        for (int i = 0; i < layout->prog_cnt; i++) {
                struct bpf_link **link = layout->progs[i].link;

                if (*link && keep(keeper_fd, bpf_link__fd(*link)) >= 0) {
                        close(bpf_link__fd(*link));
                        bpf_link__disconnect(*link); /* or a kprobe would be switched off */
                        bpf_link__destroy(*link);
                        *link = NULL;
                }
        }
}

static uint64_t tally_usec(uint64_t tally, uint64_t now_usec) {
        uint64_t open = tally % BIT(TALLY_OPEN_BITS);

        return (tally + (open * now_usec << TALLY_OPEN_BITS)) >> TALLY_OPEN_BITS;
}

StallTotals probes_read_cgroup(const Probes *probes, uint64_t cgroup_id) {
        struct cgroup_stalls stalls = { 0 };

        bpf_map_lookup_elem(bpf_map__fd(probes->skeleton->maps.cgroups), &cgroup_id, &stalls);
        uint64_t now_usec = clock_now_usec();
        return (StallTotals){
                .memstall_usec = tally_usec(stalls.tallies[PROBE_MEMSTALL], now_usec),
                .iowait_usec = tally_usec(stalls.tallies[PROBE_IOWAIT], now_usec),
        };
}

static uint64_t task_usec(const struct task_stalls *stalls, int probe) {
        uint64_t since_usec = stalls->since_usec[probe];

        return stalls->total_usec[probe] + (since_usec != 0 ? less_by(clock_now_usec(), since_usec) : 0);
}

void probes_each_task(const Probes *probes, TaskVisitor visit, void *userdata) {
        const struct bpf_map *tasks = probes->skeleton->maps.tasks;
        int tasks_fd = bpf_map__fd(tasks);
        uint32_t tid = 0; /* no task's, so the walk starts from the first key */

        /* Counted: the walk starts over whenever the current key is deleted. */
        for (unsigned n = 0;
             n < bpf_map__max_entries(tasks) && bpf_map_get_next_key(tasks_fd, &tid, &tid) == 0; n++) {
                struct task_stalls stalls;

                if (bpf_map_lookup_elem(tasks_fd, &tid, &stalls) == 0)
                        visit((pid_t)tid,
                              (StallTotals){ task_usec(&stalls, PROBE_MEMSTALL),
                                             task_usec(&stalls, PROBE_IOWAIT) },
                              userdata);
        }
}
