/* SPDX-License-Identifier: MIT */
#include "common/model/identity.h"

#include <string.h>

const char *const restart_names[RESTART_COUNT] = { "unknown", "never", "on-failure", "always" };

Restart restart_by_name(const char *name) {
        for (Restart restart = 0; restart < RESTART_COUNT; restart++)
                if (strcmp(name, restart_names[restart]) == 0)
                        return restart;
        return RESTART_UNKNOWN;
}
