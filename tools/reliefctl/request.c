/* SPDX-License-Identifier: MIT */

/* The commands that ask the daemon to do something. */

#include <err.h>

#include "tools/reliefctl/client.h"
#include "tools/reliefctl/commands.h"
#include "tools/reliefctl/output.h"

static void print_events(const json_t *reply) {
        const json_t *event;
        size_t i;

        json_array_foreach(json_object_get(reply, "events"), i, event)
                print_wrapped("", string_at(event, "message"));
}

int command_request(const Options *options) {
        json_t *arguments = json_pack("{so}", "user", json_name(getenv("SUDO_USER") ?: getenv("LOGNAME") ?: "root"));

        if (options->for_usec != 0)
                json_object_set_new(arguments, "for_usec", json_integer((json_int_t)options->for_usec));
        if (options->argument)
                json_object_set_new(arguments, "target", json_name(options->argument));
        json_t *reply = client_ask(options->command, arguments);
        if (!reply)
                errx(EXIT_FAILURE, "%s", client_error());
        print_report(reply, options->as_json, print_events);
        return EXIT_SUCCESS;
}
