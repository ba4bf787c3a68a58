/* SPDX-License-Identifier: MIT */
#pragma once

/* Two surveys, and what is wrong between them. docs/reliefctl.md lists the findings and their thresholds. */

#include <string.h>

#include "common/base/file.h"
#include "tools/reliefctl/diagnose/survey.h"
#include "tools/reliefctl/output.h"

/* Either part may be missing. */
typedef struct Culprit {
        char cgroup[CGROUP_PATH_MAX];
        const SeenProcess *process;
} Culprit;

typedef struct Triage {
        const Survey *before;
        const Survey *after;
        double seconds;
        double pressure[RESOURCE_COUNT];
        unsigned n_cpus;
        unsigned n_threads[ACTIVITY_COUNT]; /* the fewer of the two surveys' counts */
        bool is_in_container;
        bool is_thrashing;
        Culprit memory_hog;
        json_t *findings;
} Triage;

/* Scores rank the findings. Those about a resource rise with its pressure. */
#define SCORE_WARNING 30
#define SCORE_CRITICAL 70

#define SLIVER_SHARE 0.05

typedef struct Finding {
        const char *id;
        double score;
        bool is_hostwide; /* seen from a container, its figures are the host's */
        const char *title;
        const char *evidence;
        Culprit culprit;
        const char *sufferer;
        const char *remedy;
} Finding;

json_t *triage_run(const Survey *before, const Survey *after);

void check_memory(Triage *triage);
void check_tasks(Triage *triage);
void check_cpu(Triage *triage);
void check_disks(Triage *triage);
void check_network(Triage *triage);

/* For the checks. */

void report(Triage *triage, Finding finding);

static inline double per_sec(const Triage *triage, uint64_t before, uint64_t after) {
        return (double)less_by(after, before) / triage->seconds;
}

/* A counter that jumps can give a rate beyond any integer. */
static inline uint64_t clamped_u64(double value) {
        return value >= 0x1p64 ? UINT64_MAX : value > 0 ? (uint64_t)value : 0;
}

static inline uint64_t word_number(const char *line, unsigned index) {
        return text_number(text_skip_words(line, index));
}

/* Of the number after a key, as in "pswpin ". */
double key_rate(const Triage *triage, HostFile file, const char *key);

/* The line whose word at `index` is the same as in `line`; "" if there is none. */
const char *matching_line(const char *text, const char *line, unsigned index);

double cgroup_rate(const Triage *triage, const SeenCgroup *cgroup, Total total);
double process_rate(const Triage *triage, const SeenProcess *process, Total total);

static inline double cgroup_stall(const Triage *triage, const SeenCgroup *cgroup, Resource resource) {
        return cgroup_rate(triage, cgroup, TOTAL_STALL_USEC + resource) / SEC(1);
}

Culprit culprit_of_process(const Triage *triage, const SeenProcess *process);

/* Names the process in it whose total grows fastest, or else the largest. */
Culprit culprit_in_cgroup(const Triage *triage, const char *path, Total total);

typedef double (*Weigher)(const Triage *triage, const SeenProcess *process, const void *what);

/* The cgroup whose processes weigh the most; or the workload whose total grows fastest. Nobody is named for a
 * sliver of `whole`, the host's figure: from a container, the real culprit cannot be seen. */
Culprit culprit_by_processes(const Triage *triage, Weigher weigh, const void *what, double whole);
Culprit culprit_by_total(const Triage *triage, Total total, double whole);

/* The workload other than the culprit that is most stalled on it; NULL if none is much. */
const char *sufferer_of(const Triage *triage, Resource resource, const Culprit *culprit);
