/* SPDX-License-Identifier: MIT */
#include <err.h>
#include <string.h>

#include "tools/reliefctl/client.h"
#include "tools/reliefctl/commands.h"
#include "tools/reliefctl/output.h"

static void print_summary(const json_t *status) {
        json_int_t window_usec = 0, left_usec = integer_at(status, "pause_left_usec");
        const json_t *trigger;
        size_t i;

        printf("reliefd %s, role %s, mode %s\n", string_at(status, "release"), string_at(status, "role"),
               string_at(status, "mode"));
        if (strcmp(string_at(status, "mode"), "enforce") != 0)
                puts("It changes nothing until a configuration file says \"mode = enforce\".");
        if (flag_at(status, "paused"))
                print_styled(STYLE_WARNING, "Paused:   ",
                             left_usec ? FORMAT("it takes no action for another %s.", DURATION(left_usec))
                                       : "it takes no action until \"reliefctl resume\".");
        printf("Headroom: %s, with %s of RAM\n", BYTES(integer_at(status, "headroom_bytes")),
               BYTES(integer_at(status, "ram_bytes")));

        json_array_foreach(json_object_get(status, "triggers"), i, trigger)
                if (window_usec == 0 || integer_at(trigger, "window_usec") < window_usec)
                        window_usec = integer_at(trigger, "window_usec");
        printf("Triggers: %zu", i);
        if (i > 0)
                printf(", the shortest window %lld ms", window_usec / 1000);
        printf("\nProbes:   %s\n", flag_at(status, "probes") ? "attached" : "none");
        if (strcmp(string_at(status, "gateway"), "connected") == 0)
                puts("Gateway:  connected");
        else if (strcmp(string_at(status, "gateway"), "missing") == 0)
                print_styled(STYLE_WARNING, "Gateway:  ", "needed, and not connected. " GATEWAY_FIX);
        if (integer_at(status, "given_back_bytes") > 0)
                printf("Trimmed:  %s of cold memory given back\n",
                       BYTES(integer_at(status, "given_back_bytes")));
        putchar('\n');
}

static void print_rules(const json_t *rules) {
        Table *table = table_new(CELLS("~RULE", "MODE", "STATE", ">WATCHES", ">TARGETS"));
        const json_t *rule;
        size_t i;

        json_array_foreach(rules, i, rule)
                table_add(table,
                          CELLS(string_at(rule, "name"), string_at(rule, "mode"), string_at(rule, "state"),
                                flag_at(rule, "watches_host")
                                        ? "host"
                                        : FORMAT("%lld", integer_at(rule, "watched_cgroups")),
                                FORMAT("%lld", integer_at(rule, "targets"))));
        table_print(table, 0);
}

/* Prints an item, and before the first its list's title. */
static void print_item(const char **title, const char *text) {
        if (*title)
                print_heading(*title);
        *title = NULL;
        print_wrapped("  ", text);
}

static void print_lists(const json_t *status) {
        const char *title = "Open incidents:", *name;
        json_t *item;
        size_t i;

        json_array_foreach(json_object_get(status, "rules"), i, item) {
                const json_t *incident = json_object_get(item, "incident");

                if (json_is_object(incident))
                        print_item(&title, FORMAT("%s %s", string_at(incident, "incident"),
                                                  string_at(incident, "message")));
        }
        title = "Holds in force:";
        json_array_foreach(json_object_get(status, "holds"), i, item)
                print_item(&title, FORMAT("%s (rule %s, for %s)", string_at(item, "message"),
                                          string_at(item, "rule"), DURATION(integer_at(item, "held_usec"))));
        title = "Standing claims:";
        json_array_foreach(json_object_get(status, "claims"), i, item)
                print_item(&title, string_at(item, "message"));
        json_array_foreach(json_object_get(status, "unclaimed_disks"), i, item)
                print_item(
                        &title,
                        FORMAT("None on disk %s, which has not been seen saturated, so the rules stand alone there.",
                               json_string_value(item) ?: ""));
        title = "Released by an operator:";
        json_array_foreach(json_object_get(status, "released"), i, item)
                print_item(&title, FORMAT("%s, for another %s", string_at(item, "cgroup"),
                                          DURATION(integer_at(item, "left_usec"))));
        title = "Patterns that match no cgroup:";
        json_array_foreach(json_object_get(status, "unmatched_patterns"), i, item)
                print_item(&title, FORMAT("%s:%lld: %s", string_at(item, "file"), integer_at(item, "line"),
                                          string_at(item, "pattern")));
        title = "Protection that does nothing:";
        json_array_foreach(json_object_get(status, "gaps"), i, item)
                print_item(&title, FORMAT("%s %s", string_at(item, "message"), string_at(item, "fix")));
        title = "Limitations:";
        json_object_foreach(json_object_get(status, "limitations"), name, item)
                print_item(&title, json_string_value(item) ?: name);
}

static void print_status(const json_t *status) {
        print_summary(status);
        print_rules(json_object_get(status, "rules"));
        print_lists(status);
}

int command_status(const Options *options) {
        json_t *status = client_ask("status", NULL);

        if (!status)
                errx(EXIT_FAILURE, "%s", client_error());
        print_report(status, options->as_json, print_status);
        return EXIT_SUCCESS;
}
