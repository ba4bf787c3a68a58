/* SPDX-License-Identifier: MIT */
#pragma once

/* Where a configuration is to be read from. */

#include <stdbool.h>

typedef struct ConfigSource {
        const char *path;   /* the main file; roles/ and conf.d/ are beside it */
        bool may_be_absent; /* true of the default path: the built-in role then runs */
        const char *merged; /* what config_print() wrote, in place of all files; `path` then only names it */
        bool dry_run;       /* forces mode = observe */
} ConfigSource;
