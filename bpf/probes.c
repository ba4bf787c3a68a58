/* SPDX-License-Identifier: MIT */
#include "bpf/probes.h"

#include <assert.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>

#include "bpf/stalls.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "stalls.skel.h"

#define HOOKS_MAX 8

struct Probes {
        struct bpf_object *object;
        struct bpf_link *links[HOOKS_MAX];
        unsigned n_links;
        int tasks_fd;
        int cgroups_fd;
        unsigned tasks_max;
};

void probes_free(Probes *probes) {
        for (unsigned i = 0; i < probes->n_links; i++)
                bpf_link__destroy(probes->links[i]);
        bpf_object__close(probes->object);
        free(probes);
}

static int attach(Probes *probes, bool beginnings) {
        for (struct bpf_program *program = NULL;
             (program = bpf_object__next_program(probes->object, program));) {
                if ((strstr(bpf_program__name(program), "_enter") != NULL) != beginnings)
                        continue;
                assert(probes->n_links < HOOKS_MAX);
                if (!(probes->links[probes->n_links++] = bpf_program__attach(program)))
                        return or_errno(-1);
        }
        return 0;
}

int probes_load(Probes **ret) {
        size_t size;
        const void *bytes = stalls__elf_bytes(&size);

        /* A failure gets one message from the caller, not a verifier's log. */
        if (!getenv("RELIEFD_DEBUG_BPF"))
                libbpf_set_print(NULL);

        Probes *probes = calloc(1, sizeof(*probes));
        if (!probes)
                return -ENOMEM;
        probes->object = bpf_object__open_mem(bytes, size, NULL);
        /* The ends first, or a stall that ended meanwhile would stay open. */
        int r = probes->object ? bpf_object__load(probes->object) ?: attach(probes, false) ?: attach(probes, true) : or_errno(-1);
        if (r < 0) {
                probes_free(probes);
                return r;
        }
        const struct bpf_map *tasks = bpf_object__find_map_by_name(probes->object, "tasks");
        probes->tasks_fd = bpf_map__fd(tasks);
        probes->tasks_max = bpf_map__max_entries(tasks);
        probes->cgroups_fd = bpf_object__find_map_fd_by_name(probes->object, "cgroups");
        *ret = probes;
        return 0;
}

static uint64_t tally_usec(uint64_t tally, uint64_t now_usec) {
        uint64_t open = tally % BIT(TALLY_OPEN_BITS);

        return (tally + (open * now_usec << TALLY_OPEN_BITS)) >> TALLY_OPEN_BITS;
}

StallTotals probes_read_cgroup(const Probes *probes, uint64_t cgroup_id) {
        struct cgroup_stalls stalls = { 0 };

        bpf_map_lookup_elem(probes->cgroups_fd, &cgroup_id, &stalls);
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
        uint32_t tid = 0; /* no task's, so the walk starts from the first key */

        /* Counted: the walk starts over whenever the current key is deleted. */
        for (unsigned n = 0; n < probes->tasks_max && bpf_map_get_next_key(probes->tasks_fd, &tid, &tid) == 0;
             n++) {
                struct task_stalls stalls;

                if (bpf_map_lookup_elem(probes->tasks_fd, &tid, &stalls) == 0)
                        visit((pid_t)tid,
                              (StallTotals){ task_usec(&stalls, PROBE_MEMSTALL),
                                             task_usec(&stalls, PROBE_IOWAIT) },
                              userdata);
        }
}
