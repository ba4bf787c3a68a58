/* SPDX-License-Identifier: MIT */
#include "daemon/reload.h"

#include <string.h>

#include "common/base/log.h"

Config *load_with_messages(const ConfigSource *source, char **ret_messages) {
        size_t size;

        *ret_messages = NULL;
        FILE *stream = open_memstream(ret_messages, &size);
        if (!stream)
                return NULL;
        Config *config = config_load(source, stream);
        fclose(stream);
        return config;
}

void log_each_line(int priority, const char *lines) {
        for (size_t length; lines && *lines; lines += length + (lines[length] == '\n')) {
                length = strcspn(lines, "\n");
                log_message(priority, 0, "%.*s", (int)length, lines);
        }
}

static void read_config(Job *job) {
        Reload *reload = container_of(job, Reload, job);

        reload->config = load_with_messages(&reload->source, &reload->messages);
}

static void begin(Reload *reload);

static void finish(Job *job) {
        Reload *reload = container_of(job, Reload, job);
        static const char refusal[] =
                "The configuration has mistakes, so the old one stays in force. \"reliefd --check\" lists them.";

        log_each_line(reload->config ? LOG_WARNING : LOG_ERR, reload->messages);
        free(reload->messages);
        if (reload->config)
                reload->adopt(reload->userdata, reload->config);
        else
                log_message(LOG_ERR, 0, "%s", refusal);

        for (unsigned i = 0; i < reload->n_served; i++) {
                if (reload->config)
                        control_reply(reload->control, reload->clients[i], json_object());
                else
                        control_refuse(reload->control, reload->clients[i], refusal);
        }
        reload->n_clients -= reload->n_served;
        memmove(reload->clients, reload->clients + reload->n_served,
                reload->n_clients * sizeof(reload->clients[0]));
        if (reload->n_clients > 0)
                begin(reload);
}

static void begin(Reload *reload) {
        reload->n_served = reload->n_clients;
        reload->job = (Job){ .run = read_config, .done = finish };
        worker_submit(reload->worker, &reload->job);
}

void reload_request(Reload *reload, uint64_t client) {
        if (reload->n_clients == CLIENTS_MAX) {
                control_refuse(reload->control, client, "Too many reloads are waiting.");
                return;
        }
        reload->clients[reload->n_clients++] = client;
        if (!reload->job.busy)
                begin(reload);
}
