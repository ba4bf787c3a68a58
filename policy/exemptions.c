/* SPDX-License-Identifier: MIT */

#include "policy/exemptions.h"

#include <stdio.h>
#include <string.h>

/* The path's own entry, or a free one; EXEMPTIONS_MAX if there is neither. */
static unsigned index_for(const Exemptions *exemptions, const char *path, uint64_t now_usec) {
        unsigned index = EXEMPTIONS_MAX;

        for (unsigned i = EXEMPTIONS_MAX; i-- > 0;) {
                if (strcmp(exemptions->table[i].path, path) == 0)
                        return i;
                if (now_usec >= exemptions->table[i].until_usec)
                        index = i;
        }
        return index;
}

bool exemptions_have_room(const Exemptions *exemptions, const char *path, uint64_t now_usec) {
        return index_for(exemptions, path, now_usec) < EXEMPTIONS_MAX;
}

void exemptions_add(Exemptions *exemptions, const char *path, uint64_t now_usec, uint64_t duration_usec) {
        Exemption *entry = &exemptions->table[index_for(exemptions, path, now_usec)];

        *entry = (Exemption){ .until_usec = now_usec + duration_usec };
        snprintf(entry->path, sizeof(entry->path), "%s", path);
        exemptions->n_added++;
        exemptions->last_until_usec = max_u64(exemptions->last_until_usec, entry->until_usec);
}

bool exemptions_cover(const Exemptions *exemptions, const char *path, uint64_t now_usec) {
        for (unsigned i = 0; i < EXEMPTIONS_MAX && now_usec < exemptions->last_until_usec; i++) {
                const Exemption *entry = &exemptions->table[i];

                if (now_usec < entry->until_usec &&
                    (path_is_within(path, entry->path) || path_is_within(entry->path, path)))
                        return true;
        }
        return false;
}

void exemptions_each(const Exemptions *exemptions, uint64_t now_usec, ExemptionVisitor visit,
                     void *userdata) {
        for (const Exemption *entry = exemptions->table; entry < exemptions->table + EXEMPTIONS_MAX; entry++)
                if (now_usec < entry->until_usec)
                        visit(entry->path, entry->until_usec - now_usec, userdata);
}
