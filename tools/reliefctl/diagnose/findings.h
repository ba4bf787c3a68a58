/* SPDX-License-Identifier: MIT */
#pragma once

/* What the checks share: two surveys, the rates between them, and the findings so far. */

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

void report(Triage *triage, Finding finding);

static inline double rate_between(uint64_t before, uint64_t after, uint64_t elapsed_usec) {
        return (double)less_by(after, before) * SEC(1) / (double)max_u64(elapsed_usec, 1);
}

/* Of a total in one of the host's files. */
static inline double per_sec(const Triage *triage, uint64_t before, uint64_t after) {
        return rate_between(before, after, triage->after->files_usec - triage->before->files_usec);
}

/* Of one of the sensor's totals for the host. */
static inline double frame_rate(const Triage *triage, uint64_t before, uint64_t after) {
        return rate_between(before, after, triage->after->frame_usec - triage->before->frame_usec);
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
