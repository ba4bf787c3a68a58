/* SPDX-License-Identifier: MIT */
#pragma once

/* Text in a fixed buffer. What does not fit is cut; nothing allocates. */

#include <stddef.h>
#include <stdint.h>

#include "common/base/cleanup.h"

typedef struct Text {
        char *buffer;
        size_t size;
        size_t length;
} Text;

static inline Text text_in(char *buffer, size_t size) {
        buffer[0] = '\0';
        return (Text){ .buffer = buffer, .size = size };
}

#define TEXT_IN(array) text_in(array, sizeof(array))

void text_add(Text *text, const char *format, ...) _printf_(2, 3);

/* For other people's names: every byte outside printable ASCII becomes \xNN. */
void text_add_escaped(Text *text, const char *name);

void text_add_bytes(Text *text, uint64_t bytes);   /* 1.5 GiB */
void text_add_duration(Text *text, uint64_t usec); /* 250 ms */

#define ESCAPED_SIZE(size) (4 * (size))

static inline const char *escaped(const char *name, char *buffer, size_t size) {
        Text text = text_in(buffer, size);

        text_add_escaped(&text, name);
        return buffer;
}

/* Valid until the end of the enclosing block. */
#define ESCAPED(name) escaped(name, (char[1024]){ 0 }, 1024)
