/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/status.h"

#include <libsmartcols.h>
#include <stdbool.h>
#include <string.h>

#include "common/base/text.h"

static const char *string_at(const json_t *object, const char *key) {
        return json_string_value(json_object_get(object, key)) ?: "";
}

static long long number_at(const json_t *object, const char *key) {
        return json_integer_value(json_object_get(object, key));
}

static void print_summary(const json_t *status) {
        char buffer[64];
        Text headroom = TEXT_IN(buffer);
        const json_t *trigger;
        long long window_usec = 0;
        size_t i;

        printf("reliefd %s, role %s, mode %s\n", string_at(status, "release"), string_at(status, "role"),
               string_at(status, "mode"));
        if (strcmp(string_at(status, "mode"), "enforce") != 0)
                puts("It changes nothing until a configuration file says \"mode = enforce\".");

        text_add_bytes(&headroom, number_at(status, "headroom_bytes"));
        text_add(&headroom, ", with ");
        text_add_bytes(&headroom, number_at(status, "ram_bytes"));
        printf("Headroom: %s of RAM\n", buffer);

        json_array_foreach(json_object_get(status, "triggers"), i, trigger)
                if (window_usec == 0 || number_at(trigger, "window_usec") < window_usec)
                        window_usec = number_at(trigger, "window_usec");
        printf("Triggers: %zu", i);
        if (i > 0)
                printf(", the shortest window %lld ms", window_usec / 1000);
        printf("\nProbes:   %s\n", json_is_true(json_object_get(status, "probes")) ? "attached" : "none");
}

static void print_rules(const json_t *rules) {
        static const char *const titles[] = { "RULE", "MODE", "STATE", "WATCHES", "TARGETS" };
        struct libscols_table *table = scols_new_table();
        const json_t *rule;
        size_t i;

        for (i = 0; i < sizeof(titles) / sizeof(titles[0]); i++)
                scols_table_new_column(table, titles[i], 0, i >= 3 ? SCOLS_FL_RIGHT : 0);
        scols_table_set_column_separator(table, "  ");
        json_array_foreach(rules, i, rule) {
                struct libscols_line *line = scols_table_new_line(table, NULL);
                char watched[24], targets[24];

                snprintf(watched, sizeof(watched), "%lld", number_at(rule, "watched_cgroups"));
                snprintf(targets, sizeof(targets), "%lld", number_at(rule, "targets"));
                scols_line_set_data(line, 0, string_at(rule, "name"));
                scols_line_set_data(line, 1, string_at(rule, "mode"));
                scols_line_set_data(line, 2, string_at(rule, "state"));
                scols_line_set_data(line, 3,
                                    json_is_true(json_object_get(rule, "watches_host")) ? "host" : watched);
                scols_line_set_data(line, 4, targets);
        }
        putchar('\n');
        scols_print_table(table);
        scols_unref_table(table);
}

/* Starts an item, and before the first its list. */
static void begin_item(const char **title) {
        if (*title)
                printf("\n%s:\n", *title);
        *title = NULL;
        printf("  ");
}

static void print_lists(const json_t *status) {
        const char *title = "Open incidents", *name;
        json_t *item;
        size_t i;

        json_array_foreach(json_object_get(status, "rules"), i, item) {
                const json_t *incident = json_object_get(item, "incident");

                if (json_is_object(incident)) {
                        begin_item(&title);
                        printf("%s %s\n", string_at(incident, "incident"), string_at(incident, "message"));
                }
        }
        title = "Holds in force";
        json_array_foreach(json_object_get(status, "holds"), i, item) {
                begin_item(&title);
                printf("%s (rule %s, for %lld s)\n", string_at(item, "message"), string_at(item, "rule"),
                       number_at(item, "held_usec") / 1000000);
        }
        title = "Patterns that match no cgroup";
        json_array_foreach(json_object_get(status, "unmatched_patterns"), i, item) {
                begin_item(&title);
                printf("%s:%lld: %s\n", string_at(item, "file"), number_at(item, "line"),
                       string_at(item, "pattern"));
        }
        title = "Limitations";
        json_object_foreach(json_object_get(status, "limitations"), name, item) {
                begin_item(&title);
                puts(json_string_value(item) ?: name);
        }
}

void status_print(const json_t *status) {
        print_summary(status);
        print_rules(json_object_get(status, "rules"));
        print_lists(status);
}
