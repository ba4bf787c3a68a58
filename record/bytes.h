/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool bytes_are_zero(const char *bytes, size_t size) {
        return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static inline uint64_t digest_add_word(uint64_t digest, uint64_t word) {
        digest = (digest ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        return digest ^ digest >> 32;
}

/* It shows a change or damage, and is no defence against forgery. */
static inline uint64_t digest_add(uint64_t digest, const void *bytes, size_t size) {
        uint64_t word, rest = 0;
        size_t at = 0;

        for (; at + sizeof(word) <= size; at += sizeof(word)) {
                memcpy(&word, (const char *)bytes + at, sizeof(word));
                digest = digest_add_word(digest, word);
        }
        memcpy(&rest, (const char *)bytes + at, size - at);
        return digest_add_word(digest + size, rest);
}
