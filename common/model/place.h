/* SPDX-License-Identifier: MIT */
#pragma once

/* Where orchestrators keep their pods and containers in the cgroup tree. */

#include "common/model/identity.h"

#define POD_UID_MAX 40

typedef enum PlaceKind {
        PLACE_NONE,
        PLACE_POD,
        PLACE_POD_CONTAINER,
        PLACE_DOCKER,
        PLACE_PODMAN,
        PLACE_NOMAD,
} PlaceKind;

typedef struct Place {
        PlaceKind kind;
        char id[CONTAINER_NAME_MAX]; /* a pod's UID, a container's id, or a Nomad task's name */
} Place;

/* Of this very cgroup. `above` is its parent's identity, or NULL. What runs inside a container makes its own
 * cgroups, so nothing there is recognised. */
Place place_of_cgroup(const char *path, const Identity *above);

/* The UID of the pod that the cgroup is or lies in, as an id; PLACE_NONE if there is none. */
Place pod_around(const char *path);

/* The identity of a new place, still without its name. */
Identity identity_of_place(const Place *place, const char *path, const Identity *above);
