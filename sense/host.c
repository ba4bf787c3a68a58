/* SPDX-License-Identifier: MIT */
#include "sense/host.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "common/base/capability.h"
#include "common/base/clock.h"
#include "sense/pressure.h"

/* A little under half a second, so that samples at that pace all read it. */
#define CPU_STALL_GAP_USEC MSEC(450)
#define MIN_FREE_GAP_USEC MINUTES(1)

/* Huge pages raise vm.min_free_kbytes to a twentieth of a small host, and it ignores a container's size. */
#define RAM_PER_RESERVE 50

void host_files_init(HostFiles *files, int root_fd) {
        *files = (HostFiles){
                .root_fd = root_fd,
                .reads_hide_triggers = !capability_is_effective(CAP_SYS_RESOURCE),
        };
}

void host_files_close(HostFiles *files) {
        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                proc_file_close(&files->pressure[resource]);
        proc_file_close(&files->vmstat);
        proc_file_close(&files->nfs);
}

static void read_reserve(HostFiles *files, Host *host, uint64_t now_usec) {
        uint64_t kib;

        if (now_usec >= files->min_free_due_usec) {
                files->min_free_due_usec = now_usec + MIN_FREE_GAP_USEC;
                if (file_read_number(files->root_fd, "proc/sys/vm/min_free_kbytes", &kib) == 0)
                        files->min_free_bytes = KIB(kib);
        }
        host->reserve_bytes = min_u64(files->min_free_bytes, host->ram_bytes / RAM_PER_RESERVE);
}

static void read_cpu_stall(HostFiles *files, Host *host, uint64_t now_usec) {
        uint64_t totals_usec[STALL_KIND_COUNT];

        if (now_usec < files->cpu_stall_due_usec)
                return;
        files->cpu_stall_due_usec = now_usec + CPU_STALL_GAP_USEC;
        if (pressure_read_host(files->pressure, files->root_fd, RESOURCE_CPU, totals_usec))
                host->cpu_stall_usec = totals_usec[STALL_SOME];
}

typedef struct Vmstat {
        uint64_t kswapd_pages;
        uint64_t direct_pages;
        uint64_t allocation_stalls;
        uint64_t compaction_stalls;
} Vmstat;

static int take_vmstat_line(const char *line, void *userdata) {
        Vmstat *vmstat = userdata;

        if (strncmp(line, "pgsteal_", strlen("pgsteal_")) == 0) {
                vmstat->kswapd_pages += text_number_after(line, "pgsteal_kswapd ");
                vmstat->direct_pages += text_number_after(line, "pgsteal_direct ");
        }
        if (strncmp(line, "allocstall_", strlen("allocstall_")) == 0)
                vmstat->allocation_stalls += text_number(text_skip_words(line, 1));
        if (strncmp(line, "compact_stall ", strlen("compact_stall ")) != 0)
                return 0;
        vmstat->compaction_stalls = text_number(text_skip_words(line, 1));
        return 1;
}

static void read_vmstat(HostFiles *files, Host *host) {
        Vmstat vmstat = { 0 };

        if (proc_file_each_line(&files->vmstat, files->root_fd, "proc/vmstat", take_vmstat_line, &vmstat) < 0)
                return;
        /* Newer kernels count the reclaim at a cgroup's limit as direct too, but not as an allocation's
         * stall. */
        if (vmstat.allocation_stalls != files->allocation_stalls)
                files->host_direct_pages += less_by(vmstat.direct_pages, files->direct_pages);
        files->allocation_stalls = vmstat.allocation_stalls;
        files->direct_pages = vmstat.direct_pages;
        host->reclaimed_bytes = (vmstat.kswapd_pages + files->host_direct_pages) * (uint64_t)getpagesize();
        host->compaction_stalls = vmstat.compaction_stalls;
}

static void read_remote_requests(HostFiles *files, Host *host) {
        char text[128];

        /* Through PID 1, because the service has a network namespace of its own. */
        if (proc_file_read(&files->nfs, files->root_fd, "proc/1/net/rpc/nfs", text, sizeof(text)) > 0)
                host->remote_requests = text_number_after(text, "rpc ");
}

void host_sample(HostFiles *files, Host *host, Sampling sampling, uint64_t now_usec) {
        read_reserve(files, host, now_usec);
        /* A read can hide any of the host's unprivileged triggers, and only a full sample makes up for that.
         */
        if (sampling == SAMPLE_FULL || !files->reads_hide_triggers)
                read_cpu_stall(files, host, now_usec);
        if (sampling != SAMPLE_FULL)
                return;
        read_vmstat(files, host);
        read_remote_requests(files, host);
        host->own_cpu_usec = clock_read_usec(CLOCK_THREAD_CPUTIME_ID);
        host->own_cpus = cpu_set_of((unsigned)sched_getcpu(), 1);
}
