/* SPDX-License-Identifier: MIT */
#include "record/frame_writer.h"

#include <string.h>

#define REVISION_SHIFT 16

typedef struct Take {
        Spool *spool;
        uint32_t audience;
        bool fits;
} Take;

static void take(Take *out, PartKind kind, unsigned index, const void *data) {
        out->fits = out->fits && spool_add(out->spool, (PartHeader){ out->audience, kind, index }, data);
}

static void take_incident(Take *out, unsigned rule, const Incident *incident) {
        SavedIncident saved = { .incident = *incident };

        if (incident->step.action)
                memcpy(saved.step_action, incident->step.action->name, sizeof(saved.step_action));
        take(out, PART_INCIDENT, rule, &saved);
}

bool frame_writer_add_memory(Spool *spool, const Policy *policy) {
        Take out = { spool, 0, true };

        take(&out, PART_POLICY, 0, policy);
        take(&out, PART_RATES, 0, &policy->rates);
        for (unsigned r = 0; r < policy->config->n_rules; r++)
                take_incident(&out, r, &policy->incidents[r]);
        FOREACH_HOLD(hold, policy)
                take(&out, PART_HOLD, hold - policy->holds, hold);
        for (unsigned i = 0; i < EXEMPTIONS_MAX; i++)
                if (policy->exemptions[i].until_usec != 0)
                        take(&out, PART_EXEMPTION, i, &policy->exemptions[i]);
        for (unsigned i = 0; i < DISMISSALS_MAX; i++)
                if (policy->dismissals[i].cgroup_id != 0)
                        take(&out, PART_DISMISSAL, i, &policy->dismissals[i]);
        for (unsigned i = 0; i < PENDING_MAX; i++)
                if (policy->pending[i].token != 0)
                        take(&out, PART_PENDING, i, &policy->pending[i]);
        return out.fits;
}

bool frame_writer_add_rates(Spool *spool, uint32_t audience, const Policy *policy, const Frame *frame) {
        const Rates *rates = &policy->rates;
        Take out = { spool, audience, true };

        take(&out, PART_HOST_TRACK, 0, &rates->host);
        for (unsigned i = 0; i < frame->host.n_disks; i++)
                take(&out, PART_DISK_TRACK, i, &rates->host.disks[i]);
        FOREACH_CGROUP(slot, frame->cgroups, frame->n_slots)
                take(&out, PART_TRACK, slot, &rates->tracks[slot]);
        return out.fits;
}

static uint64_t digest(uint64_t state, const void *data, size_t size) {
        for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
                uint64_t word;

                memcpy(&word, (const char *)data + at, sizeof(word));
                state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
                state ^= state >> 32;
        }
        return state;
}

static uint32_t shape_of(const Cgroup *cgroup) {
        return (uint32_t)(cgroup->identity ? cgroup->identity->revision : 0) << REVISION_SHIFT |
               cgroup->traits << 5 | cgroup->gone << 4 | cgroup->has_memory_controller << 3 |
               cgroup->has_io_limit << 2 | cgroup->swap_forbidden << 1 | cgroup->populated;
}

static uint32_t figures_of(const Cgroup *cgroup) {
        uint64_t state = digest(digest(cgroup->numa_nodes, &cgroup->cpus, sizeof(CpuSet)), &cgroup->memory,
                                sizeof(cgroup->memory));

        return digest(digest(state, cgroup->counters, sizeof(cgroup->counters)), cgroup->disks,
                      sizeof(cgroup->disks));
}

/* A cgroup that a frame leaves out is unchanged, and was sampled at the frame's own time. */
static bool has_own_time(const Cgroup *cgroup, const Frame *frame) {
        return cgroup_is_live(cgroup) &&
               (cgroup->sized_usec != frame->now_usec ||
                (frame->sampling == SAMPLE_FULL && cgroup->counted_usec != frame->now_usec));
}

static void take_cgroup(FrameWriter *writer, Take *out, const Frame *frame, Slot slot, bool whole) {
        const Cgroup *cgroup = &frame->cgroups[slot];
        __typeof__(writer->cgroups[0]) *seen = &writer->cgroups[slot];
        bool is_new = whole || seen->id != cgroup->id, is_sampled = frame->sampling != SAMPLE_HEADROOM;
        uint32_t shape = shape_of(cgroup),
                 figures = is_new || is_sampled ? figures_of(cgroup) : seen->figures;

        if (!is_new && shape == seen->shape && figures == seen->figures &&
            !(is_sampled && has_own_time(cgroup, frame)))
                return;
        SavedCgroup saved = { .cgroup = *cgroup };
        saved.cgroup.path = NULL;
        saved.cgroup.identity = NULL;
        saved.cgroup.membership = (Membership){ 0 };
        saved.cgroup.inherited = (InheritedTraits){ 0 };
        if (is_new && cgroup->id != 0)
                memcpy(saved.path, cgroup->path, strnlen(cgroup->path, sizeof(saved.path) - 1));
        take(out, PART_CGROUP, slot, &saved);
        if (cgroup->identity && (is_new || (shape ^ seen->shape) >> REVISION_SHIFT != 0))
                take(out, PART_IDENTITY, slot, cgroup->identity);
        seen->id = cgroup->id;
        seen->shape = shape;
        seen->figures = figures;
}

static void take_host(FrameWriter *writer, Take *out, const Host *host, bool whole) {
        take(out, PART_HOST, 0, host);
        for (unsigned i = 0; i < host->n_disks; i++) {
                uint64_t figures = digest(0, &host->disks[i], sizeof(Disk));

                if (whole || figures != writer->disks[i])
                        take(out, PART_DISK, i, &host->disks[i]);
                writer->disks[i] = figures;
        }
}

bool frame_writer_add_frame(FrameWriter *writer, Spool *spool, uint32_t audience, const Frame *frame,
                            const Decisions *decisions, bool whole) {
        Take out = { spool, audience, true };

        take_host(writer, &out, &frame->host, whole);
        for (Slot slot = 0; slot < frame->n_slots && out.fits; slot++)
                take_cgroup(writer, &out, frame, slot, whole);
        for (unsigned i = 0; i < frame->n_results; i++)
                take(&out, PART_RESULT, i, &frame->results[i]);
        if (frame->lock_waits)
                take(&out, PART_LOCKS, 0, &(SavedLocks){ frame->n_lock_waits });
        for (unsigned i = 0; frame->lock_waits && i < frame->n_lock_waits; i++)
                take(&out, PART_LOCK_WAIT, i, &frame->lock_waits[i]);
        if (frame->instruction)
                take(&out, PART_INSTRUCTION, 0, frame->instruction);

        for (unsigned i = 0; i < decisions->n_events; i++)
                take(&out, PART_TOLD, i, &decisions->events[i]);
        for (unsigned i = 0; i < decisions->n_begun; i++)
                take(&out, PART_BEGUN, i, decisions->begun[i]);
        take(&out, PART_FRAME, 0, frame);
        return out.fits;
}
