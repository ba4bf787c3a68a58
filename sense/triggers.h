/* SPDX-License-Identifier: MIT */
#pragma once

/* PSI triggers on the host and the watched cgroups. Arming one is slow, so a worker does that.
 * An event is only a hint: policy judges by the counters. */

#include <systemd/sd-event.h>

#include "common/base/worker.h"
#include "sense/tree.h"

/* Each watched cgroup costs a real-time kernel thread. Past this, the host's triggers stand in. */
#define WATCHED_CGROUPS_MAX 256
#define CGROUP_TRIGGERS_MAX (4 * WATCHED_CGROUPS_MAX)
#define TRIGGERS_MAX (CGROUP_TRIGGERS_MAX + RULES_MAX * CONDITIONS_MAX)

typedef struct Triggers Triggers;

typedef struct Trigger {
        Triggers *owner; /* NULL: a free entry */
        uint32_t rules;  /* 0: no longer wanted */
        Slot slot;
        uint64_t cgroup_id;
        Condition condition;
        sd_event_source *source;
        uint64_t retry_usec;

        /* The worker's, while the job is busy. */
        Job job;
        char path[CGROUP_PATH_MAX];
        int fd; /* the poller's pipe */
        int error;
        uint64_t window_usec; /* in force */
} Trigger;

struct Triggers {
        sd_event *event;
        Worker *worker;
        int poller_fd;
        Tree *tree;
        bool root_is_host;
        bool host_cpu_is_read; /* while all is calm too */
        void (*on_fired)(void *userdata, uint32_t rules);
        void *userdata;

        uint64_t retry_usec; /* when to call triggers_refresh() even if nothing has changed */
        SlotSet served;      /* the watched cgroups that have triggers */
        SlotSet left_out;    /* and those that lack some */
        unsigned n_served;
        uint32_t left_out_rules; /* at least those that watch the latter */
        unsigned n_used;         /* none beyond these has ever been */
        Trigger table[TRIGGERS_MAX];
};

/* Call after the tree or the configuration has changed. It looks only at what the tree has revised. */
void triggers_refresh(Triggers *triggers);

/* Hands the triggers of a few cgroups that sleep to some that run and have none. */
void triggers_follow_activity(Triggers *triggers);

bool triggers_are_arming(const Triggers *triggers);
