/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/setup/inventory.h"

#include <err.h>
#include <fcntl.h>
#include <string.h>

#include "common/base/cgroupfs.h"
#include "common/base/file.h"
#include "common/model/runtime_layout.h"
#include "config/words.h"
#include "tools/reliefctl/diagnose/survey.h"
#include "tools/reliefctl/output.h"
#include "tools/reliefctl/timers.h"

#define TCP_STATE_LISTEN "0A "

typedef struct Walk {
        Inventory *inventory;
        json_t *ports; /* of the listening sockets, by what a descriptor of one links to */
        const char *path;
} Walk;

static int take_socket(const char *line, void *ports) {
        line += strspn(line, " ");
        const char *port = strchr(text_skip_words(line, 1), ':');

        if (port && text_after(text_skip_words(line, 3), TCP_STATE_LISTEN))
                json_object_set_new(
                        ports,
                        FORMAT("socket:[%llu]", (unsigned long long)text_number(text_skip_words(line, 9))),
                        json_integer(strtol(port + 1, NULL, 16)));
        return 0;
}

static void take_descriptor(int dir_fd, const char *name, void *userdata) {
        const Walk *walk = userdata;
        char link[64] = "";
        json_t *port = readlinkat(dir_fd, name, link, sizeof(link) - 1) > 0
                               ? json_object_get(walk->ports, link)
                               : NULL;

        if (port && !json_object_get(walk->inventory->listeners, walk->path))
                json_object_set(walk->inventory->listeners, walk->path, port);
}

static int take_process(pid_t pid, void *userdata) {
        const Walk *walk = userdata;

        each_numbered(AT_FDCWD, FORMAT("/proc/%d/fd", pid), take_descriptor, userdata);
        return json_object_get(walk->inventory->listeners, walk->path) != NULL;
}

static int take_cgroup(int dir_fd, const char *path, void *userdata) {
        Walk *walk = userdata;

        if (cgroup_read_event(dir_fd, "populated ") != 1)
                return 0;
        if (path_is_in_container(path)) {
                walk->inventory->n_containers +=
                        container_around(FORMAT("%.*s", (int)(short_name(path) - path - 1), path)).kind ==
                        RUNTIME_NONE;
                return 0;
        }
        json_array_append_new(walk->inventory->cgroups, json_name(path));
        walk->path = path;
        if (path_is_system_unit(path) && text_has_suffix(path, ".service") && path_user_id(path) < 0)
                cgroup_each_process(dir_fd, take_process, walk);
        return 0;
}

void inventory_init(Inventory *inventory) {
        json_auto_t *ports = json_object();
        char meminfo[4096];
        Cgroupfs fs;

        *inventory =
                (Inventory){ .cgroups = json_array(), .listeners = json_object(), .timers = json_object() };
        if (cgroupfs_open(&fs) < 0)
                errx(EXIT_FAILURE, "There is no cgroup v2. Boot with systemd.unified_cgroup_hierarchy=1.");
        int r = timers_find(inventory->timers);
        if (r < 0)
                errx(EXIT_FAILURE, "Cannot ask systemd for its timers: %s.", strerror(-r));

        file_each_line(AT_FDCWD, "/proc/net/tcp", take_socket, ports);
        file_each_line(AT_FDCWD, "/proc/net/tcp6", take_socket, ports);
        cgroup_each_in_subtree(fs.fd, "/", take_cgroup, &(Walk){ .inventory = inventory, .ports = ports });
        file_read(AT_FDCWD, "/proc/meminfo", meminfo, sizeof(meminfo));
        inventory->has_swap = text_number_after(meminfo, "SwapTotal:") > 0;
}

void inventory_deinit(Inventory *inventory) {
        json_decref(inventory->cgroups);
        json_decref(inventory->listeners);
        json_decref(inventory->timers);
}
