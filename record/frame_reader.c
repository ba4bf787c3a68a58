/* SPDX-License-Identifier: MIT */
#include "record/frame_reader.h"

#include <string.h>

#include "config/load.h"

/* Where a part goes that needs no more than to be put there. NULL for the others. */
static void *place_of(FrameReader *frames, PartKind kind, unsigned index) {
        switch (kind) {
        case PART_HOST:
                return &frames->frame.host;
        case PART_DISK:
                return &frames->frame.host.disks[index];
        case PART_RESULT:
                frames->frame.n_results = index + 1;
                return &frames->results[index];
        case PART_LOCK_WAIT:
                return &frames->lock_waits[index];
        case PART_INSTRUCTION:
                frames->frame.instruction = &frames->instruction;
                return &frames->instruction;
        case PART_DECIDED_TARGET:
                return &frames->targets.targets[index];
        case PART_FRAME:
                return &frames->frame;
        default:
                return NULL;
        }
}

static bool load_config(FrameReader *frames, const SavedConfig *saved) {
        frames->recorded_config = config_load(
                &(ConfigSource){ .path = "the recorded configuration", .merged = saved->text }, stderr);
        frames->policy = frames->recorded_config ? policy_new(frames->recorded_config, 0) : NULL;
        frames->frame.cgroups = frames->cgroups;
        frames->frame.results = frames->results;
        for (unsigned i = 0; i < BEGUN_MAX; i++)
                frames->recorded.begun[i] = &frames->begun[i];
        return frames->policy != NULL;
}

static bool put_decision(FrameReader *frames, Event *list, unsigned *count, unsigned index) {
        if (index != *count)
                return false;
        list[(*count)++] = frames->data.decision;
        return target_reader_fill(&frames->targets, &list[index].targets);
}

static void forget_decisions(FrameReader *frames) {
        while (frames->recorded.n_events > 0)
                target_list_free(&frames->recorded.events[--frames->recorded.n_events].targets);
        while (frames->recorded.n_begun > 0)
                target_list_free(&frames->begun[--frames->recorded.n_begun].targets);
}

static bool put_cgroup(FrameReader *frames, Slot slot, const SavedCgroup *saved) {
        Cgroup *cgroup = &frames->cgroups[slot], before = *cgroup;

        *cgroup = saved->cgroup;
        cgroup->path = before.path;
        if (cgroup->id == before.id) {
                cgroup->identity = before.identity;
                cgroup->membership = before.membership;
                cgroup->inherited = before.inherited;
        } else {
                free((char *)before.path);
                free((Identity *)before.identity);
                cgroup->identity = NULL;
                cgroup->path = strdup(saved->path);
        }
        frames->is_listed[slot] = true;
        frames->tree_has_changed |= cgroup->id != before.id || cgroup->gone ||
                                    cgroup->traits != before.traits ||
                                    cgroup->has_memory_controller != before.has_memory_controller;
        return cgroup->path || cgroup->id == 0;
}

static bool put_identity(FrameReader *frames, Slot slot, const Identity *identity) {
        Cgroup *cgroup = &frames->cgroups[slot];
        Identity *copy = (Identity *)cgroup->identity ?: malloc(sizeof(*copy));

        cgroup->identity = copy;
        if (!copy || !cgroup->path ||
            max_u64(identity->pod_length, identity->container_length) > strlen(cgroup->path))
                return false;
        *copy = *identity;
        return frames->tree_has_changed = true;
}

static bool take_part(FrameReader *frames, Reader *reader) {
        bool is_of_start = reader->kind < PART_HOST;

        if (part_is_of_log(reader->kind) || (is_of_start && frames->has_frame) ||
            (reader->kind == PART_CONFIG) == (frames->policy != NULL))
                return false;
        if (!reader_decode(reader, place_of(frames, reader->kind, reader->index) ?: &frames->data))
                return false;

        switch (reader->kind) {
        case PART_CONFIG:
                return load_config(frames, &frames->data.config);
        case PART_CHECKPOINT:
        case PART_CHECKPOINT_PIECE:
        case PART_CHECKPOINT_END:
                checkpoint_read_part(&frames->checkpoint, frames->policy, reader->kind, &frames->data);
                return true;
        case PART_TOLD:
                return put_decision(frames, frames->recorded.events, &frames->recorded.n_events,
                                    reader->index);
        case PART_BEGUN:
                return put_decision(frames, frames->begun, &frames->recorded.n_begun, reader->index);
        case PART_CGROUP:
                return put_cgroup(frames, reader->index, &frames->data.cgroup);
        case PART_IDENTITY:
                return put_identity(frames, reader->index, &frames->data.identity);
        case PART_LOCKS:
                frames->frame.lock_waits = frames->lock_waits;
                frames->frame.n_lock_waits = frames->data.locks.n_waits;
                return true;
        default:
                return true;
        }
}

/* Policy follows parents without looking, so each line of them must lead to the root. */
static bool has_sound_parent(const FrameReader *frames, Slot slot) {
        const Cgroup *cgroup = &frames->cgroups[slot];

        if (slot == SLOT_ROOT || cgroup->parent == SLOT_NONE)
                return slot == SLOT_ROOT && cgroup->parent == SLOT_NONE;
        const Cgroup *parent = &frames->cgroups[cgroup->parent];
        return cgroup->parent < frames->frame.n_slots && parent->id != 0 &&
               strlen(parent->path) < strlen(cgroup->path);
}

static bool finish_frame(FrameReader *frames) {
        const Frame *frame = &frames->frame;

        for (Slot slot = 0; slot < frame->n_slots; slot++) {
                Cgroup *cgroup = &frames->cgroups[slot];

                if (cgroup->id != 0 && !has_sound_parent(frames, slot))
                        return false;
                if (!frames->is_listed[slot] && frame->sampling >= SAMPLE_SIZES)
                        cgroup->sized_usec = frame->now_usec;
                if (!frames->is_listed[slot] && frame->sampling == SAMPLE_FULL)
                        cgroup->counted_usec = frame->now_usec;
                frames->is_listed[slot] = false;
        }
        for (unsigned i = 0; i < frame->n_lock_waits; i++)
                if (!frames->cgroups[frame->lock_waits[i].waiter].path ||
                    !frames->cgroups[frame->lock_waits[i].holder].path)
                        return false;
        if (!frames->cgroups[frame->log_sender].path || !frames->cgroups[frame->host.pods].path)
                return false;
        if (!frames->has_frame && !frames->checkpoint.is_restored) {
                policy_free(frames->policy);
                frames->policy = policy_new(frames->recorded_config, 0);
        }
        return frames->has_frame = frames->policy && frames->cgroups[SLOT_ROOT].id != 0;
}

bool frame_reader_next(FrameReader *frames, Reader *reader) {
        frames->frame.n_results = frames->frame.n_lock_waits = 0;
        frames->frame.lock_waits = NULL;
        frames->frame.instruction = NULL;
        forget_decisions(frames);

        while (reader_next(reader)) {
                reader->is_damaged =
                        !take_part(frames, reader) || (reader->kind == PART_FRAME && !finish_frame(frames));
                if (reader->kind == PART_FRAME)
                        return !reader->is_damaged;
        }
        return false;
}

void frame_reader_apply_config(FrameReader *frames, const Config *config) {
        if (!frames->tree_has_changed)
                return;
        FOREACH_CGROUP(slot, frames->cgroups, frames->frame.n_slots)
                frames->cgroups[slot].membership = cgroup_membership(&frames->cgroups[slot], config);
        inherited_traits_refresh(frames->cgroups, frames->frame.n_slots, config);
        frames->tree_has_changed = false;
}

void frame_reader_deinit(FrameReader *frames) {
        for (Slot slot = 0; slot < CGROUPS_MAX; slot++) {
                free((char *)frames->cgroups[slot].path);
                free((Identity *)frames->cgroups[slot].identity);
        }
        forget_decisions(frames);
        policy_free(frames->policy);
        config_free(frames->recorded_config);
}
