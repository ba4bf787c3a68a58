/* SPDX-License-Identifier: MIT */
#pragma once

#include "config/load.h"

/* The running daemon's, or else what the files say. NULL if those have a mistake, which is not told. */
Config *config_in_force(void);

static inline void config_release(Config **config) {
        config_free(*config);
}
