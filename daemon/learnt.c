/* SPDX-License-Identifier: MIT */
#include "daemon/learnt.h"

#include <string.h>

#include "common/base/log.h"
#include "common/base/text.h"

#define BLOCK_FOLDER "/sys/block"
#define PATH LEARNT_FOLDER "/" LEARNT_NAME

/* A saturated disk is measured every second or two, and the file is often on that disk. */
#define SAVE_GAP_USEC SEC(10)
#define NOISE_DIVISOR 20

static void load(Job *job) {
        Learnt *learnt = container_of(job, Learnt, job);

        learnt->error = learnt_file_read(LEARNT_FOLDER, BLOCK_FOLDER, &learnt->figures);
}

static void finish_loading(Job *job) {
        Learnt *learnt = container_of(job, Learnt, job);

        learnt->is_loaded = true;
        learnt->may_write = learnt->error != -EPROTONOSUPPORT;
        if (!learnt->may_write)
                log_warning(
                        PATH
                        " is from a later release, so it is left alone, and nothing that is measured is kept.");
        else if (learnt->error < 0 && learnt->error != -ENOENT)
                log_message(LOG_WARNING, learnt->error,
                            "Cannot read " PATH ", so disks and working sets are measured anew");
        learnt->error = 0;
        for (unsigned i = 0; i < learnt->figures.n_disks; i++)
                policy_recall_disk(learnt->policy, &learnt->figures.disks[i]);
}

static void save(Job *job) {
        Learnt *learnt = container_of(job, Learnt, job);

        learnt->error = learnt_file_write(LEARNT_FOLDER, BLOCK_FOLDER, &learnt->figures);
}

static void finish_saving(Job *job) {
        Learnt *learnt = container_of(job, Learnt, job);

        if (learnt->error < 0 && !learnt->has_failed)
                log_message(LOG_WARNING, learnt->error,
                            "Cannot write " PATH ", so a restart would forget what was measured");
        learnt->is_unsaved = learnt->has_failed = learnt->error < 0;
}

static bool differ(uint64_t a, uint64_t b) {
        return max_u64(a, b) - min_u64(a, b) > max_u64(a, b) / NOISE_DIVISOR;
}

static void note_disk(const DiskCapacity *capacity, void *userdata) {
        Learnt *learnt = userdata;
        LearntFigures *figures = &learnt->figures;
        DiskCapacity *kept = figures->disks;
        const Limit *rates = &capacity->rates;

        while (kept < figures->disks + figures->n_disks && kept->device != capacity->device)
                kept++;
        if (!disk_capacity_is_known(capacity) || kept == figures->disks + DISK_MODELS_MAX)
                return;
        if (kept == figures->disks + figures->n_disks)
                figures->disks[figures->n_disks++] = (DiskCapacity){ 0 };
        if (differ(kept->rates.amount, rates->amount) || differ(kept->rates.operations, rates->operations) ||
            differ(kept->rates.write_amount, rates->write_amount) ||
            differ(kept->rates.write_operations, rates->write_operations)) {
                *kept = *capacity;
                learnt->is_unsaved = true;
        }
}

/* A container's path changes each time that it is made. */
static LearntSize size_of(const Cgroup *cgroup, uint64_t bytes) {
        bool is_container = cgroup_is_named_container(cgroup) && !cgroup->identity->names.pod[0];
        LearntSize size = { .bytes = bytes };
        Text name = TEXT_IN(size.workload);

        text_add(&name, "%s", is_container ? "container:" : "");
        text_add_escaped(&name, is_container ? cgroup->identity->names.container : cgroup->path);
        return size;
}

static unsigned index_of(const LearntFigures *figures, const LearntSize *size) {
        unsigned i = 0;

        while (i < figures->n_sizes && strcmp(figures->sizes[i].workload, size->workload) != 0)
                i++;
        return i;
}

typedef struct Noting {
        Learnt *learnt;
        const Frame *frame;
} Noting;

static void note_working_set(const WorkingSetSize *measured, void *userdata) {
        const Noting *noting = userdata;
        LearntFigures *figures = &noting->learnt->figures;

        if (measured->bytes == 0)
                return;
        LearntSize size = size_of(&noting->frame->cgroups[measured->slot], measured->bytes);
        unsigned i = index_of(figures, &size);
        if (i < figures->n_sizes && !differ(figures->sizes[i].bytes, size.bytes))
                return;
        i %= WORKING_SETS_MAX;
        if (i < figures->n_sizes)
                memmove(&figures->sizes[i], &figures->sizes[i + 1], (--figures->n_sizes - i) * sizeof(size));
        figures->sizes[figures->n_sizes++] = size;
        noting->learnt->is_unsaved = true;
}

static void submit(Learnt *learnt, void (*run)(Job *job), void (*done)(Job *job)) {
        learnt->job = (Job){ .run = run, .done = done };
        worker_submit(learnt->worker, &learnt->job);
}

void learnt_advance(Learnt *learnt, const Config *config, const Frame *frame) {
        if (!learnt->worker || learnt->job.busy || !config_prevents_or_trims(config))
                return;
        if (!learnt->is_loaded) {
                submit(learnt, load, finish_loading);
                return;
        }
        if (learnt->revision != policy_learnt_revision(learnt->policy)) {
                learnt->revision = policy_learnt_revision(learnt->policy);
                policy_each_disk(learnt->policy, note_disk, learnt);
                policy_each_working_set(learnt->policy, note_working_set, &(Noting){ learnt, frame });
        }
        if (learnt->is_unsaved && learnt->may_write && frame->now_usec >= learnt->next_save_usec) {
                learnt->next_save_usec = frame->now_usec + SAVE_GAP_USEC;
                submit(learnt, save, finish_saving);
        }
}

static void take_if_same_slot(const WorkingSetSize *size, void *userdata) {
        WorkingSetSize *found = userdata;

        if (size->slot == found->slot)
                *found = *size;
}

WorkingSetSize learnt_size_of(const Learnt *learnt, const Frame *frame, Slot slot) {
        WorkingSetSize found = { .slot = slot };

        policy_each_working_set(learnt->policy, take_if_same_slot, &found);
        if (found.bytes == 0 && learnt->is_loaded && learnt->figures.n_sizes > 0) {
                LearntSize size = size_of(&frame->cgroups[slot], 0);
                unsigned i = index_of(&learnt->figures, &size);

                found.bytes = i < learnt->figures.n_sizes ? learnt->figures.sizes[i].bytes : 0;
        }
        return found;
}
