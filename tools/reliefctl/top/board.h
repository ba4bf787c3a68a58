/* SPDX-License-Identifier: MIT */
#pragma once

/* Each cgroup's figures over the last second, from the daemon's own sensor, which passes over idle ones. */

#include <jansson.h>

#include "sense/sensor.h"

#define HISTORY_SECONDS 8

typedef enum Figure {
        FIGURE_STALL = RESOURCE_COUNT, /* the worst of the three before it */
        FIGURE_MEMORY_BYTES,
        FIGURE_DISK_BYTES_PER_SEC,
        FIGURE_CPUS,
        FIGURE_COUNT,
} Figure;

typedef struct Row {
        uint64_t id;
        uint64_t counted_usec;
        uint64_t stall_usec[RESOURCE_COUNT];
        uint64_t cpu_usec;
        uint64_t disk_bytes;
        unsigned n_idle_seconds; /* it is idle from HISTORY_SECONDS on */
        double figures[FIGURE_COUNT];
        double history[HISTORY_SECONDS]; /* of FIGURE_STALL, the latest last */
} Row;

typedef struct Board {
        Cgroupfs fs;
        Config *config; /* the daemon's, or an empty one */
        Sensor sensor;
        json_t *daemon; /* its answer to "holds"; NULL if there is none */
        Row rows[CGROUPS_MAX];
} Board;

/* Exits if the host cannot be watched. */
void board_init(Board *board);
void board_update(Board *board);

/* "" if it is in none. */
const char *board_group(const Board *board, Slot slot);

/* The step that is in force on it; "" if there is none. */
const char *board_hold(const Board *board, Slot slot);

json_t *board_json(const Board *board);
