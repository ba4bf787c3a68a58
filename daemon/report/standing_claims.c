/* SPDX-License-Identifier: MIT */
#include "daemon/report/standing_claims.h"

#include <inttypes.h>

#include "common/base/log.h"
#include "common/protocol/json.h"
#include "common/protocol/sentence.h"

#define TOLD_MAX 64
#define TOLD_WINDOW_USEC MINUTES(60)

static const char *file_of(const Claim *claim) {
        switch (claim->knob) {
        case KNOB_MEMORY_LOW:
                return "memory.low";
        case KNOB_MEMORY_HIGH:
                return "memory.high";
        case KNOB_IO_COST:
                return "io.cost";
        case KNOB_IO_MAX:
                return "io.max";
        case KNOB_IO_WEIGHT:
        case KNOB_IO_WEIGHT_RAISED:
                return "io.weight";
        default:
                return claim->limit.amount == WEIGHT_IDLE ? "cpu.idle" : "cpu.weight";
        }
}

static void add_rates(Text *text, const Limit *rates) {
        const struct {
                uint64_t per_sec;
                bool is_bytes;
                const char *words;
        } figures[] = { { rates->amount, true, "read" },
                        { rates->operations, false, "reads" },
                        { rates->write_amount, true, "written" },
                        { rates->write_operations, false, "writes" } };
        const char *lead = "";

        for (size_t i = 0; i < ELEMENTSOF(figures); i++) {
                uint64_t per_sec = figures[i].per_sec;

                if (per_sec == 0)
                        continue;
                text_add(text, "%s", lead);
                if (figures[i].is_bytes)
                        text_add_bytes(text, per_sec);
                else
                        text_add(text, "%" PRIu64, per_sec);
                text_add(text, " %s", figures[i].words);
                lead = " or ";
        }
        text_add(text, " a second");
}

static void add_disk_claim(Text *text, const StandingClaim *standing) {
        const Claim *claim = &standing->claim;

        text_add(text, " on disk %u:%u, which did ", DEVICE_MAJOR(claim->device),
                 DEVICE_MINOR(claim->device));
        add_rates(text, &standing->disk_capacity);
        text_add(text, " when it was last saturated. ");
        if (standing->is_lifted) {
                text_add(text,
                         "It limits nothing for now, as batch work and protected work do not compete for it");
                return;
        }
        text_add(text, "It lets ");
        add_rates(text, &claim->limit);
        text_add(text, " through, so that the weights decide who waits");
}

static void add_read_limit(Text *text, const Claim *claim, const Cgroup *cgroup) {
        Names names = names_of(cgroup->identity);

        text_add(text, " of ");
        add_rates(text, &claim->limit);
        text_add(text, " on ");
        text_add_workload(text, cgroup->path, &names);
        text_add(text, ", which is what other work leaves of disk %u:%u", DEVICE_MAJOR(claim->device),
                 DEVICE_MINOR(claim->device));
}

static void add_cgroup_claim(Text *text, const Claim *claim, const Cgroup *cgroup) {
        bool is_cpu = claim->knob == KNOB_CPU_WEIGHT || claim->knob == KNOB_CPU_WEIGHT_RAISED;
        const char *resource = is_cpu ? "the CPUs" : "the disks";
        Names names = names_of(cgroup->identity);

        if (claim->knob == KNOB_MEMORY_LOW || claim->knob == KNOB_MEMORY_HIGH) {
                text_add(text, " of ");
                text_add_bytes(text, claim->limit.amount);
        } else if (claim->limit.amount != WEIGHT_IDLE) {
                text_add(text, " of %" PRIu64, claim->limit.amount);
        }
        text_add(text, " on ");
        text_add_workload(text, cgroup->path, &names);
        if (claim->knob == KNOB_MEMORY_LOW)
                text_add(text, cgroup->membership.groups & BIT(GROUP_PROTECTED)
                                       ? ", which is protected, so that it keeps the memory that it uses"
                                       : ", so that the protected work in it can keep its memory");
        else if (claim->knob == KNOB_MEMORY_HIGH)
                text_add(text, ", whose batch work grows into swap, so that no other work waits for that");
        else if (claim->limit.amount == WEIGHT_RAISED)
                text_add(text, ", so that the protected work in it outweighs batch work elsewhere for %s",
                         resource);
        else
                text_add(text, ", which holds only batch work, so that it yields %s at once", resource);
}

static void add_sentence(Text *text, const StandingClaim *standing, const Frame *frame) {
        const Claim *claim = &standing->claim;
        bool is_withheld = standing->state == REASON_OBSERVED || standing->state == REASON_PAUSED;

        text_add(text, "%s %s",
                 !standing->is_answered         ? "Setting"
                 : standing->state == REASON_OK ? "Set"
                 : is_withheld                  ? "Would set"
                                                : "Did not set",
                 file_of(claim));
        if (claim->knob == KNOB_IO_COST)
                add_disk_claim(text, standing);
        else if (claim->knob == KNOB_IO_MAX)
                add_read_limit(text, claim, &frame->cgroups[claim->slot]);
        else
                add_cgroup_claim(text, claim, &frame->cgroups[claim->slot]);
        if (standing->is_answered && standing->state != REASON_OK)
                text_add(text, ". But %s%s", reason_clauses[standing->state],
                         is_withheld || standing->state == REASON_FOREIGN
                                 ? ""
                                 : ", so the rules stand alone there");
        text_add(text, ".");
}

typedef struct Report {
        const Frame *frame;
        ClaimLog *log;
        json_t *list;
} Report;

static void tell_claim(const StandingClaim *standing, void *userdata) {
        const Report *report = userdata;
        char buffer[SENTENCE_MAX];

        if (!standing->is_news || standing->state == REASON_PAUSED || report->log->n_told > TOLD_MAX)
                return;
        if (report->log->n_told++ == TOLD_MAX) {
                log_info(
                        "Further standing claims are not logged for an hour. \"reliefctl status\" lists them all.");
                return;
        }
        Text text = TEXT_IN(buffer);
        add_sentence(&text, standing, report->frame);
        log_info("%s", buffer);
}

void standing_claims_tell(ClaimLog *log, const Policy *policy, const Frame *frame) {
        if (frame->now_usec - log->since_usec >= TOLD_WINDOW_USEC)
                *log = (ClaimLog){ .since_usec = frame->now_usec };
        policy_each_standing_claim(policy, tell_claim, &(Report){ .frame = frame, .log = log });
}

static json_t *device_json(Device device) {
        return json_sprintf("%u:%u", DEVICE_MAJOR(device), DEVICE_MINOR(device));
}

static void list_claim(const StandingClaim *standing, void *userdata) {
        const Report *report = userdata;
        const Claim *claim = &standing->claim;
        const Cgroup *cgroup = &report->frame->cgroups[claim->slot];
        char buffer[SENTENCE_MAX];
        Text text = TEXT_IN(buffer);

        add_sentence(&text, standing, report->frame);
        json_t *object = json_pack(
                "{so ss ss ss}", "cgroup", json_name(cgroup->path), "knob", file_of(claim), "result",
                standing->is_answered ? reason_words[standing->state] : "pending", "message", buffer);
        if (claim->device != 0)
                json_object_set_new(object, "disk", device_json(claim->device));
        if (cgroup->identity)
                json_add_names(object, &cgroup->identity->names);
        json_array_append_new(report->list, object);
}

static void list_if_unclaimed(const DiskCapacity *capacity, void *userdata) {
        if (!disk_capacity_is_known(capacity))
                json_array_append_new(userdata, device_json(capacity->device));
}

json_t *standing_claims_json(const Config *config, const Policy *policy, const Frame *frame) {
        json_t *prevent = json_array(), *claims = json_array(), *disks = json_array();

        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                if (config->prevents & BIT(resource))
                        json_array_append_new(prevent, json_string(resource_names[resource]));
        policy_each_standing_claim(policy, list_claim, &(Report){ .frame = frame, .list = claims });
        if (config->prevents & BIT(RESOURCE_IO))
                policy_each_disk(policy, list_if_unclaimed, disks);
        return json_pack("{so so so sI}", "prevent", prevent, "claims", claims, "unclaimed_disks", disks,
                         "given_back_bytes", (json_int_t)policy_given_back_bytes(policy));
}
