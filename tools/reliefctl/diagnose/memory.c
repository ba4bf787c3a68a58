/* SPDX-License-Identifier: MIT */
#include <fcntl.h>

#include "tools/reliefctl/diagnose/checks.h"
#include "tools/reliefctl/diagnose/culprit.h"

/* What a workload takes in counts as what it would hold after this long. */
#define INTAKE_SECONDS 5

static double resident(const Triage *triage, const SeenProcess *process, const void *unused) {
        (void)triage, (void)unused;
        return process->resident_bytes >= MIB(16) ? (double)process->resident_bytes : 0;
}

static Culprit find_hog(const Triage *triage) {
        const SeenCgroup *top = NULL;
        double ram_bytes = (double)triage->after->host.ram_bytes;
        double most = SLIVER_SHARE * ram_bytes;

        FOREACH_SEEN_CGROUP(cgroup, triage->after) {
                /* At its own limit it recycles its own pages and takes nobody else's. */
                double intake = cgroup_rate(triage, cgroup, TOTAL_LIMIT_HITS) > 0
                                        ? 0
                                        : cgroup_rate(triage, cgroup, TOTAL_INTAKE_BYTES);
                double score = (double)cgroup->pinned_bytes + INTAKE_SECONDS * intake;

                if (cgroup->is_leaf && score > most) {
                        most = score;
                        top = cgroup;
                }
        }
        Culprit by_processes = culprit_by_processes(triage, resident, NULL, ram_bytes);
        /* Where leaves have no memory controller, the processes know better. */
        const SeenCgroup *home = survey_find_cgroup(triage->after, by_processes.cgroup);
        bool is_uncounted = by_processes.process && (!home || home->totals[TOTAL_INTAKE_BYTES] == 0);
        return top && !(is_uncounted && (double)by_processes.process->resident_bytes > most)
                       ? culprit_in_cgroup(triage, top->path, TOTAL_INTAKE_BYTES)
                       : by_processes;
}

typedef struct OomKill {
        uint64_t at_usec; /* 0: not known */
        bool is_at_limit;
        char victim[64];
        Culprit culprit;
} OomKill;

/* From lines such as
 * "6,512,9000000,-;oom-kill:constraint=CONSTRAINT_MEMCG,...,task_memcg=/a,task=b,pid=1,uid=0". */
static OomKill last_oom_kill(const Triage *triage) {
        int fd = openat(triage->after->root_fd, "dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        FILE *log = fd < 0 ? NULL : fdopen(fd, "r");
        char line[2048], buffer[KIB(8)];
        OomKill last = { 0 };

        if (!log)
                return last;
        /* A read must have room for a whole record. */
        setvbuf(log, buffer, _IOFBF, sizeof(buffer));
        while (fgets(line, sizeof(line), log)) {
                const char *text = strchrnul(line, ';'), *cgroup = strstr(text, ",task_memcg="),
                           *task = cgroup ? strstr(cgroup, ",task=") : NULL;
                const char *sequence = strchrnul(line, ','),
                           *time = strchrnul(sequence + (*sequence != '\0'), ',');

                if (strncmp(text, ";oom-kill:", strlen(";oom-kill:")) != 0 || !task || !*time)
                        continue;
                cgroup += strlen(",task_memcg=");
                last = (OomKill){ .at_usec = text_number(time + 1),
                                  .is_at_limit = strstr(text, "CONSTRAINT_MEMCG") };
                snprintf(last.culprit.cgroup, sizeof(last.culprit.cgroup), "%.*s", (int)(task - cgroup),
                         cgroup);
                task += strlen(",task=");
                snprintf(last.victim, sizeof(last.victim), "%.*s", (int)strcspn(task, ","), task);
        }
        fclose(log);
        return last;
}

static void check_oom_kills(Triage *triage) {
        unsigned long long count = text_number_after(triage->after->files[FILE_VMSTAT], "oom_kill ");

        if (count == 0)
                return;
        OomKill last = last_oom_kill(triage);
        uint64_t age_usec =
                less_by(clamped_u64(strtod(triage->after->files[FILE_UPTIME], NULL) * SEC(1)), last.at_usec);
        bool is_now = key_rate(triage, FILE_VMSTAT, "oom_kill ") > 0;

        report(triage,
               (Finding){
                       .id = "oom-kill",
                       .score = is_now || (last.at_usec && age_usec < MINUTES(5)) ? 75
                                : last.at_usec && age_usec < MINUTES(60)          ? 40
                                                                                  : 10,
                       .is_hostwide = true,
                       .title = "The kernel has killed for want of memory",
                       .evidence =
                               last.at_usec
                                       ? FORMAT("%llu since boot. The last was %s, %s ago, %s.", count,
                                                ESCAPED(last.victim), DURATION(age_usec),
                                                last.is_at_limit ? "at a cgroup's limit"
                                                                 : "when the host ran out")
                                       : FORMAT("%llu since boot. \"journalctl -k -g oom-kill\" says whom and when.",
                                                count),
                       .culprit = last.culprit,
                       .remedy =
                               last.is_at_limit
                                       ? "Raise its MemoryMax= or memory limit, or look for a leak."
                                       : "Cap what grows with MemoryMax=, or let reliefd act first with \"mode = enforce\".",
               });
}

static void check_limits(Triage *triage) {
        FOREACH_SEEN_CGROUP(cgroup, triage->after) {
                double hits = cgroup_rate(triage, cgroup, TOTAL_LIMIT_HITS),
                       stall = cgroup_stall(triage, cgroup, RESOURCE_MEMORY);
                uint64_t high_bytes = UINT64_MAX, max_bytes = UINT64_MAX;

                if (hits == 0)
                        continue;
                file_read_number(triage->after->cgroups_fd, FORMAT(".%s/memory.high", cgroup->path),
                                 &high_bytes);
                file_read_number(triage->after->cgroups_fd, FORMAT(".%s/memory.max", cgroup->path),
                                 &max_bytes);
                report(triage,
                       (Finding){
                               .id = "memory-limit",
                               .score = stall >= 0.05 ? 30 + 0.3 * percent(stall) : 15,
                               .title = "A workload is at its own memory limit",
                               .evidence = FORMAT(
                                       "It hit %s of %s %.0f times a second, and waited for memory %.0f%% of the time.",
                                       high_bytes < max_bytes ? "memory.high" : "memory.max",
                                       BYTES(min_u64(high_bytes, max_bytes)), hits, percent(stall)),
                               .culprit = culprit_in_cgroup(triage, cgroup->path, TOTAL_MAJOR_FAULTS),
                               .remedy =
                                       "Raise the limit, unless that is meant. \"reliefctl status\" shows whether reliefd set it.",
                       });
        }
}

static void check_headroom(Triage *triage) {
        const Host *host = &triage->after->host;
        uint64_t total_bytes = host->ram_bytes, left_bytes = host->headroom_bytes;

        if (left_bytes * 10 < total_bytes)
                report(triage,
                       (Finding){
                               .id = "memory-low",
                               .score = 90 - 600.0 * (double)left_bytes / (double)total_bytes,
                               .is_hostwide = !triage->after->memory_is_containers,
                               .title = "Little memory is left",
                               .evidence = FORMAT(
                                       "Headroom is %s of %s, and swap has room for %s. Shared memory holds %s.",
                                       BYTES(left_bytes), BYTES(total_bytes), BYTES(host->swap_free_bytes),
                                       BYTES(host->shared_bytes)),
                               .culprit = triage->memory_hog,
                               .remedy = "Restart or cap the workload (MemoryMax=), or add memory.",
                       });
}

static void check_paging(Triage *triage) {
        double page_bytes = getpagesize(), faults = key_rate(triage, FILE_VMSTAT, "pgmajfault ");
        double taken =
                frame_rate(triage, triage->before->host.reclaimed_bytes, triage->after->host.reclaimed_bytes);
        double refaulted = page_bytes * (key_rate(triage, FILE_VMSTAT, "workingset_refault_file ") +
                                         key_rate(triage, FILE_VMSTAT, "workingset_refault_anon "));
        double swapped_in = page_bytes * key_rate(triage, FILE_VMSTAT, "pswpin "),
               swapped_out = page_bytes * key_rate(triage, FILE_VMSTAT, "pswpout ");
        Resource worse = triage->pressure[RESOURCE_IO] > triage->pressure[RESOURCE_MEMORY] ? RESOURCE_IO
                                                                                           : RESOURCE_MEMORY;
        const char *sufferer = sufferer_of(triage, RESOURCE_IO, &triage->memory_hog)
                                       ?: sufferer_of(triage, RESOURCE_MEMORY, &triage->memory_hog);

        triage->is_thrashing = taken > 0 && refaulted >= KIB(256) && triage->pressure[worse] >= 0.05;
        if (triage->is_thrashing)
                report(triage,
                       (Finding){
                               .id = "memory-thrashing",
                               .score = 55 + 60 * triage->pressure[worse],
                               .is_hostwide = true,
                               .title = "Memory is short: pages in use are dropped and read back",
                               .evidence = FORMAT(
                                       "Each second the kernel took %s away and %s came back, with %.0f major faults.",
                                       BYTES(clamped_u64(taken)), BYTES(clamped_u64(refaulted)), faults),
                               .culprit = triage->memory_hog,
                               .sufferer = sufferer,
                               .remedy =
                                       "Cap the workload with MemoryHigh=, and keep the sufferer's cache with MemoryLow=.",
                       });
        else if (faults >= 100)
                report(triage,
                       (Finding){
                               .id = "major-faults",
                               .score = 20 + 20 * triage->pressure[worse],
                               .is_hostwide = true,
                               .title = "Many page faults go to the disk",
                               .evidence =
                                       FORMAT("%.0f a second, though the host has memory to spare.", faults),
                               .culprit = culprit_by_total(triage, TOTAL_MAJOR_FAULTS, faults),
                               .remedy = "It is warming up, or its own limit is too low for what it maps.",
                       });
        if (swapped_in + swapped_out >= KIB(512))
                report(triage,
                       (Finding){
                               .id = "swapping",
                               .score = 30 + 55 * triage->pressure[worse],
                               .is_hostwide = true,
                               .title = "The host is swapping",
                               .evidence =
                                       FORMAT("%s in and %s out each second.", BYTES(clamped_u64(swapped_in)),
                                              BYTES(clamped_u64(swapped_out))),
                               .culprit = taken > 0 ? triage->memory_hog
                                                    : culprit_by_total(triage, TOTAL_MAJOR_FAULTS, faults),
                               .sufferer = sufferer,
                               .remedy =
                                       "Shrink the workload or add memory. MemorySwapMax=0 keeps a service out of swap.",
                       });
}

void check_memory(Triage *triage) {
        triage->memory_hog = find_hog(triage);
        check_oom_kills(triage);
        check_limits(triage);
        check_headroom(triage);
        check_paging(triage);
}
