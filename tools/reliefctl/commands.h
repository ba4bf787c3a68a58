/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Options {
        const char *command;
        const char *argument; /* NULL if the command takes none */
        bool as_json;
        uint64_t for_usec;       /* 0: not given */
        const char *config_path; /* NULL: not given */
        const char *records_folder;
} Options;

/* Each returns the exit status. */
int command_status(const Options *options);
int command_top(const Options *options);
int command_sizes(const Options *options);
int command_incidents(const Options *options);
int command_explain(const Options *options);
int command_replay(const Options *options);
int command_trace(const Options *options);
int command_diagnose(const Options *options);
int command_doctor(const Options *options);
int command_request(const Options *options); /* pause, resume, release and reload */
