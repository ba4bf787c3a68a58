/* SPDX-License-Identifier: MIT */
#include "common/model/runtime_layout.h"

#include <stdio.h>
#include <string.h>

#include "common/model/strings.h"

#define HEX "0123456789abcdef"
#define UUID_LENGTH 36
#define STATIC_POD_UID_LENGTH 32

static RuntimeLayout layout_with_id(RuntimeKind kind, const char *id, size_t length) {
        RuntimeLayout layout = { .kind = kind };

        /* A part of a name might match a pattern that the whole does not. */
        if (length < sizeof(layout.id))
                memcpy(layout.id, id, length);
        return layout;
}

static bool is_container_id(const char *id, const char *suffix) {
        return id && strspn(id, HEX) == CONTAINER_ID_LENGTH && strcmp(id + CONTAINER_ID_LENGTH, suffix) == 0;
}

/* podUID under the kubelet's cgroupfs driver, and kubepods-QOS-podUID.slice under its systemd driver. The
 * name is the part of the path from `name` to `end`. */
static RuntimeLayout as_pod(const char *path, const char *name, const char *end) {
        const char *last_word = memrchr(name, '-', end - name), *suffix = "", *uid = text_after(name, "pod");

        if (!uid && last_word) {
                uid = text_after(last_word, "-pod");
                suffix = ".slice";
        }
        size_t length = uid ? strspn(uid, HEX "-_") : 0;
        if ((length != UUID_LENGTH && length != STATIC_POD_UID_LENGTH) ||
            text_after(uid + length, suffix) != end ||
            !memmem(path, uid - path, "kubepods", strlen("kubepods")))
                return (RuntimeLayout){ 0 };

        RuntimeLayout layout = layout_with_id(RUNTIME_POD, uid, length);
        for (char *underscore; (underscore = strchr(layout.id, '_'));)
                *underscore = '-';
        memcpy(layout.pod_uid, layout.id, length);
        return layout;
}

/* POD_SLICE:RUNTIME:ID is how a runtime names a scope to systemd. One that does not use systemd, though the
 * kubelet does, takes it for a relative path, and makes that cgroup near its own. */
static RuntimeLayout as_detached_container(const char *name) {
        const char *first_colon = strchr(name, ':'), *last_colon = strrchr(name, ':');

        if (first_colon == last_colon || !is_container_id(last_colon + 1, ""))
                return (RuntimeLayout){ 0 };
        RuntimeLayout layout = as_pod(name, name, first_colon);
        if (layout.kind == RUNTIME_POD) {
                layout.kind = RUNTIME_DETACHED_CONTAINER;
                memcpy(layout.id, last_colon + 1, CONTAINER_ID_LENGTH);
        }
        return layout;
}

static RuntimeLayout as_container(const char *path, const char *name, bool is_in_pod) {
        static const struct {
                const char *parent; /* NULL: any */
                const char *prefix;
                const char *suffix;
                RuntimeKind outside_pods;
        } forms[] = {
                { NULL, "docker-", ".scope", RUNTIME_DOCKER },
                { "/docker/", "", "", RUNTIME_DOCKER },
                { NULL, "libpod-", ".scope", RUNTIME_PODMAN },
                { NULL, "libpod-", "", RUNTIME_PODMAN },
                { NULL, "libpod-payload-", "", RUNTIME_PODMAN }, /* --cgroups=split, as Quadlet runs it */
                { NULL, "nerdctl-", ".scope", RUNTIME_NERDCTL },
                { NULL, "cri-containerd-", ".scope", RUNTIME_NONE },
                { NULL, "crio-", ".scope", RUNTIME_NONE },
                { NULL, "crio-", "", RUNTIME_NONE },
                { NULL, "", "", RUNTIME_NONE },
        };

        for (size_t i = 0; i < ELEMENTSOF(forms); i++) {
                const char *id = text_after(name, forms[i].prefix);

                if (is_container_id(id, forms[i].suffix) &&
                    (!forms[i].parent || text_after(path, forms[i].parent) == name))
                        return layout_with_id(is_in_pod ? RUNTIME_POD_CONTAINER : forms[i].outside_pods, id,
                                              CONTAINER_ID_LENGTH);
        }
        return (RuntimeLayout){ 0 };
}

/* /lxc.payload.NAME, and Proxmox's /lxc/NUMBER. */
static RuntimeLayout as_lxc_container(const char *path) {
        const char *name = text_after(path, "/lxc.payload.") ?: text_after(path, "/lxc/");

        return name && !strchr(name, '/') ? layout_with_id(RUNTIME_LXC, name, strlen(name))
                                          : (RuntimeLayout){ 0 };
}

/* ALLOCATION.TASK.scope */
static RuntimeLayout as_nomad_task(const char *name) {
        const char *suffix = strrchr(name, '.');

        if (strspn(name, HEX "-") != UUID_LENGTH || name[UUID_LENGTH] != '.' ||
            suffix <= name + UUID_LENGTH + 1 || strcmp(suffix, ".scope") != 0)
                return (RuntimeLayout){ 0 };
        return layout_with_id(RUNTIME_NOMAD, name + UUID_LENGTH + 1, suffix - name - UUID_LENGTH - 1);
}

RuntimeLayout runtime_layout_of(const char *path, const Identity *above) {
        const char *name = strrchr(path, '/') + 1;

        if (above)
                return above->container_length == 0 ? as_container(path, name, true) : (RuntimeLayout){ 0 };
        RuntimeLayout layout =
                text_after(path, "/nomad.slice/") ? as_nomad_task(name) : as_lxc_container(path);
        if (layout.kind == RUNTIME_NONE)
                layout = as_pod(path, name, name + strlen(name));
        if (layout.kind == RUNTIME_NONE)
                layout = as_detached_container(name);
        return layout.kind != RUNTIME_NONE ? layout : as_container(path, name, false);
}

RuntimeLayout pod_around(const char *path) {
        char ancestor[CGROUP_PATH_MAX];
        RuntimeLayout layout = { 0 };

        for (const char *end = path; *end && layout.kind == RUNTIME_NONE;) {
                const char *name = end + 1;

                end = strchrnul(name, '/');
                snprintf(ancestor, sizeof(ancestor), "%.*s", (int)(end - path), path);
                name = ancestor + (name - path);
                layout = as_pod(ancestor, name, name + strlen(name));
                if (layout.kind == RUNTIME_NONE)
                        layout = as_detached_container(name);
        }
        return layout.kind == RUNTIME_NONE
                       ? layout
                       : layout_with_id(RUNTIME_POD, layout.pod_uid, strlen(layout.pod_uid));
}

RuntimeLayout container_around(const char *path) {
        char ancestor[CGROUP_PATH_MAX];
        const Identity *above = NULL, pod = { 0 };

        for (const char *end = path; end[0] && end[1];) {
                end = strchrnul(end + 1, '/');
                snprintf(ancestor, sizeof(ancestor), "%.*s", (int)(end - path), path);
                RuntimeLayout layout = runtime_layout_of(ancestor, above);

                if (layout.kind == RUNTIME_POD)
                        above = &pod;
                else if (layout.kind != RUNTIME_NONE)
                        return layout;
        }
        return (RuntimeLayout){ 0 };
}

bool path_is_in_container(const char *path) {
        /* The steps of a build have no names: BuildKit's under either cgroup driver, and Buildah's. */
        return container_around(path).kind != RUNTIME_NONE || strstr(path, ".slice:docker:") ||
               strstr(path, "/buildkit/") || strstr(path, "-buildah-");
}

const char *container_id_in(const char *text) {
        for (size_t length; *text; text += length ?: 1)
                if ((length = strspn(text, HEX)) == CONTAINER_ID_LENGTH)
                        return text;
        return NULL;
}

bool layout_is_of_static_pod(const RuntimeLayout *layout) {
        return strlen(layout->pod_uid) == STATIC_POD_UID_LENGTH;
}

Identity identity_of_layout(const RuntimeLayout *layout, const char *path, const Identity *above) {
        Identity identity = above ? *above : (Identity){ 0 };

        /* A detached container stands for its pod too. */
        if (layout->pod_uid[0]) {
                identity.pod_length = strlen(path);
                identity.awaits_pod_name = true;
                identity.is_critical = layout_is_of_static_pod(layout);
                identity.has_request = strstr(path, "besteffort") != NULL; /* of nothing */
        }
        if (layout->kind != RUNTIME_POD) {
                identity.container_length = strlen(path);
                identity.awaits_container_name = true;
        }
        return identity;
}

int64_t path_user_id(const char *path) {
        static const char prefix[] = "/user.slice/user-", suffix[] = ".slice/";
        int64_t id = 0;

        if (strncmp(path, prefix, strlen(prefix)) != 0)
                return -1;
        const char *digits = path + strlen(prefix), *end = digits;
        for (; *end >= '0' && *end <= '9' && id <= UINT32_MAX; end++)
                id = 10 * id + (*end - '0');
        return end > digits && strncmp(end, suffix, strlen(suffix)) == 0 ? id : -1;
}
