/* SPDX-License-Identifier: MIT */
#pragma once

/* What runs on this host, as far as it bears on a role and its groups. */

#include <jansson.h>
#include <stdbool.h>

typedef struct Inventory {
        json_t *cgroups;   /* the paths of those with processes, outside containers */
        json_t *listeners; /* a TCP port by the path of each system service that listens on one */
        json_t *timers;    /* each active timer, by the service that it starts */
        unsigned n_containers;
        bool has_swap;
} Inventory;

/* Exits if there is no cgroup v2 or no systemd. */
void inventory_init(Inventory *inventory);
void inventory_deinit(Inventory *inventory);
