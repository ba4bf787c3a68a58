/* SPDX-License-Identifier: MIT */
#include "actions/lost_holds.h"

#include <string.h>

#include "actions/knob.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/text.h"

typedef struct Search {
        const Cgroupfs *fs;
        int dir_fd;
        const char *path;
        Knob knob;
        unsigned n_found;
} Search;

/* One word of bash, in which nothing of the name is special. */
static void add_quoted(Text *text, const char *name) {
        for (; *name; name++)
                text_add(text, *name >= ' ' && *name <= '~' && !strchr("'\\", *name) ? "%c" : "\\x%02x",
                         (unsigned char)*name);
}

static void tell(Search *search, const char *file, const char *value) {
        char buffer[LOG_LINE_MAX];
        Text path = TEXT_IN(buffer);

        add_quoted(&path, search->path);
        log_message(LOG_ERR, 0,
                    "A lost hold, unless someone else has set it. To free it: echo '%s' > $'%s%s/%s'", value,
                    search->fs->mount, buffer, file);
        search->n_found++;
}

/* Two knobs are two files each. */
static void tell_how_to_free(Search *search, Device device, const KnobValue *found) {
        char buffer[KNOB_TEXT_MAX];
        Text text = TEXT_IN(buffer);

        if (search->knob == KNOB_CPU_WEIGHT && found->numbers[0] == WEIGHT_IDLE) {
                tell(search, "cpu.idle", "0");
        } else if (search->knob == KNOB_IO_COST) {
                text_add(&text, "%u:%u ctrl=auto", DEVICE_MAJOR(device), DEVICE_MINOR(device));
                tell(search, "io.cost.model", buffer);
                text_add(&text, " enable=0");
                tell(search, "io.cost.qos", buffer);
        } else {
                knob_format(search->knob, device, &knob_types[search->knob].stock, buffer);
                tell(search, knob_file(search->knob), buffer);
        }
}

static int check_line(const char *line, void *userdata) {
        Search *search = userdata;
        const KnobType *type = &knob_types[search->knob];
        Device device = type->has_line_per_device ? text_device(line) : 0;
        KnobValue found;

        if (knob_read(search->dir_fd, search->knob, device, &found) == 0 &&
            !knob_values_equal(&found, &type->stock) && (!type->could_be_ours || type->could_be_ours(&found)))
                tell_how_to_free(search, device, &found);
        return 0;
}

static int check_cgroup(int dir_fd, const char *path, void *userdata) {
        Search *search = userdata;

        search->dir_fd = dir_fd;
        search->path = path;
        for (search->knob = 0; search->knob < KNOB_COUNT; search->knob++)
                file_each_line(dir_fd, knob_file(search->knob), check_line, search);
        return 0;
}

unsigned lost_holds_report(const Cgroupfs *fs) {
        Search search = { .fs = fs };

        cgroup_each_in_subtree(fs->fd, "/", check_cgroup, &search);
        return search.n_found;
}
