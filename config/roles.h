/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>

/* A file of config/roles/, built in so that the role works with nothing installed. */
typedef struct ShippedRole {
        const char *name;
        const char *path; /* of the installed copy, for messages */
        const char *text;
} ShippedRole;

/* Written by embed-roles.sh. */
extern const ShippedRole shipped_roles[];
extern const size_t n_shipped_roles;
