/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/config_in_force.h"

#include "common/protocol/json.h"
#include "tools/reliefctl/client.h"

Config *config_in_force(void) {
        client_set_timeout(SEC(5));
        json_auto_t *reply = client_ask("config", NULL);
        ConfigSource source = { .path = DEFAULT_CONFIG_PATH,
                                .may_be_absent = true,
                                .merged = json_string_value(json_object_get(reply, "config")) };
        FILE *nowhere = fopen("/dev/null", "we");
        Config *config = nowhere ? config_load(&source, nowhere) : NULL;

        if (nowhere)
                fclose(nowhere);
        return config;
}
