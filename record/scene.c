/* SPDX-License-Identifier: MIT */
#include "record/scene.h"

#include <string.h>

#include "config/load.h"

/* Where a part goes that needs no more than to be put there. NULL for the others. */
static void *place_of(Scene *scene, PartKind kind, unsigned index) {
        Policy *policy = scene->policy;

        switch (kind) {
        case PART_POLICY:
                return policy;
        case PART_HOLD:
                return &policy->holds[index];
        case PART_REPRIEVE:
                return &policy->reprieves[index];
        case PART_DISMISSAL:
                return &policy->dismissals[index];
        case PART_PENDING:
                return &policy->pending[index];
        case PART_RATES:
                return &policy->rates;
        case PART_HOST_TRACK:
                return &policy->rates.host;
        case PART_DISK_TRACK:
                return &policy->rates.host.disks[index];
        case PART_TRACK:
                return &policy->rates.tracks[index];
        case PART_HOST:
                return &scene->frame.host;
        case PART_DISK:
                return &scene->frame.host.disks[index];
        case PART_RESULT:
                scene->frame.n_results = index + 1;
                return &scene->results[index];
        case PART_LOCK_WAIT:
                return &scene->lock_waits[index];
        case PART_INSTRUCTION:
                scene->frame.instruction = &scene->instruction;
                return &scene->instruction;
        case PART_TOLD:
                scene->recorded.n_events = index + 1;
                return &scene->recorded.events[index];
        case PART_BEGUN:
                scene->recorded.n_begun = index + 1;
                return &scene->begun[index];
        case PART_FRAME:
                return &scene->frame;
        default:
                return NULL;
        }
}

static bool set_stage(Scene *scene, const SavedConfig *saved) {
        scene->recorded_config = config_load(
                &(ConfigSource){ .path = "the recorded configuration", .merged = saved->text }, stderr);
        scene->policy = scene->recorded_config ? policy_new(scene->recorded_config, 0) : NULL;
        scene->frame.cgroups = scene->cgroups;
        scene->frame.results = scene->results;
        for (unsigned i = 0; i < RULES_MAX; i++)
                scene->recorded.begun[i] = &scene->begun[i];
        return scene->policy != NULL;
}

static bool put_incident(Scene *scene, unsigned rule, const SavedIncident *saved) {
        const Config *config = scene->recorded_config;
        Incident *incident = &scene->policy->incidents[rule];

        *incident = saved->incident;
        for (const Action *action = config->actions; action < config->actions + config->n_actions; action++)
                if (strcmp(action->name, saved->step_action) == 0)
                        incident->step.action = action;
        return incident->step.action ||
               (incident->state != INCIDENT_ACTING && incident->state != INCIDENT_VERIFYING);
}

static bool put_cgroup(Scene *scene, Slot slot, const SavedCgroup *saved) {
        Cgroup *cgroup = &scene->cgroups[slot], before = *cgroup;

        *cgroup = saved->cgroup;
        cgroup->path = before.path;
        if (cgroup->id == before.id) {
                cgroup->identity = before.identity;
                cgroup->membership = before.membership;
                cgroup->standing = before.standing;
        } else {
                free((char *)before.path);
                free((Identity *)before.identity);
                cgroup->identity = NULL;
                cgroup->path = strdup(saved->path);
        }
        scene->is_listed[slot] = true;
        scene->tree_has_changed |= cgroup->id != before.id || cgroup->gone ||
                                   cgroup->traits != before.traits ||
                                   cgroup->has_memory_controller != before.has_memory_controller;
        return cgroup->path || cgroup->id == 0;
}

static bool put_identity(Scene *scene, Slot slot, const Identity *identity) {
        Cgroup *cgroup = &scene->cgroups[slot];
        Identity *copy = (Identity *)cgroup->identity ?: malloc(sizeof(*copy));

        cgroup->identity = copy;
        if (!copy || !cgroup->path ||
            max_u64(identity->pod_length, identity->container_length) > strlen(cgroup->path))
                return false;
        *copy = *identity;
        return scene->tree_has_changed = true;
}

static bool take_part(Scene *scene, Reader *reader) {
        bool is_memory = reader->kind < PART_HOST;

        if (part_is_of_story(reader->kind) || (is_memory && scene->has_frame) ||
            (reader->kind == PART_CONFIG) == (scene->policy != NULL))
                return false;
        if (!reader_decode(reader, place_of(scene, reader->kind, reader->index) ?: &scene->data))
                return false;

        switch (reader->kind) {
        case PART_CONFIG:
                return set_stage(scene, &scene->data.config);
        case PART_POLICY:
                scene->policy->config = scene->recorded_config;
                return true;
        case PART_INCIDENT:
                return put_incident(scene, reader->index, &scene->data.incident);
        case PART_HOLD:
                return scene->policy->holds[reader->index].rule < scene->recorded_config->n_rules;
        case PART_CGROUP:
                return put_cgroup(scene, reader->index, &scene->data.cgroup);
        case PART_IDENTITY:
                return put_identity(scene, reader->index, &scene->data.identity);
        case PART_LOCKS:
                scene->frame.lock_waits = scene->lock_waits;
                scene->frame.n_lock_waits = scene->data.locks.n_waits;
                return true;
        default:
                return true;
        }
}

/* Policy follows parents without looking, so each line of them must lead to the root. */
static bool has_sound_parent(const Scene *scene, Slot slot) {
        const Cgroup *cgroup = &scene->cgroups[slot];

        if (slot == SLOT_ROOT || cgroup->parent == SLOT_NONE)
                return slot == SLOT_ROOT && cgroup->parent == SLOT_NONE;
        const Cgroup *parent = &scene->cgroups[cgroup->parent];
        return cgroup->parent < scene->frame.n_slots && parent->id != 0 &&
               strlen(parent->path) < strlen(cgroup->path);
}

static bool finish_frame(Scene *scene) {
        const Frame *frame = &scene->frame;

        for (Slot slot = 0; slot < frame->n_slots; slot++) {
                Cgroup *cgroup = &scene->cgroups[slot];

                if (cgroup->id != 0 && !has_sound_parent(scene, slot))
                        return false;
                if (!scene->is_listed[slot] && frame->sampling >= SAMPLE_SIZES)
                        cgroup->sized_usec = frame->now_usec;
                if (!scene->is_listed[slot] && frame->sampling == SAMPLE_FULL)
                        cgroup->counted_usec = frame->now_usec;
                scene->is_listed[slot] = false;
        }
        FOREACH_HOLD(hold, scene->policy)
                if (hold->slot >= frame->n_slots || scene->cgroups[hold->slot].id == 0)
                        return false;
        for (unsigned i = 0; i < frame->n_lock_waits; i++)
                if (!scene->cgroups[frame->lock_waits[i].waiter].path)
                        return false;
        return scene->has_frame = scene->cgroups[SLOT_ROOT].id != 0;
}

bool scene_read_frame(Scene *scene, Reader *reader) {
        scene->frame.n_results = scene->frame.n_lock_waits = 0;
        scene->frame.lock_waits = NULL;
        scene->frame.instruction = NULL;
        scene->recorded.n_events = scene->recorded.n_begun = 0;

        while (reader_next(reader)) {
                reader->is_damaged =
                        !take_part(scene, reader) || (reader->kind == PART_FRAME && !finish_frame(scene));
                if (reader->kind == PART_FRAME)
                        return !reader->is_damaged;
        }
        return false;
}

void scene_apply_config(Scene *scene, const Config *config) {
        if (!scene->tree_has_changed)
                return;
        FOREACH_CGROUP(slot, scene->cgroups, scene->frame.n_slots)
                scene->cgroups[slot].membership = cgroup_membership(&scene->cgroups[slot], config);
        standing_refresh(scene->cgroups, scene->frame.n_slots, config);
        scene->tree_has_changed = false;
}

void scene_deinit(Scene *scene) {
        for (Slot slot = 0; slot < CGROUPS_MAX; slot++) {
                free((char *)scene->cgroups[slot].path);
                free((Identity *)scene->cgroups[slot].identity);
        }
        policy_free(scene->policy);
        config_free(scene->recorded_config);
}
