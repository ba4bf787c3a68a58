/* SPDX-License-Identifier: MIT */

/* The loaders of a build with -Dbpf=disabled: nothing loads, as on a kernel without BPF. */

#include <errno.h>

#include "bpf/probes.h"
#include "bpf/tracer.h"

int probes_load(Probes **ret) {
        *ret = NULL;
        return -ENOSYS;
}

void probes_free(Probes *probes) {
        (void)probes;
}

void probes_hand_over(Probes *probes, int (*keep)(int keeper_fd, int fd), int keeper_fd) {
        (void)probes, (void)keep, (void)keeper_fd;
}

StallTotals probes_read_cgroup(const Probes *probes, uint64_t cgroup_id) {
        (void)probes, (void)cgroup_id;
        return (StallTotals){ 0 };
}

void probes_each_task(const Probes *probes, TaskVisitor visit, void *userdata) {
        (void)probes, (void)visit, (void)userdata;
}

int tracer_start(Tracer **ret, Text *missing) {
        (void)missing;
        *ret = NULL;
        return -ENOSYS;
}

TraceCost tracer_stop(Tracer *tracer) {
        (void)tracer;
        return (TraceCost){ 0 };
}

void tracer_free(Tracer *tracer) {
        (void)tracer;
}

void tracer_each_process(const Tracer *tracer, TraceProcessVisitor visit, void *userdata) {
        (void)tracer, (void)visit, (void)userdata;
}

void tracer_each_file(const Tracer *tracer, TraceFileVisitor visit, void *userdata) {
        (void)tracer, (void)visit, (void)userdata;
}
