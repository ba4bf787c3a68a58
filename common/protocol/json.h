/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "common/model/event.h"

/* Escaped as in the journal: JSON must be valid UTF-8, and a name need not be. */
json_t *json_name(const char *name);

/* As "pod" and "container", where they are known. */
void json_add_names(json_t *object, const Names *names);
json_t *names_json(const Names *names);

/* The journal's fields in lower case, all the "targets", and the sentence as "message". */
json_t *event_json(const Event *event);

json_t *counts_json(const char *const names[], const uint64_t counts[], unsigned n_names);

static inline const char *string_at(const json_t *object, const char *key) {
        return json_string_value(json_object_get(object, key)) ?: "";
}

static inline json_int_t integer_at(const json_t *object, const char *key) {
        return json_integer_value(json_object_get(object, key));
}

static inline double real_at(const json_t *object, const char *key) {
        return json_number_value(json_object_get(object, key));
}

static inline bool flag_at(const json_t *object, const char *key) {
        return json_is_true(json_object_get(object, key));
}
