/* SPDX-License-Identifier: MIT */
#pragma once

/* Where orchestrators keep their pods and containers in the cgroup tree. */

#include "common/model/identity.h"

#define POD_UID_MAX 40
#define CONTAINER_ID_LENGTH 64

typedef enum RuntimeKind {
        RUNTIME_NONE,
        RUNTIME_POD,
        RUNTIME_POD_CONTAINER,
        RUNTIME_DETACHED_CONTAINER, /* a pod's, outside the pod's cgroup */
        RUNTIME_DOCKER,
        RUNTIME_PODMAN,
        RUNTIME_NERDCTL,
        RUNTIME_NOMAD,
        RUNTIME_LXC,
} RuntimeKind;

typedef struct RuntimeLayout {
        RuntimeKind kind;
        char id[CONTAINER_NAME_MAX]; /* a pod's UID, a container's id, or its name under Nomad and LXC */
        char pod_uid[POD_UID_MAX];   /* of a pod or a detached container */
} RuntimeLayout;

/* Of this very cgroup. `above` is its parent's identity, or NULL. What runs inside a container makes its own
 * cgroups, so nothing there is recognised. */
RuntimeLayout runtime_layout_of(const char *path, const Identity *above);

/* The UID of the pod that the cgroup is, lies in or is detached from, as an id; RUNTIME_NONE if there is
 * none. */
RuntimeLayout pod_around(const char *path);

/* The container that the cgroup is or lies in, whoever made it; RUNTIME_NONE if there is none. */
RuntimeLayout container_around(const char *path);

/* Or in a step of an image's build. */
bool path_is_in_container(const char *path);

/* Where the first container's id starts in the text, or NULL. */
const char *container_id_in(const char *text);

/* The kubelet runs it from a file, and counts it as critical. */
bool layout_is_of_static_pod(const RuntimeLayout *layout);

/* The identity of a new place, still without its name. */
Identity identity_of_layout(const RuntimeLayout *layout, const char *path, const Identity *above);

/* The user in whose slice the cgroup lies, or -1. */
int64_t path_user_id(const char *path);
