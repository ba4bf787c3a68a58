/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>
#include <string.h>

/* What follows the prefix, or NULL. */
static inline const char *text_after(const char *text, const char *prefix) {
        return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static inline uint64_t text_hash(const char *text) {
        uint64_t hash = 1;

        for (; *text; text++)
                hash = hash * 1000003 + (unsigned char)*text;
        return hash;
}
