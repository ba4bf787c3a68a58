/* SPDX-License-Identifier: MIT */
#include "record/archive.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/cleanup.h"
#include "record/directory.h"

/* Makes room for one more record, and returns its number. Frames go long before their logs do. */
static uint64_t make_room(const char *folder, Slot n_slots) {
        _cleanup_(record_directory_deinit) RecordDirectory directory = { 0 };
        uint64_t frames_bytes = frames_bytes_max(n_slots);

        record_directory_init(&directory, folder);
        for (size_t i = directory.n_records; i-- > 0;) {
                RecordPath frames = record_path(folder, directory.records[i], FRAMES_SUFFIX);
                bool is_kept = directory.n_records - i < RECORDS_KEPT_MAX;
                struct stat info;

                frames_bytes += stat(frames.text, &info) == 0 ? info.st_size : 0;
                if (!is_kept || frames_bytes > all_frames_bytes_max(n_slots))
                        unlink(frames.text);
                if (!is_kept)
                        unlink(record_path(folder, directory.records[i], LOG_SUFFIX).text);
        }
        return directory.n_records > 0 ? directory.records[directory.n_records - 1].number + 1 : 1;
}

static void give_up(Archive *archive, RecordFile *file) {
        archive->error = or_errno(-1);
        if (file->stream)
                fclose(file->stream);
        file->stream = NULL;
}

static void file_close(Archive *archive, RecordFile *file) {
        if (!file->stream)
                return;
        if (fflush(file->stream) != 0 || fsync(fileno(file->stream)) < 0) {
                give_up(archive, file);
                return;
        }
        fclose(file->stream);
        file->stream = NULL;
}

static void close_record(Archive *archive, unsigned index) {
        if (archive->logs[index].stream)
                archive->error = 0;
        file_close(archive, &archive->logs[index]);
        file_close(archive, &archive->frames[index]);
}

static void open_record(Archive *archive, unsigned index, const Opening *opening) {
        /* The end of the one before may have found no room in the spool. */
        close_record(archive, index);
        mkdir(dirname(strdupa(archive->folder)), 0700);
        mkdir(archive->folder, 0700);
        RecordName name = { make_room(archive->folder, opening->n_slots), opening->incident };

        archive->logs[index] =
                (RecordFile){ .stream = fopen(record_path(archive->folder, name, LOG_SUFFIX).text, "wxe"),
                              .most_bytes = LOG_BYTES_MAX };
        if (archive->logs[index].stream)
                archive->frames[index] =
                        (RecordFile){ .stream = fopen(record_path(archive->folder, name, FRAMES_SUFFIX).text,
                                                      "wxe"),
                                      .most_bytes = frames_bytes_max(opening->n_slots) };
        if (!archive->frames[index].stream)
                give_up(archive, &archive->frames[index]);
}

static char *line_of(PartHeader header, const void *data) {
        const PartType *type = &part_types[header.kind];
        json_auto_t *line = json_pack("[s i o]", type->name, header.index, codec_encode(type->fields, data));

        return json_dumps(line, JSON_COMPACT);
}

static bool is_full(const RecordFile *file) {
        return file->bytes > file->most_bytes;
}

static void append(Archive *archive, RecordFile *file, const char *line, bool is_last) {
        /* A line that does not fit counts too, so that no shorter one slips in after a gap. */
        file->bytes += line ? strlen(line) + 1 : 0;
        if ((is_last || !is_full(file)) && (!line || fprintf(file->stream, "%s\n", line) < 0))
                give_up(archive, file);
}

static void write_part(Archive *archive, PartHeader header, PartData *data) {
        bool is_last = header.kind == PART_EVENT && data->event.event.type == EVENT_RESOLVED;
        _cleanup_free_ char *line = NULL;

        for (unsigned index = 0; index < INCIDENTS_MAX; index++) {
                RecordFile *file =
                        part_is_of_log(header.kind) ? &archive->logs[index] : &archive->frames[index];

                if (!(header.audience & BIT(index)))
                        continue;
                if (header.kind == PART_OPENING)
                        open_record(archive, index, &data->opening);
                /* The end is written even to a full log, whose list of targets is out of date. */
                if (is_last && is_full(file))
                        data->event.event.targets.count = 0;
                if (file->stream && (is_last || !is_full(file))) {
                        line = line ?: line_of(header, data);
                        append(archive, file, line, is_last);
                }
                if (is_last)
                        close_record(archive, index);
        }
}

static void file_flush(Archive *archive, RecordFile *file) {
        if (file->stream && fflush(file->stream) != 0)
                give_up(archive, file);
}

void archive_write(Archive *archive, const Spool *spool) {
        for (size_t position = 0; position < spool->length;) {
                PartHeader header = spool_read(spool, &position, &archive->data);

                write_part(archive, header, &archive->data);
        }
        for (unsigned index = 0; index < INCIDENTS_MAX; index++) {
                file_flush(archive, &archive->logs[index]);
                file_flush(archive, &archive->frames[index]);
        }
}
