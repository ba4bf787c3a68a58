/* SPDX-License-Identifier: MIT */
#pragma once

/* Structs to JSON and back, exactly, by a table of their fields. */

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum FieldType {
        FIELD_INTEGER,
        FIELD_FLAG,
        FIELD_REAL,
        FIELD_TEXT,
        FIELD_WORD, /* an enum, stored by name so that its order may change */
        FIELD_STRUCT,
        FIELD_DERIVED, /* not stored: the reader works it out */
} FieldType;

/* A table of these ends with an entry that has no name. */
typedef struct Field Field;
struct Field {
        const char *name;
        FieldType type;
        bool may_be_none; /* 32 bits of ones are allowed beside the values below the limit */
        bool is_former;   /* an earlier version's key: read, and never written */
        size_t offset;
        size_t size;    /* of one element */
        size_t count;   /* of an array's elements; 0 if it is not one */
        uint64_t limit; /* a value must be below it, unless it is 0 */
        const char *const *words;
        const Field *fields;
};

/* Zeroes are left out. */
json_t *codec_encode(const Field *fields, const void *data);

/* Into a struct of zeroes. False if a key is unknown, or a value has the wrong type or is out of range. */
bool codec_decode(const Field *fields, json_t *object, void *data);
