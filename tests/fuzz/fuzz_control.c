/* SPDX-License-Identifier: MIT */

/* The input is what a client sends. A whole line gets one line of JSON back. */

#include "config/load.h"
#include "daemon/instructions.h"
#include "daemon/report/control.c" // NOLINT(bugprone-suspicious-include): its listener would be the host's
#include "tests/fuzz/fuzz.h"

static void on_command(void *userdata, const ControlRequest *request) {
        static Decisions decisions;
        Cgroup cgroups[] = { { .id = 1, .path = "/", .parent = SLOT_NONE },
                             { .id = 2, .path = "/job.service", .parent = SLOT_ROOT } };
        Config *config = config_load(&(ConfigSource){ .path = "absent.ini", .may_be_absent = true }, stderr);
        Policy *policy = policy_new(config, 1);
        char buffer[256];
        Text error = TEXT_IN(buffer);
        Instruction instruction;
        Frame frame = { .now_usec = SEC(1),
                        .host = { .ram_bytes = GIB(1), .headroom_bytes = GIB(1) },
                        .cgroups = cgroups,
                        .n_slots = 2,
                        .instruction = &instruction };

        if (instruction_kind_of(request->command) < INSTRUCTION_KIND_COUNT &&
            instruction_parse(request, policy, &frame, &instruction, &error))
                policy_step(policy, &frame, &decisions);
        control_refuse(userdata, request->client, error.length > 0 ? buffer : "none");
        policy_free(policy);
        config_free(config);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
        Control control = { .on_command = on_command, .userdata = &control };
        Client *client = control.clients;
        char reply[4096];
        sd_event *event;
        int fds[2];

        REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds) == 0 && sd_event_new(&event) >= 0);
        REQUIRE(sd_event_add_io(event, &client->source, fds[0], EPOLLIN, on_client, client) >= 0);
        client->control = &control;
        REQUIRE(write(fds[1], data, size) == (ssize_t)size);
        sd_event_run(event, 0);

        ssize_t length = read(fds[1], reply, sizeof(reply));
        json_t *answered = length > 0 ? json_loadb(reply, length, 0, NULL) : NULL;
        REQUIRE(json_is_string(json_object_get(answered, "error")) ==
                (size >= CONTROL_REQUEST_MAX || memchr(data, '\n', size)));
        json_decref(answered);
        control_close(&control);
        sd_event_unref(event);
        close(fds[0]);
        close(fds[1]);
        return 0;
}
