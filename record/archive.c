/* SPDX-License-Identifier: MIT */
#include "record/archive.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/cleanup.h"

#define CREATE_FLAGS (O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC)
#define UNWRITTEN_BYTES_MAX KIB(8)

static int make_private_folder(const char *path) {
        return mkdir(path, 0700) == 0 || errno == EEXIST ? 0 : or_errno(-1);
}

static int make_folder(const char *folder) {
        char parent[PATH_MAX];

        snprintf(parent, sizeof(parent), "%s", folder);
        return make_private_folder(dirname(parent)) ?: make_private_folder(folder);
}

static int write_all(int fd, const char *bytes, size_t size) {
        for (size_t done = 0; done < size;) {
                int n = or_errno(write(fd, bytes + done, size - done));

                if (n < 0)
                        return n;
                done += n;
        }
        return 0;
}

static int try_writing(const char *folder) {
        /* A small file could fit in its inode. */
        static const char block[KIB(4)];
        char path[PATH_MAX];

        snprintf(path, sizeof(path), "%s/.write-test", folder);
        _cleanup_close_ int fd = or_errno(open(path, CREATE_FLAGS | O_TRUNC, 0600));
        if (fd < 0)
                return fd;
        unlink(path);
        return write_all(fd, block, sizeof(block));
}

void archive_check(Archive *archive) {
        archive->error = make_folder(archive->folder) ?: try_writing(archive->folder);
}

/* Unless `result` is 0. */
static void give_up_on_error(Archive *archive, RecordFile *file, int result) {
        if (result == 0)
                return;
        archive->error = result;
        if (file->is_open)
                close(file->fd);
        file->is_open = false;
}

static void file_open(Archive *archive, RecordFile *file, RecordPath path, uint64_t most_bytes) {
        int fd = or_errno(open(path.text, CREATE_FLAGS | O_EXCL, 0644));

        *file = (RecordFile){ .is_open = fd >= 0, .fd = fd, .most_bytes = most_bytes };
        give_up_on_error(archive, file, fd < 0 ? fd : 0);
}

static void file_flush(Archive *archive, RecordFile *file) {
        if (file->is_open)
                give_up_on_error(archive, file, write_all(file->fd, file->unwritten, file->n_unwritten));
        free(file->unwritten);
        file->unwritten = NULL;
        file->n_unwritten = 0;
}

/* Returns whether it is whole. */
static bool file_close(Archive *archive, RecordFile *file) {
        file_flush(archive, file);
        if (file->is_open)
                give_up_on_error(archive, file, or_errno(fsync(file->fd)));
        if (!file->is_open)
                return false;
        close(file->fd);
        file->is_open = false;
        return true;
}

static void close_record(Archive *archive, unsigned index) {
        bool has_log = file_close(archive, &archive->records[index].log);

        if (file_close(archive, &archive->records[index].frames) && has_log) {
                archive->error = 0;
                archive->n_whole++;
        }
        archive->retention.open[index] = (RatedRecord){ 0 };
}

static uint64_t next_number(const char *folder) {
        _cleanup_(record_directory_deinit) RecordDirectory directory;

        record_directory_init(&directory, folder);
        return directory.n_records > 0 ? directory.records[directory.n_records - 1].number + 1 : 1;
}

static void open_record(Archive *archive, unsigned index, const Opening *opening) {
        OpenRecord *record = &archive->records[index];

        /* The end of the one before may have found no room in the spool. */
        close_record(archive, index);
        int r = make_folder(archive->folder);
        if (r < 0) {
                archive->error = r;
                return;
        }
        RecordName name = { next_number(archive->folder), opening->incident };
        file_open(archive, &record->log, record_path(archive->folder, name, LOG_SUFFIX), LOG_BYTES_MAX);
        if (!record->log.is_open)
                return;
        file_open(archive, &record->frames, record_path(archive->folder, name, FRAMES_SUFFIX),
                  frames_bytes_max(opening->n_slots));
        record->n_slots = opening->n_slots;
        archive->retention.open[index] = (RatedRecord){ name, IMPORTANCE_NO_STEP };
        retention_make_room(&archive->retention, archive->folder, index, record->n_slots);
}

static void follow_importance(Archive *archive, unsigned index, const Event *event) {
        RatedRecord *record = &archive->retention.open[index];

        if (event_importance(event) <= record->importance)
                return;
        record->importance = event_importance(event);
        retention_make_room(&archive->retention, archive->folder, index, archive->records[index].n_slots);
}

/* It ends with a newline, and not with a NUL. */
typedef struct Line {
        char *bytes;
        size_t size;
} Line;

static Line line_of(PartHeader header, const void *data) {
        const PartType *type = &part_types[header.kind];
        json_auto_t *part = json_pack("[s i o]", type->name, header.index, codec_encode(type->fields, data));
        Line line = { json_dumps(part, JSON_COMPACT), 0 };

        if (line.bytes) {
                line.size = strlen(line.bytes) + 1;
                line.bytes[line.size - 1] = '\n';
        }
        return line;
}

static bool is_full(const RecordFile *file) {
        return file->bytes > file->most_bytes;
}

static void append(Archive *archive, RecordFile *file, Line line, bool is_last) {
        /* A line that does not fit counts too, so that no shorter one slips in after a gap. */
        file->bytes += line.size;
        if (!is_last && is_full(file))
                return;
        char *longer = line.bytes ? realloc(file->unwritten, file->n_unwritten + line.size) : NULL;
        if (longer) {
                memcpy(longer + file->n_unwritten, line.bytes, line.size);
                file->unwritten = longer;
                file->n_unwritten += line.size;
        }
        if (!longer || file->n_unwritten >= UNWRITTEN_BYTES_MAX)
                file_flush(archive, file);
        give_up_on_error(archive, file, longer ? 0 : -ENOMEM);
}

static void write_part(Archive *archive, PartHeader header, PartData *data) {
        bool is_last = header.kind == PART_EVENT && data->event.event.type == EVENT_RESOLVED;
        Line line = { 0 };

        for (unsigned index = 0; index < INCIDENTS_MAX; index++) {
                OpenRecord *record = &archive->records[index];
                RecordFile *file = part_is_of_log(header.kind) ? &record->log : &record->frames;

                if (!(header.audience & BIT(index)))
                        continue;
                if (header.kind == PART_OPENING)
                        open_record(archive, index, &data->opening);
                /* The end is written even to a full log, whose list of targets is out of date. */
                if (is_last && is_full(file))
                        data->event.event.targets.count = 0;
                if (file->is_open && (is_last || !is_full(file))) {
                        line = line.bytes ? line : line_of(header, data);
                        append(archive, file, line, is_last);
                }
                if (file->is_open && header.kind == PART_EVENT)
                        follow_importance(archive, index, &data->event.event);
                if (is_last)
                        close_record(archive, index);
        }
        free(line.bytes);
}

void archive_write(Archive *archive, const Spool *spool) {
        for (size_t position = 0; position < spool->length;) {
                PartHeader header = spool_read(spool, &position, &archive->data);

                write_part(archive, header, &archive->data);
        }
        for (OpenRecord *record = archive->records; record < archive->records + INCIDENTS_MAX; record++) {
                file_flush(archive, &record->log);
                file_flush(archive, &record->frames);
        }
}
