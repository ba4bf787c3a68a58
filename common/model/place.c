/* SPDX-License-Identifier: MIT */
#include "common/model/place.h"

#include <stdio.h>
#include <string.h>

#define HEX "0123456789abcdef"
#define CONTAINER_ID_LENGTH 64
#define UUID_LENGTH 36
#define STATIC_POD_UID_LENGTH 32

static Place place_with_id(PlaceKind kind, const char *id, size_t length) {
        Place place = { .kind = kind };

        snprintf(place.id, sizeof(place.id), "%.*s", (int)length, id);
        return place;
}

/* What follows the prefix, or NULL. */
static const char *after(const char *text, const char *prefix) {
        return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* podUID under the kubelet's cgroupfs driver, and kubepods-QOS-podUID.slice under its systemd driver. */
static Place as_pod(const char *path, const char *name) {
        const char *last_word = strrchr(name, '-'), *suffix = "", *uid = after(name, "pod");

        if (!uid && last_word) {
                uid = after(last_word, "-pod");
                suffix = ".slice";
        }
        size_t length = uid ? strspn(uid, HEX "-_") : 0;
        if ((length != UUID_LENGTH && length != STATIC_POD_UID_LENGTH) || strcmp(uid + length, suffix) != 0 ||
            !memmem(path, name - path, "kubepods", strlen("kubepods")))
                return (Place){ 0 };

        Place place = place_with_id(PLACE_POD, uid, length);
        for (char *underscore; (underscore = strchr(place.id, '_'));)
                *underscore = '-';
        return place;
}

static Place as_container(const char *path, const char *name, bool is_in_pod) {
        static const struct {
                const char *parent; /* NULL: any */
                const char *prefix;
                const char *suffix;
                PlaceKind outside_pods;
        } forms[] = {
                { NULL, "docker-", ".scope", PLACE_DOCKER },
                { "/docker/", "", "", PLACE_DOCKER },
                { NULL, "libpod-", ".scope", PLACE_PODMAN },
                { NULL, "libpod-", "", PLACE_PODMAN },
                { NULL, "cri-containerd-", ".scope", PLACE_NONE },
                { NULL, "crio-", ".scope", PLACE_NONE },
                { NULL, "crio-", "", PLACE_NONE },
                { NULL, "", "", PLACE_NONE },
        };

        for (size_t i = 0; i < ELEMENTSOF(forms); i++) {
                const char *id = after(name, forms[i].prefix);

                if (id && strspn(id, HEX) == CONTAINER_ID_LENGTH &&
                    strcmp(id + CONTAINER_ID_LENGTH, forms[i].suffix) == 0 &&
                    (!forms[i].parent || after(path, forms[i].parent) == name))
                        return place_with_id(is_in_pod ? PLACE_POD_CONTAINER : forms[i].outside_pods, id,
                                             CONTAINER_ID_LENGTH);
        }
        return (Place){ 0 };
}

/* ALLOCATION.TASK.scope */
static Place as_nomad_task(const char *name) {
        const char *suffix = strrchr(name, '.');

        if (strspn(name, HEX "-") != UUID_LENGTH || name[UUID_LENGTH] != '.' ||
            suffix <= name + UUID_LENGTH + 1 || strcmp(suffix, ".scope") != 0)
                return (Place){ 0 };
        return place_with_id(PLACE_NOMAD, name + UUID_LENGTH + 1, suffix - name - UUID_LENGTH - 1);
}

Place place_of_cgroup(const char *path, const Identity *above) {
        const char *name = strrchr(path, '/') + 1;

        if (above)
                return above->container_length == 0 ? as_container(path, name, true) : (Place){ 0 };
        if (after(path, "/nomad.slice/") && as_nomad_task(name).kind != PLACE_NONE)
                return as_nomad_task(name);
        Place pod = as_pod(path, name);
        return pod.kind != PLACE_NONE ? pod : as_container(path, name, false);
}

Place pod_around(const char *path) {
        char ancestor[CGROUP_PATH_MAX];
        Place place = { 0 };

        for (const char *end = path; *end && place.kind == PLACE_NONE;) {
                const char *name = end + 1;

                end = strchrnul(name, '/');
                snprintf(ancestor, sizeof(ancestor), "%.*s", (int)(end - path), path);
                place = as_pod(ancestor, ancestor + (name - path));
        }
        return place;
}

Identity identity_of_place(const Place *place, const char *path, const Identity *above) {
        Identity identity = above ? *above : (Identity){ 0 };

        if (place->kind == PLACE_POD) {
                identity.pod_length = strlen(path);
                identity.awaits_pod_name = true;
        } else {
                identity.container_length = strlen(path);
                identity.awaits_container_name = true;
        }
        return identity;
}
