/* SPDX-License-Identifier: MIT */
#pragma once

/* What an orchestrator calls a cgroup. */

#include "common/model/config.h"
#include "common/model/strings.h"

#define GROUP_LABEL "reliefd/group"

#define CGROUP_PATH_MAX 512
#define POD_NAME_MAX 320 /* NAMESPACE/NAME */
#define CONTAINER_NAME_MAX 128
#define SELECTIONS_MAX 16

/* Empty where it is in none, or the name is not known. */
typedef struct Names {
        char pod[POD_NAME_MAX];
        char container[CONTAINER_NAME_MAX];
} Names;

/* After which exits its runtime starts it again. */
typedef enum Restart {
        RESTART_UNKNOWN,
        RESTART_NEVER,
        RESTART_ON_FAILURE,
        RESTART_ALWAYS,
        RESTART_COUNT,
} Restart;

extern const char *const restart_names[RESTART_COUNT];

/* RESTART_UNKNOWN if it is none of those. */
Restart restart_by_name(const char *name);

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
        Restart restart;
        /* Digests of the label: and image: patterns that match. The labels stay out of here, and so out of
         * the records, since they may hold passwords. */
        uint32_t selections[SELECTIONS_MAX];

        /* Of a pod. */
        bool has_request;
        int32_t priority;
        uint64_t request_bytes;
} Identity;

static inline uint64_t names_hash(const Names *names) {
        return text_hash(names->pod) * 31 + text_hash(names->container);
}

static inline Names names_of(const Identity *identity) {
        return identity ? identity->names : (Names){ 0 };
}
