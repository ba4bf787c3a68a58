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

static void take_name_and_label(ContainerName *plate, const char *name, const json_t *labels) {
        const char *label = string_at(labels, GROUP_LABEL);

        copy_whole(plate->name, CONTAINER_NAME_MAX, name, strlen(name));
        copy_whole(plate->label, sizeof(plate->label), label, strlen(label));
}

static void read_docker(const char *root, const char *id, ContainerName *plate) {
        char path[PATH_MAX];

        snprintf(path, sizeof(path), "%s/var/lib/docker/containers/%s/config.v2.json", root, id);
        json_auto_t *container = json_load_file(path, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
        const char *name = string_at(container, "Name");
        take_name_and_label(plate, name + (name[0] == '/'),
                            json_object_get(json_object_get(container, "Config"), "Labels"));
}

/* Podman keeps labels in a database of its own, and annotations in a file. */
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
                        json_auto_t *spec =
                                json_load_file(path, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
                        take_name_and_label(plate, name, json_object_get(spec, "annotations"));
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
                        take_name_and_label(plate, strrchr(found.gl_pathv[i], '/') + 1, NULL);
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
                take_name_and_label(&plate, layout->id, NULL);
        return plate;
}
