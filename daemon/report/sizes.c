/* SPDX-License-Identifier: MIT */
#include "daemon/report/sizes.h"

#include "common/protocol/json.h"

static json_t *size_json(const Cgroup *cgroup, const WorkingSetSize *size) {
        uint64_t use_bytes = resident_bytes(&cgroup->memory), bytes = size->bytes ?: use_bytes;
        json_t *object = json_pack("{so sI sI sb sb sI sI sI}", "cgroup", json_name(cgroup->path),
                                   "use_bytes", (json_int_t)use_bytes, "working_set_bytes", (json_int_t)bytes,
                                   "measured", size->bytes != 0, "reclaim_fails", size->cannot_be_measured,
                                   "given_back_bytes", (json_int_t)size->given_back_bytes, "low_bytes",
                                   (json_int_t)suggested_low_bytes(bytes), "high_bytes",
                                   (json_int_t)suggested_high_bytes(bytes));

        if (cgroup->identity)
                json_add_names(object, &cgroup->identity->names);
        return object;
}

static void note_followed(const WorkingSetSize *size, void *userdata) {
        slot_set_add(userdata, size->slot);
}

/* What a limit can be given to: a container as a whole, or else a leaf. */
static bool is_workload(const Cgroup *cgroups, Slot slot) {
        for (Slot up = cgroups[slot].parent; up != SLOT_ROOT; up = cgroups[up].parent)
                if (cgroup_is_named_container(&cgroups[up]))
                        return false;
        return cgroups[slot].inherited.is_leaf || cgroup_is_named_container(&cgroups[slot]);
}

json_t *sizes_build(const Learnt *learnt, const Frame *frame) {
        json_t *list = json_array();
        SlotSet followed = { 0 };

        policy_each_working_set(learnt->policy, note_followed, &followed);
        FOREACH_CGROUP(slot, frame->cgroups, frame->n_slots) {
                const Cgroup *cgroup = &frame->cgroups[slot];

                if (slot_set_has(&followed, slot) ||
                    (slot != SLOT_ROOT && resident_bytes(&cgroup->memory) >= MIB(1) &&
                     is_workload(frame->cgroups, slot))) {
                        WorkingSetSize size = learnt_size_of(learnt, frame, slot);

                        json_array_append_new(list, size_json(cgroup, &size));
                }
        }
        return json_pack("{so sI}", "workloads", list, "given_back_bytes",
                         (json_int_t)policy_given_back_bytes(learnt->policy));
}
