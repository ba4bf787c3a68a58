#pragma once

#include <stdint.h>

/* "--NAME VALUE", stored through whichever pointer is set. */
typedef struct Option {
        const char *name;
        uint64_t *number;
        const char **text;
} Option;

/* The table ends with an entry that has no name. Exits on a mistake. */
void options_parse(int argc, char *argv[], const Option *options);
