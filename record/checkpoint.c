/* SPDX-License-Identifier: MIT */
#include "record/checkpoint.h"

#include <stdio.h>

#include "record/bytes.h"

#define PIECE_BYTES sizeof(((CheckpointPiece *)0)->words)

typedef struct Saving {
        Spool *spool;
        uint32_t audience;
        uint64_t checksum;
        bool fits;
} Saving;

static void add_part(Saving *saving, PartKind kind, const void *data) {
        saving->fits =
                saving->fits && spool_add(saving->spool, (PartHeader){ saving->audience, kind, 0 }, data);
}

static void save_region(size_t offset, const void *region, size_t size, void *userdata) {
        const char *bytes = region;
        Saving *saving = userdata;

        for (size_t at = 0; at < size && saving->fits;) {
                CheckpointPiece piece = { .offset = offset + at };
                size_t end = min_u64(at + PIECE_BYTES, size);

                memcpy(piece.words, bytes + at, end - at);
                while (end < size && bytes_are_zero(bytes + end, min_u64(PIECE_BYTES, size - end)))
                        end = min_u64(end + PIECE_BYTES, size);
                piece.size = end - at;
                saving->checksum = digest_add(saving->checksum, &piece, sizeof(piece));
                add_part(saving, PART_CHECKPOINT_PIECE, &piece);
                at = end;
        }
}

void checkpoint_begin(CheckpointWriter *writer, const Policy *policy) {
        Saving saving = { .spool = &writer->spool, .fits = true };

        writer->spool.length = 0;
        policy_save(policy, CHECKPOINT_INCIDENTS, save_region, &saving);
        writer->checksum = saving.checksum;
        writer->is_taken = saving.fits;
}

bool checkpoint_finish(const CheckpointWriter *writer, const Policy *policy, Spool *spool,
                       uint32_t audience) {
        Saving saving = { spool, audience, writer->checksum, true };
        CheckpointTag tag = { .release = RELIEFD_VERSION };

        if (!writer->is_taken)
                return true;
        snprintf(tag.digest, sizeof(tag.digest), "%s", policy_source_digest);
        add_part(&saving, PART_CHECKPOINT, &tag);
        saving.fits = saving.fits && spool_add_all(spool, &writer->spool, audience);
        policy_save(policy, CHECKPOINT_RATES, save_region, &saving);
        add_part(&saving, PART_CHECKPOINT_END, &(CheckpointEnd){ saving.checksum });
        return saving.fits;
}

static bool restore_piece(Policy *policy, const CheckpointPiece *piece) {
        static const char zeroes[PIECE_BYTES];

        for (uint64_t at = 0; at < piece->size; at += PIECE_BYTES)
                if (!policy_restore(policy, piece->offset + at, at == 0 ? (const char *)piece->words : zeroes,
                                    min_u64(PIECE_BYTES, piece->size - at)))
                        return false;
        return true;
}

void checkpoint_read_part(CheckpointReader *reader, Policy *policy, PartKind kind, const PartData *data) {
        reader->is_restored = false;
        if (kind == PART_CHECKPOINT) {
                reader->is_usable = strcmp(data->tag.release, RELIEFD_VERSION) == 0 &&
                                    strcmp(data->tag.digest, policy_source_digest) == 0;
        } else if (kind == PART_CHECKPOINT_PIECE) {
                reader->checksum = digest_add(reader->checksum, &data->piece, sizeof(data->piece));
                reader->is_usable = reader->is_usable && restore_piece(policy, &data->piece);
        } else {
                reader->is_restored = reader->is_usable && reader->checksum == data->end.checksum;
        }
}
