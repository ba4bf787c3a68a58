/* SPDX-License-Identifier: MIT */

/* A part is its header, then for each 64 words a bitmap of those that are not zero, followed by them. */

#include "record/spool.h"

#include <string.h>

#define WORD_BYTES sizeof(uint64_t)

_Static_assert(sizeof(PartHeader) == WORD_BYTES && INCIDENTS_MAX <= 32 && CGROUPS_MAX <= UINT16_MAX,
               "a header is one word");

static size_t words_in(PartKind kind) {
        return (part_types[kind].size + WORD_BYTES - 1) / WORD_BYTES;
}

bool spool_add(Spool *spool, PartHeader header, const void *data) {
        size_t size = part_types[header.kind].size, n_words = words_in(header.kind);
        uint64_t *end = spool->words + spool->length, *bitmap = NULL;

        if (spool->length + 2 + n_words + n_words / 64 > spool->capacity)
                return false;
        memcpy(end++, &header, WORD_BYTES);
        for (size_t i = 0; i < n_words; i++) {
                uint64_t word = 0;

                if (i % 64 == 0)
                        *(bitmap = end++) = 0;
                if (i < size / WORD_BYTES)
                        memcpy(&word, (const char *)data + i * WORD_BYTES, WORD_BYTES);
                else
                        memcpy(&word, (const char *)data + i * WORD_BYTES, size % WORD_BYTES);
                if (word != 0) {
                        *bitmap |= BIT(i % 64);
                        *end++ = word;
                }
        }
        spool->length = end - spool->words;
        return true;
}

PartHeader spool_read(const Spool *spool, size_t *position, void *ret_data) {
        const uint64_t *next = spool->words + *position;
        uint64_t bitmap = 0;
        PartHeader header;

        memcpy(&header, next++, WORD_BYTES);
        for (size_t i = 0; i < words_in(header.kind); i++) {
                if (i % 64 == 0)
                        bitmap = *next++;
                uint64_t word = bitmap & BIT(i % 64) ? *next++ : 0;
                if (ret_data)
                        memcpy((char *)ret_data + i * WORD_BYTES, &word, WORD_BYTES);
        }
        *position = next - spool->words;
        return header;
}

bool spool_add_all(Spool *spool, const Spool *from, uint32_t audience) {
        uint64_t *copy = spool->words + spool->length;

        if (spool->length + from->length > spool->capacity)
                return false;
        memcpy(copy, from->words, from->length * WORD_BYTES);
        for (size_t position = 0; position < from->length;) {
                uint64_t *start = copy + position;
                PartHeader header = spool_read(from, &position, NULL);

                header.audience = audience;
                memcpy(start, &header, WORD_BYTES);
        }
        spool->length += from->length;
        return true;
}

void spool_drop_front(Spool *spool, size_t n_words) {
        spool->length -= n_words;
        memmove(spool->words, spool->words + n_words, spool->length * WORD_BYTES);
}
