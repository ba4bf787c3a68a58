/* SPDX-License-Identifier: MIT */
#include "common/protocol/json.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "common/model/targets.h"
#include "common/protocol/fields.h"
#include "common/protocol/sentence.h"

json_t *json_name(const char *name) {
        char buffer[ESCAPED_SIZE(PATH_MAX)];

        return json_string(escaped(name, buffer, sizeof(buffer)));
}

static void set_field(const char *name, const char *value, void *userdata) {
        char key[32] = "";

        for (size_t i = 0; name[i] && i + 1 < sizeof(key); i++)
                key[i] = (char)tolower(name[i]);
        bool is_number = strstr(key, "_usec") || strcmp(key, "pid") == 0;
        json_object_set_new(userdata, key,
                            is_number ? json_integer(strtoll(value, NULL, 10)) : json_name(value));
}

static json_t *targets_json(const Event *event) {
        json_t *targets = json_array();

        for (unsigned i = 0; i < event_count_targets(event); i++)
                if (event_target_at(event, i)[0])
                        json_array_append_new(targets, json_name(event_target_at(event, i)));
        return targets;
}

json_t *event_json(const Event *event) {
        json_t *object = json_object();
        char buffer[SENTENCE_MAX];
        Text sentence = TEXT_IN(buffer);

        event_each_field(event, set_field, object);
        if (event->target[0])
                json_object_set_new(object, "targets", targets_json(event));
        if (event_budget_parent(event))
                json_object_set_new(object, "budget_parent", json_name(event_budget_parent(event)));
        sentence_tell(&sentence, event);
        json_object_set_new(object, "message", json_string(buffer));
        return object;
}

json_t *counts_json(const char *const names[], const uint64_t counts[], unsigned n_names) {
        json_t *object = json_object();

        for (unsigned i = 0; i < n_names; i++)
                json_object_set_new(object, names[i], json_integer((json_int_t)counts[i]));
        return object;
}

void json_add_names(json_t *object, const Names *names) {
        if (names->pod[0])
                json_object_set_new(object, "pod", json_name(names->pod));
        if (names->container[0])
                json_object_set_new(object, "container", json_name(names->container));
}

json_t *names_json(const Names *names) {
        json_t *object = json_object();

        json_add_names(object, names);
        return object;
}
