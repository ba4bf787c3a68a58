/* SPDX-License-Identifier: MIT */
#include "daemon/instructions.h"

#include <fcntl.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/model/pattern.h"
#include "common/protocol/json.h"
#include "daemon/runtime_file.h"

#define PAUSE_PATH RUNTIME_DIR "/pause"
#define PAUSE_SPARE_PATH PAUSE_PATH ".spare"
#define PAUSE_BYTES KIB(4)
#define PAUSE_VERSION 1
#define DEFAULT_EXEMPTION_USEC MINUTES(10)
#define DURATION_MAX_USEC (MINUTES(60) * 24 * 365)

InstructionKind instruction_kind_of(const char *command) {
        InstructionKind kind = 0;

        while (kind < INSTRUCTION_KIND_COUNT && strcmp(command, instruction_names[kind]) != 0)
                kind++;
        return kind;
}

/* Every client is root. The login behind it is the kernel's word, and the name the client's own. */
static void describe_asker(const ControlRequest *request, Text *who) {
        uint64_t login_uid = UINT32_MAX;
        char path[48];

        snprintf(path, sizeof(path), "/proc/%d/loginuid", request->pid);
        file_read_number(AT_FDCWD, path, &login_uid);
        text_add(who, "%.32s (",
                 ESCAPED(json_string_value(json_object_get(request->body, "user")) ?: "root"));
        if (login_uid != UINT32_MAX)
                text_add(who, "login uid %u, ", (unsigned)login_uid);
        text_add(who, "process %d)", request->pid);
}

/* A path, or the name of a unit, a pod or a container, as the journal spells them. */
static bool is_named(const Cgroup *cgroup, const char *name) {
        char buffer[ESCAPED_SIZE(CGROUP_PATH_MAX)];
        const char *shown = escaped(cgroup->path, buffer, sizeof(buffer));
        bool is_pod = strncmp(name, "pod:", strlen("pod:")) == 0;

        if (is_pod || strncmp(name, "container:", strlen("container:")) == 0)
                return pattern_named_length(
                               &(Pattern){ .kind = is_pod ? PATTERN_POD : PATTERN_CONTAINER, .text = name },
                               cgroup->identity) == strlen(cgroup->path);
        if (!strchr(name, '/'))
                return strcmp(strrchr(shown, '/') + 1, name) == 0;
        return strcmp(shown + (name[0] != '/'), name) == 0;
}

static Slot find_target(const Frame *frame, const char *name, Text *error) {
        Slot found = SLOT_NONE;

        FOREACH_CGROUP(slot, frame->cgroups, frame->n_slots) {
                if (!name[0] || !is_named(&frame->cgroups[slot], name))
                        continue;
                if (found != SLOT_NONE) {
                        text_add(error, "Both %s and %s have that name. Give the path.",
                                 ESCAPED(frame->cgroups[found].path), ESCAPED(frame->cgroups[slot].path));
                        return SLOT_NONE;
                }
                found = slot;
        }
        if (found == SLOT_NONE)
                text_add(error, "There is no cgroup \"%s\". \"reliefctl status\" lists those that are held.",
                         ESCAPED(name));
        return found;
}

bool instruction_parse(const ControlRequest *request, const Policy *policy, const Frame *frame,
                       Instruction *ret, Text *error) {
        const json_t *duration = json_object_get(request->body, "for_usec");

        *ret = (Instruction){ .kind = instruction_kind_of(request->command),
                              .duration_usec = (uint64_t)json_integer_value(duration) };
        Text who = TEXT_IN(ret->who);
        describe_asker(request, &who);

        if (duration && (ret->duration_usec == 0 || ret->duration_usec > DURATION_MAX_USEC)) {
                text_add(error, "The time must be more than 0 and at most a year.");
        } else if (ret->kind == INSTRUCTION_RESUME && policy_paused_until_usec(policy) == 0) {
                text_add(error, "reliefd is not paused.");
        } else if (ret->kind == INSTRUCTION_RELEASE) {
                ret->duration_usec = ret->duration_usec ?: DEFAULT_EXEMPTION_USEC;
                ret->slot = find_target(frame, string_at(request->body, "target"), error);
                if (ret->slot != SLOT_NONE && !policy_can_exempt(policy, frame, ret->slot))
                        text_add(
                                error,
                                "%d cgroups are released already. Release their parent, or use \"reliefctl pause\".",
                                EXEMPTIONS_MAX);
        }
        return error->length == 0;
}

/* While there is no pause, the file keeps its room under the other name. */
static int pause_save(const Instruction *instruction, uint64_t until_usec) {
        char buffer[PAUSE_BYTES];
        Text text = TEXT_IN(buffer);

        if (until_usec == 0)
                return rename(PAUSE_PATH, PAUSE_SPARE_PATH) < 0 && errno != ENOENT ? or_errno(-1) : 0;
        json_auto_t *saved = json_pack("{si sI ss}", "version", PAUSE_VERSION, "until_usec",
                                       (json_int_t)until_usec, "who", instruction->who);
        text.length = min_u64(json_dumpb(saved, buffer, sizeof(buffer), 0), sizeof(buffer));
        if (access(PAUSE_PATH, F_OK) == 0)
                return runtime_file_write(PAUSE_PATH, &text);
        return runtime_file_write(PAUSE_SPARE_PATH, &text) ?: or_errno(rename(PAUSE_SPARE_PATH, PAUSE_PATH));
}

json_t *instruction_conclude(const Instruction *instruction, const Policy *policy,
                             const Decisions *decisions) {
        int r = instruction->kind == INSTRUCTION_RELEASE
                        ? 0
                        : pause_save(instruction, policy_paused_until_usec(policy));
        json_t *events = json_array();

        if (r < 0)
                log_message(LOG_WARNING, r, "Cannot update " PAUSE_PATH ", so a restart would forget this");
        for (const Event *event = decisions->events; event < decisions->events + decisions->n_events; event++)
                if (!event->is_minor && (event->type == EVENT_OPERATOR || event->type == EVENT_RELEASED))
                        json_array_append_new(events, event_json(event));
        return json_pack("{so}", "events", events);
}

bool pause_load(Instruction *ret) {
        json_auto_t *saved = json_load_file(PAUSE_PATH, 0, NULL);
        uint64_t until_usec = (uint64_t)integer_at(saved, "until_usec"), now_usec = clock_now_usec();

        runtime_file_reserve(saved ? PAUSE_PATH : PAUSE_SPARE_PATH, PAUSE_BYTES);
        *ret = (Instruction){ .kind = INSTRUCTION_PAUSE,
                              .duration_usec = until_usec == USEC_NEVER ? 0 : less_by(until_usec, now_usec) };
        snprintf(ret->who, sizeof(ret->who), "%s", string_at(saved, "who"));
        return until_usec > now_usec;
}
