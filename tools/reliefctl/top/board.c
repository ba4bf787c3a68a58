/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/top/board.h"

#include <err.h>
#include <string.h>

#include "common/base/log.h"
#include "config/load.h"
#include "sense/naming.h"
#include "tools/reliefctl/client.h"
#include "tools/reliefctl/output.h"

#define ACTIVE_SHARE 0.001

/* The sensor's messages are meant for the journal. */
static void discard(int priority, const char *line, void *userdata) {
        (void)priority, (void)line, (void)userdata;
}

void board_init(Board *board) {
        json_auto_t *reply = client_ask("config", NULL);

        log_set_sink(discard, NULL);
        if (access("/proc/pressure/cpu", R_OK) < 0)
                errx(EXIT_FAILURE, "This kernel reports no pressure. Boot with psi=1.");
        if (cgroupfs_open(&board->fs) < 0)
                errx(EXIT_FAILURE, "There is no cgroup v2. Boot with systemd.unified_cgroup_hierarchy=1.");
        board->config = config_load(
                &(ConfigSource){ .path = "the daemon's configuration", .merged = string_at(reply, "config") },
                stderr);
        int r = board->config ? sensor_init(&board->sensor, &board->fs, board->config, NULL) : -EINVAL;
        if (r < 0)
                errx(EXIT_FAILURE, "Cannot follow the cgroup tree: %s", strerror(-r));
        /* A daemon that is stuck must not hold up the screen or its keys. */
        client_set_timeout(MSEC(500));
        board_update(board);
}

static uint64_t disk_bytes_of(const Host *host, const Cgroup *cgroup) {
        uint64_t bytes = 0;

        for (unsigned i = 0; i < CGROUP_DISKS_MAX; i++)
                bytes += cgroup->disks[i].bytes;
        if (bytes > 0 || cgroup->parent != SLOT_NONE)
                return bytes;
        /* Stacked devices see the same requests, so only those at the bottom count. */
        for (const Disk *disk = host->disks; disk < host->disks + host->n_disks; disk++)
                bytes += disk->family == disk->use.device ? disk->use.bytes : 0;
        return bytes;
}

static void update_row(Row *row, const Frame *frame, Slot slot) {
        const Cgroup *cgroup = &frame->cgroups[slot];
        const Host *host = &frame->host;
        bool is_new = row->id != cgroup->id, has_no_rate = is_new || cgroup->has_jumped;
        uint64_t cpu_usec = cgroup->counters[COUNTER_CPU_USEC];
        double elapsed_usec = (double)max_u64(frame_counted_usec(frame, slot) - row->counted_usec, 1),
               worst = 0;

        if (is_new)
                *row = (Row){ .id = cgroup->id, .n_idle_seconds = HISTORY_SECONDS };
        row->counted_usec = frame_counted_usec(frame, slot);
        row->figures[FIGURE_MEMORY_BYTES] = (double)resident_bytes(&cgroup->memory);
        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
                uint64_t total_usec = cgroup->counters[stall_counter(resource, STALL_SOME)];
                uint64_t usec = has_no_rate ? 0 : less_by(total_usec, row->stall_usec[resource]);

                row->figures[resource] = usec == 0 ? 0 : percent((double)usec / elapsed_usec) / 100;
                row->stall_usec[resource] = total_usec;
                worst = row->figures[resource] > worst ? row->figures[resource] : worst;
        }
        if (!is_new && row->n_idle_seconds > HISTORY_SECONDS && worst == 0 && cpu_usec == row->cpu_usec &&
            cgroup->parent != SLOT_NONE)
                return;

        uint64_t disk_bytes = disk_bytes_of(host, cgroup);
        row->figures[FIGURE_STALL] = worst;
        row->figures[FIGURE_CPUS] = has_no_rate ? 0 : (double)less_by(cpu_usec, row->cpu_usec) / elapsed_usec;
        /* Without the io controller a total comes from the processes, and only while they wait for a disk. */
        row->figures[FIGURE_DISK_BYTES_PER_SEC] =
                row->disk_bytes == 0 || has_no_rate
                        ? 0
                        : (double)less_by(disk_bytes, row->disk_bytes) * SEC(1) / elapsed_usec;
        row->cpu_usec = cpu_usec;
        row->disk_bytes = disk_bytes;
        row->n_idle_seconds = worst >= ACTIVE_SHARE || row->figures[FIGURE_CPUS] >= ACTIVE_SHARE
                                      ? 0
                                      : row->n_idle_seconds + 1;
        memmove(row->history, row->history + 1, sizeof(row->history) - sizeof(row->history[0]));
        row->history[HISTORY_SECONDS - 1] = worst;
}

/* The host's root has no figures of its own for these. */
static void sum_up_root(Board *board) {
        double *figures = board->rows[SLOT_ROOT].figures;

        figures[FIGURE_CPUS] = figures[FIGURE_MEMORY_BYTES] = 0;
        FOREACH_CHILD(child, &board->sensor.tree, SLOT_ROOT) {
                figures[FIGURE_CPUS] += board->rows[child].figures[FIGURE_CPUS];
                figures[FIGURE_MEMORY_BYTES] += board->rows[child].figures[FIGURE_MEMORY_BYTES];
        }
}

void board_update(Board *board) {
        sensor_catch_up(&board->sensor);
        tree_look_up_names(&board->sensor.tree);
        const Frame *frame = sensor_sample(&board->sensor, SAMPLE_FULL, NULL);
        FOREACH_CGROUP(slot, frame->cgroups, frame->n_slots)
                update_row(&board->rows[slot], frame, slot);
        if (sensor_sees_whole_host(&board->sensor))
                sum_up_root(board);
        json_decref(board->daemon);
        board->daemon = client_ask("holds", NULL);
}

const char *board_group(const Board *board, Slot slot) {
        uint32_t groups = board->sensor.tree.cgroups[slot].membership.groups;

        return groups ? board->config->groups[__builtin_ctz(groups)].name : "";
}

/* A throttle or a freeze holds all that is below its cgroup too, as it does the members of a set through
 * their parent. */
static bool hold_covers(const json_t *hold, const char *path) {
        const char *action = string_at(hold, "action");
        bool is_inherited = strcmp(action, "throttle") == 0 || strcmp(action, "freeze") == 0;
        const json_t *item;
        size_t i;

        json_array_foreach(json_object_get(hold, "targets"), i, item) {
                const char *target = json_string_value(item) ?: "";

                if (is_inherited ? path_is_within(path, target) : strcmp(path, target) == 0)
                        return true;
        }
        return strcmp(string_at(hold, "target"), path) == 0;
}

const char *board_hold(const Board *board, Slot slot) {
        const char *step = "", *path = ESCAPED(board->sensor.tree.cgroups[slot].path);
        const json_t *hold;
        size_t i;

        json_array_foreach(json_object_get(board->daemon, "holds"), i, hold)
                if (hold_covers(hold, path))
                        step = string_at(hold, "action");
        return step;
}

static json_t *word_or_null(const char *word) {
        return word[0] ? json_name(word) : json_null();
}

json_t *board_json(const Board *board) {
        const Frame *frame = &board->sensor.frame;
        json_t *cgroups = json_array();

        FOREACH_CGROUP(slot, frame->cgroups, frame->n_slots) {
                const double *figures = board->rows[slot].figures;
                Names names = names_of(frame->cgroups[slot].identity);

                json_array_append_new(
                        cgroups,
                        json_pack("{so s{sf sf sf} sI sI sf so so so so}", "cgroup",
                                  json_name(frame->cgroups[slot].path), "pressure", "memory",
                                  figures[RESOURCE_MEMORY], "io", figures[RESOURCE_IO], "cpu",
                                  figures[RESOURCE_CPU], "memory_bytes",
                                  (json_int_t)figures[FIGURE_MEMORY_BYTES], "disk_bytes_per_sec",
                                  (json_int_t)figures[FIGURE_DISK_BYTES_PER_SEC], "cpus",
                                  figures[FIGURE_CPUS], "group", word_or_null(board_group(board, slot)),
                                  "hold", word_or_null(board_hold(board, slot)), "pod",
                                  word_or_null(names.pod), "container", word_or_null(names.container)));
        }
        return json_pack("{sI sI sO? so}", "ram_bytes", (json_int_t)frame->host.ram_bytes, "headroom_bytes",
                         (json_int_t)frame->host.headroom_bytes, "holds",
                         json_object_get(board->daemon, "holds"), "cgroups", cgroups);
}
