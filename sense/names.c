/* SPDX-License-Identifier: MIT */
#include "sense/names.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/protocol/json.h"
#include "sense/podman_database.h"

/* A part of a name might match a pattern that the whole does not. */
static void copy_whole(char *to, size_t size, const char *text, size_t length) {
        if (length < size)
                snprintf(to, size, "%.*s", (int)length, text);
}

static _printf_(1, 2) glob_t find_files(const char *format, ...) {
        char pattern[PATH_MAX];
        glob_t found = { 0 };
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(pattern, sizeof(pattern), format, arguments);
        va_end(arguments);
        glob(pattern, GLOB_BRACE, NULL, &found);
        return found;
}

/* NAMESPACE_NAME_UID. Neither name may have an underscore. */
static void read_pod(const char *root, const char *uid, ContainerName *plate) {
        _cleanup_(globfree) glob_t found = find_files("%s/var/log/pods/*_*_%s", root, uid);

        if (found.gl_pathc == 0)
                return;
        char *name = strrchr(found.gl_pathv[0], '/') + 1;
        *strchr(name, '_') = '/';
        copy_whole(plate->pod, POD_NAME_MAX, name, strrchr(name, '_') - name);
}

/* POD_NAMESPACE_CONTAINER-ID.log */
static void read_pod_container(const char *root, const char *id, ContainerName *plate) {
        _cleanup_(globfree) glob_t found = find_files("%s/var/log/containers/*_*_*-%s.log", root, id);

        if (found.gl_pathc == 0)
                return;
        const char *name = strrchr(found.gl_pathv[0], '_') + 1;
        copy_whole(plate->name, CONTAINER_NAME_MAX, name, strrchr(name, '-') - name);
}

static void take_name(ContainerName *plate, const char *name) {
        copy_whole(plate->name, CONTAINER_NAME_MAX, name, strlen(name));
}

static void take_group_label(ContainerName *plate, const json_t *labels) {
        const char *label = string_at(labels, GROUP_LABEL);

        if (label[0])
                snprintf(plate->label, sizeof(plate->label), "%s",
                         strlen(label) < sizeof(plate->label) ? label : "...");
}

static void take_description(ContainerName *plate, const char *image, json_t *labels) {
        size_t size;
        FILE *stream = open_memstream(&plate->description, &size);
        const char *key;
        json_t *value;

        take_group_label(plate, labels);
        if (!stream)
                return;
        fprintf(stream, "%s%c", image, '\0');
        json_object_foreach(labels, key, value)
                fprintf(stream, "%s=%s%c", key, json_string_value(value) ?: "", '\0');
        fclose(stream);
}

/* Docker and Podman have the same words. */
static Restart restart_of_policy(const char *policy) {
        return strcmp(policy, "unless-stopped") == 0 ? RESTART_ALWAYS : restart_by_name(policy) ?: RESTART_NEVER;
}

static json_t *load_docker_file(const char *root, const char *id, const char *name) {
        char path[PATH_MAX];

        snprintf(path, sizeof(path), "%s/var/lib/docker/containers/%s/%s", root, id, name);
        return json_load_file(path, RUNTIME_JSON_FLAGS, NULL);
}

static void read_docker(const char *root, const char *id, ContainerName *plate) {
        json_auto_t *container = load_docker_file(root, id, "config.v2.json"),
                    *host = load_docker_file(root, id, "hostconfig.json");
        const json_t *config = json_object_get(container, "Config");
        const char *name = string_at(container, "Name");

        take_name(plate, name + (name[0] == '/'));
        take_description(plate, string_at(config, "Image"), json_object_get(config, "Labels"));
        if (host)
                plate->restart = restart_of_policy(string_at(json_object_get(host, "RestartPolicy"), "Name"));
}

static void read_podman_database(const char *root, const char *id, ContainerName *plate) {
        json_auto_t *config = podman_database_read(root, id);

        if (!config)
                return;
        take_description(plate, string_at(config, "rootfsImageName"), json_object_get(config, "labels"));
        /* Without a policy of its own, systemd may restart it. */
        if (string_at(config, "restart_policy")[0])
                plate->restart = restart_of_policy(string_at(config, "restart_policy"));
}

static void read_podman(const char *root, const char *id, ContainerName *plate) {
        _cleanup_(globfree) glob_t lists =
                find_files("%s/var/lib/containers/storage/*-containers/{,volatile-}containers.json", root);

        for (size_t i = 0, j; i < lists.gl_pathc; i++) {
                json_auto_t *list = json_load_file(lists.gl_pathv[i], 0, NULL);
                const json_t *container;
                char path[PATH_MAX];

                json_array_foreach(list, j, container) {
                        const char *name =
                                json_string_value(json_array_get(json_object_get(container, "names"), 0));

                        if (!name || strcmp(string_at(container, "id"), id) != 0)
                                continue;
                        *strrchr(lists.gl_pathv[i], '/') = '\0';
                        snprintf(path, sizeof(path), "%s/%s/userdata/config.json", lists.gl_pathv[i], id);
                        json_auto_t *spec = json_load_file(path, RUNTIME_JSON_FLAGS, NULL);
                        take_name(plate, name);
                        take_group_label(plate, json_object_get(spec, "annotations"));
                        read_podman_database(root, id, plate);
                        return;
                }
        }
}

/* A file that is called by the name holds the id. */
static void read_nerdctl(const char *root, const char *id, ContainerName *plate) {
        _cleanup_(globfree) glob_t found = find_files("%s/var/lib/nerdctl/*/names/*/*", root);

        for (size_t i = 0; i < found.gl_pathc && !plate->name[0]; i++) {
                char owner[CONTAINER_NAME_MAX];

                if (file_read(AT_FDCWD, found.gl_pathv[i], owner, sizeof(owner)) > 0 &&
                    strncmp(owner, id, strlen(id)) == 0)
                        take_name(plate, strrchr(found.gl_pathv[i], '/') + 1);
        }
}

ContainerName container_name_read(const char *root, const RuntimeLayout *layout) {
        ContainerName plate = { 0 };

        if (layout->pod_uid[0])
                read_pod(root, layout->pod_uid, &plate);
        if (layout->kind == RUNTIME_POD)
                memcpy(plate.name, plate.pod, sizeof(plate.name));
        else if (layout->kind == RUNTIME_POD_CONTAINER || layout->kind == RUNTIME_DETACHED_CONTAINER)
                read_pod_container(root, layout->id, &plate);
        else if (layout->kind == RUNTIME_DOCKER)
                read_docker(root, layout->id, &plate);
        else if (layout->kind == RUNTIME_PODMAN)
                read_podman(root, layout->id, &plate);
        else if (layout->kind == RUNTIME_NERDCTL)
                read_nerdctl(root, layout->id, &plate);
        else if (layout->kind == RUNTIME_NOMAD || layout->kind == RUNTIME_LXC)
                take_name(&plate, layout->id);
        /* It runs a whole system, which outlives any of its processes. */
        if (layout->kind == RUNTIME_LXC)
                plate.restart = RESTART_ALWAYS;
        return plate;
}

Names names_read_for_path(const char *path) {
        RuntimeLayout pod = pod_around(path), container = container_around(path);
        Names names = { 0 };

        /* A user may call a cgroup anything. */
        if (path_is_within(path, "/user.slice"))
                return names;
        ContainerName plate = container_name_read("", &container);
        free(plate.description);
        memcpy(names.container, plate.name, sizeof(names.container));
        if (pod.kind == RUNTIME_POD)
                read_pod("", pod.id, &plate);
        memcpy(names.pod, plate.pod, sizeof(names.pod));
        return names;
}
