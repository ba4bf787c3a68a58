/* SPDX-License-Identifier: MIT */
#include "record/frame_writer.h"

#include "record/bytes.h"

typedef struct Take {
        Spool *spool;
        uint32_t audience;
        bool fits;
} Take;

static void take(Take *out, PartKind kind, unsigned index, const void *data) {
        out->fits = out->fits && spool_add(out->spool, (PartHeader){ out->audience, kind, index }, data);
}

/* The members from `first` up to the offset `end`. */
#define DIGEST_MEMBERS(digest, cgroup, first, end)                                                           \
        digest_add(digest, (const char *)(cgroup) + offsetof(Cgroup, first), (end)-offsetof(Cgroup, first))

/* What may change without a sample. */
static uint32_t shape_of(const Cgroup *cgroup) {
        return DIGEST_MEMBERS(0, cgroup, parent, offsetof(Cgroup, membership));
}

static uint32_t figures_of(const Cgroup *cgroup) {
        return DIGEST_MEMBERS(digest_add(0, &cgroup->memory, sizeof(Memory)), cgroup, counters,
                              sizeof(Cgroup));
}

/* A cgroup that a frame leaves out is unchanged, and was sampled at the frame's own time. */
static bool has_own_time(const Cgroup *cgroup, const Frame *frame) {
        return cgroup_is_live(cgroup) &&
               (cgroup->sized_usec > frame->now_usec ||
                (frame->sampling == SAMPLE_FULL && cgroup->counted_usec > frame->now_usec));
}

static void take_cgroup(FrameWriter *writer, Take *out, const Frame *frame, Slot slot, bool whole) {
        const Cgroup *cgroup = &frame->cgroups[slot];
        __typeof__(writer->cgroups[0]) *seen = &writer->cgroups[slot];
        bool is_new = whole || seen->id != cgroup->id, is_sampled = frame->sampling != SAMPLE_HEADROOM;
        uint32_t shape = shape_of(cgroup),
                 figures = is_new || is_sampled ? figures_of(cgroup) : seen->figures;
        uint32_t revision = cgroup->identity ? cgroup->identity->revision + 1U : 0;

        if (!is_new && revision == seen->revision && shape == seen->shape && figures == seen->figures &&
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
        if (cgroup->identity && (is_new || revision != seen->revision))
                take(out, PART_IDENTITY, slot, cgroup->identity);
        seen->id = cgroup->id;
        seen->revision = revision;
        seen->shape = shape;
        seen->figures = figures;
}

static void take_host(FrameWriter *writer, Take *out, const Host *host, bool whole) {
        take(out, PART_HOST, 0, host);
        for (unsigned i = 0; i < host->n_disks; i++) {
                uint64_t figures = digest_add(0, &host->disks[i], sizeof(Disk));

                if (whole || figures != writer->disks[i])
                        take(out, PART_DISK, i, &host->disks[i]);
                writer->disks[i] = figures;
        }
}

static void take_decision(FrameWriter *writer, Take *out, PartKind kind, unsigned index, const Event *event) {
        out->fits = out->fits && target_writer_add(&writer->targets, out->spool, out->audience,
                                                   PART_DECIDED_TARGET, event->targets);
        take(out, kind, index, event);
}

bool frame_writer_add_frame(FrameWriter *writer, Spool *spool, uint32_t audience, const Frame *frame,
                            const Decisions *decisions, bool whole) {
        Take out = { spool, audience, true };

        if (whole)
                writer->targets.count = 0;
        take_host(writer, &out, &frame->host, whole);
        FOREACH_IN_SET(slot, whole ? NULL : frame->changed, frame->n_slots) {
                take_cgroup(writer, &out, frame, slot, whole);
                if (!out.fits)
                        return false;
        }
        for (unsigned i = 0; i < frame->n_results; i++)
                take(&out, PART_RESULT, i, &frame->results[i]);
        if (frame->lock_waits)
                take(&out, PART_LOCKS, 0, &(SavedLocks){ frame->n_lock_waits });
        for (unsigned i = 0; frame->lock_waits && i < frame->n_lock_waits; i++)
                take(&out, PART_LOCK_WAIT, i, &frame->lock_waits[i]);
        if (frame->instruction)
                take(&out, PART_INSTRUCTION, 0, frame->instruction);

        for (unsigned i = 0; i < decisions->n_events; i++)
                take_decision(writer, &out, PART_TOLD, i, &decisions->events[i]);
        for (unsigned i = 0; i < decisions->n_begun; i++)
                take_decision(writer, &out, PART_BEGUN, i, decisions->begun[i]);
        take(&out, PART_FRAME, 0, frame);
        return out.fits;
}
