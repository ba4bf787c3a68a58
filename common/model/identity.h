/* SPDX-License-Identifier: MIT */
#pragma once

/* What an orchestrator calls a cgroup. */

#include "common/model/config.h"

#define GROUP_LABEL "reliefd/group"

#define CGROUP_PATH_MAX 512
#define POD_NAME_MAX 320 /* NAMESPACE/NAME */
#define CONTAINER_NAME_MAX 128

/* Empty where it is in none, or the name is not known. */
typedef struct Names {
        char pod[POD_NAME_MAX];
        char container[CONTAINER_NAME_MAX];
} Names;

/* Of a pod or a container, and shared by the cgroups below it. */
typedef struct Identity {
        uint16_t revision;
        uint16_t pod_length; /* of the path of the pod's cgroup; 0: it is in none */
        uint16_t container_length;
        bool awaits_pod_name; /* a runtime makes the cgroup first, and its files a moment later */
        bool awaits_container_name;
        bool is_critical;
        char label[CONFIG_NAME_MAX]; /* the group that the pod, or a container outside pods, asks for */
        Names names;
} Identity;

static inline Names names_of(const Identity *identity) {
        return identity ? identity->names : (Names){ 0 };
}
