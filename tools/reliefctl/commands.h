/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Options {
        const char *command;
        const char *argument; /* NULL if the command takes none */
        char *const *words;   /* all that follow the options, and then NULL */
        bool as_json;
        bool is_summary;
        uint64_t for_usec;       /* 0: not given */
        const char *config_path; /* NULL: not given */
        const char *records_folder;

        /* Of setup. */
        bool assumes_yes;
        bool enforces;
        bool prevents;
        const char *role; /* NULL: not given */
        json_t *protected_units;
        json_t *batch_patterns;
} Options;

/* Each returns the exit status. */
int command_setup(const Options *options);
int command_run_as_batch(const Options *options);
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
