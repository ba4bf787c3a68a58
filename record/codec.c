/* SPDX-License-Identifier: MIT */
#include "record/codec.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "record/bytes.h"

static uint64_t load_integer(const void *data, size_t size) {
        return size == 1   ? *(const uint8_t *)data
               : size == 2 ? *(const uint16_t *)data
               : size == 4 ? *(const uint32_t *)data
                           : *(const uint64_t *)data;
}

static void store_integer(void *data, size_t size, uint64_t value) {
        if (size == 1)
                *(uint8_t *)data = value;
        else if (size == 2)
                *(uint16_t *)data = value;
        else if (size == 4)
                *(uint32_t *)data = value;
        else
                *(uint64_t *)data = value;
}

/* A name is any bytes, and JSON is UTF-8: each byte is stored as the character with its number. */
static json_t *encode_text(const char *text) {
        char *utf8 = malloc(2 * strlen(text) + 1);
        size_t length = 0;

        if (!utf8)
                return NULL;
        for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
                if (*c >= 0x80)
                        utf8[length++] = (char)(0xc0 | *c >> 6);
                utf8[length++] = (char)(*c >= 0x80 ? *c & 0xbf : *c);
        }
        json_t *string = json_stringn_nocheck(utf8, length);
        free(utf8);
        return string;
}

static bool decode_text(const char *utf8, char *text, size_t size) {
        size_t length = 0;

        for (const unsigned char *c = (const unsigned char *)utf8; *c; c++) {
                if (length + 1 == size || *c > 0xc3)
                        return false;
                text[length++] = (char)(*c < 0x80 ? *c : c[0] << 6 | (c[1] & 0x3f));
                c += *c >= 0x80;
        }
        return true;
}

// NOLINTBEGIN(misc-no-recursion): as deep as the tables, whatever the input
static json_t *encode_element(const Field *field, const void *data) {
        switch (field->type) {
        case FIELD_INTEGER:
                return json_integer((json_int_t)load_integer(data, field->size));
        case FIELD_FLAG:
                return json_boolean(*(const bool *)data);
        case FIELD_REAL: {
                double real = field->size == sizeof(float) ? *(const float *)data : *(const double *)data;

                return json_real(isfinite(real) ? real : 0);
        }
        case FIELD_TEXT:
                return encode_text(data);
        case FIELD_WORD:
                return json_string(field->words[load_integer(data, field->size)]);
        default:
                return codec_encode(field->fields, data);
        }
}

static json_t *encode_array(const Field *field, const char *data) {
        json_t *array = json_array();

        for (size_t i = 0; i < field->count && !bytes_are_zero(data, (field->count - i) * field->size); i++) {
                json_array_append_new(array, encode_element(field, data));
                data += field->size;
        }
        return array;
}

json_t *codec_encode(const Field *fields, const void *data) {
        json_t *object = json_object();

        for (const Field *field = fields; field->name; field++) {
                const char *member = (const char *)data + field->offset;

                if (field->type == FIELD_DERIVED || field->is_former ||
                    (field->type != FIELD_WORD && bytes_are_zero(member, field->size * (field->count ?: 1))))
                        continue;
                json_object_set_new_nocheck(object, field->name,
                                            field->count ? encode_array(field, member)
                                                         : encode_element(field, member));
        }
        return object;
}

static bool decode_word(const Field *field, const char *word, void *data) {
        for (uint64_t i = 0; word && i < field->limit; i++) {
                if (strcmp(word, field->words[i]) == 0) {
                        store_integer(data, field->size, i);
                        return true;
                }
        }
        return false;
}

static bool decode_element(const Field *field, json_t *value, void *data) {
        uint64_t integer = (uint64_t)json_integer_value(value);

        switch (field->type) {
        case FIELD_INTEGER:
                store_integer(data, field->size, integer);
                return json_is_integer(value) && (field->limit == 0 || integer < field->limit ||
                                                  (field->may_be_none && integer == UINT32_MAX));
        case FIELD_FLAG:
                *(bool *)data = json_is_true(value);
                return json_is_boolean(value);
        case FIELD_REAL:
                if (field->size == sizeof(float))
                        *(float *)data = (float)json_number_value(value);
                else
                        *(double *)data = json_number_value(value);
                return json_is_number(value);
        case FIELD_TEXT:
                return json_is_string(value) && decode_text(json_string_value(value), data, field->size);
        case FIELD_WORD:
                return decode_word(field, json_string_value(value), data);
        default:
                return codec_decode(field->fields, value, data);
        }
}

static bool decode_array(const Field *field, json_t *array, char *data) {
        json_t *value;
        size_t i;

        json_array_foreach(array, i, value)
                if (i == field->count || !decode_element(field, value, data + i * field->size))
                        return false;
        return json_is_array(array);
}

bool codec_decode(const Field *fields, json_t *object, void *data) {
        size_t n_known = 0;

        for (const Field *field = fields; field->name; field++) {
                json_t *value = field->type == FIELD_DERIVED ? NULL : json_object_get(object, field->name);
                char *member = (char *)data + field->offset;

                if (value && !(field->count ? decode_array(field, value, member)
                                            : decode_element(field, value, member)))
                        return false;
                n_known += value != NULL;
        }
        return json_is_object(object) && n_known == json_object_size(object);
}
// NOLINTEND(misc-no-recursion)
