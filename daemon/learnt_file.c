/* SPDX-License-Identifier: MIT */
#include "daemon/learnt_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/protocol/json.h"

#define VERSION 1
#define DISK_FORMAT "{ss sI sI sI sI}"
#define DISK_MEMBERS(id, r, r_ops, w, w_ops)                                                                 \
        "id", id, "read_bytes_per_sec", r, "read_operations_per_sec", r_ops, "write_bytes_per_sec", w,       \
                "write_operations_per_sec", w_ops

/* Numbers and names change between boots, so a disk is known by its maker's id where it has one. */
static json_t *disk_id(int disk_fd, const char *name) {
        static const char *const files[] = { "wwid", "device/wwid", "serial" };
        char id[256];

        for (size_t i = 0; i < ELEMENTSOF(files); i++) {
                if (file_read(disk_fd, files[i], id, sizeof(id)) > 1) {
                        id[strcspn(id, "\n")] = '\0';
                        return json_name(id);
                }
        }
        return json_name(name);
}

/* Each disk's number, by its id. */
static json_t *list_disks(const char *block_folder) {
        json_t *disks = json_object();
        DIR *dir = opendir(block_folder);

        for (const struct dirent *entry; dir && (entry = readdir(dir));) { // NOLINT(concurrency-mt-unsafe)
                _cleanup_close_ int fd =
                        openat(dirfd(dir), entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
                char number[32];

                if (fd < 0 || file_read(fd, "dev", number, sizeof(number)) < 0)
                        continue;
                json_t *id = disk_id(fd, entry->d_name);
                json_object_set_new(disks, json_string_value(id), json_integer(text_device(number)));
                json_decref(id);
        }
        if (dir)
                closedir(dir);
        return disks;
}

static int take_disks(json_t *list, const json_t *numbers, LearntFigures *figures) {
        json_t *disk;
        size_t i;

        json_array_foreach(list, i, disk) {
                json_int_t r[4];
                const char *id;

                if (json_unpack(disk, DISK_FORMAT, DISK_MEMBERS(&id, &r[0], &r[1], &r[2], &r[3])) < 0 ||
                    (r[0] | r[1] | r[2] | r[3]) < 0)
                        return -EBADMSG;
                if (integer_at(numbers, id) != 0 && figures->n_disks < DISK_MODELS_MAX)
                        figures->disks[figures->n_disks++] =
                                (DiskCapacity){ (Device)integer_at(numbers, id), { r[0], r[1], r[2], r[3] } };
        }
        return 0;
}

static int take_sizes(json_t *object, LearntFigures *figures) {
        const char *workload;
        json_t *bytes;

        json_object_foreach(object, workload, bytes) {
                if (json_integer_value(bytes) <= 0 || figures->n_sizes == WORKING_SETS_MAX)
                        return -EBADMSG;
                LearntSize *size = &figures->sizes[figures->n_sizes++];
                snprintf(size->workload, sizeof(size->workload), "%s", workload);
                size->bytes = json_integer_value(bytes);
        }
        return 0;
}

int learnt_file_read(const char *folder, const char *block_folder, LearntFigures *ret) {
        char path[PATH_MAX];

        ret->n_disks = ret->n_sizes = 0;
        snprintf(path, sizeof(path), "%s/" LEARNT_NAME, folder);
        _cleanup_close_ int fd = or_errno(open(path, O_RDONLY | O_CLOEXEC));
        if (fd < 0)
                return fd;

        json_t *file = json_loadfd(fd, 0, NULL), *numbers = list_disks(block_folder);
        int r = integer_at(file, "version") > VERSION    ? -EPROTONOSUPPORT
                : integer_at(file, "version") != VERSION ? -EBADMSG
                : take_disks(json_object_get(file, "disks"), numbers, ret) ?: take_sizes(json_object_get(file, "working_set_bytes"), ret);
        json_decref(numbers);
        json_decref(file);
        if (r < 0)
                ret->n_disks = ret->n_sizes = 0;
        return r;
}

static json_t *figures_json(const char *block_folder, const LearntFigures *figures) {
        json_t *numbers = list_disks(block_folder), *disks = json_array(), *sizes = json_object(), *number;
        const char *id;

        json_object_foreach(numbers, id, number)
                for (const DiskCapacity *disk = figures->disks; disk < figures->disks + figures->n_disks;
                     disk++)
                        if (disk->device == json_integer_value(number))
                                json_array_append_new(
                                        disks,
                                        json_pack(DISK_FORMAT,
                                                  DISK_MEMBERS(id, (json_int_t)disk->rates.amount,
                                                               (json_int_t)disk->rates.operations,
                                                               (json_int_t)disk->rates.write_amount,
                                                               (json_int_t)disk->rates.write_operations)));
        for (unsigned i = 0; i < figures->n_sizes; i++)
                json_object_set_new(sizes, figures->sizes[i].workload,
                                    json_integer((json_int_t)figures->sizes[i].bytes));
        json_decref(numbers);
        return json_pack("{si so so}", "version", VERSION, "disks", disks, "working_set_bytes", sizes);
}

int learnt_file_write(const char *folder, const char *block_folder, const LearntFigures *figures) {
        char path[PATH_MAX], draft[PATH_MAX];

        snprintf(path, sizeof(path), "%s/" LEARNT_NAME, folder);
        snprintf(draft, sizeof(draft), "%s/" LEARNT_NAME ".new", folder);
        mkdir(folder, 0700);
        _cleanup_close_ int fd =
                or_errno(open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600));
        if (fd < 0)
                return fd;

        json_t *file = figures_json(block_folder, figures);
        int r = or_errno(json_dumpfd(file, fd, JSON_INDENT(2))) ?: or_errno(fdatasync(fd)) ?: or_errno(rename(draft, path));
        json_decref(file);
        return r;
}
