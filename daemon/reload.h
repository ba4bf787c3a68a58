/* SPDX-License-Identifier: MIT */
#pragma once

/* Reads the configuration again on a worker, since that waits for the disk. */

#include "common/base/worker.h"
#include "config/load.h"
#include "daemon/report/control.h"

typedef struct Reload {
        ConfigSource source;
        Worker *worker;
        Control *control;
        void (*adopt)(void *userdata, Config *config); /* which then owns it */
        void *userdata;

        Job job;
        Config *config;
        char *messages;
        /* The first n_served asked before the job under way began. The rest need a reading of their own. */
        uint64_t clients[CLIENTS_MAX];
        unsigned n_clients;
        unsigned n_served;
} Reload;

/* The client of the control socket gets the outcome; 0 is none. */
void reload_request(Reload *reload, uint64_t client);

/* config_load(), with what it had to say in a string for the caller to free. */
Config *load_with_messages(const ConfigSource *source, char **ret_messages);
void log_each_line(int priority, const char *lines);
