/* SPDX-License-Identifier: MIT */
#pragma once

#include <ftw.h>
#include <stdio.h>

static inline int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
        (void)info, (void)type, (void)walk;
        return remove(path);
}

/* With all that is in it. */
static inline int remove_folder(const char *path) {
        return nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
