/* SPDX-License-Identifier: MIT */

/* The input is a pattern, a space and a cgroup's path. */

#include "common/base/text.h"
#include "common/model/pattern.h"
#include "common/model/runtime_layout.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
        char *text = strndup((const char *)data, size), *space = strchr(text, ' ');

        if (space && space[1] == '/' && strlen(space + 1) < CGROUP_PATH_MAX) {
                const char *path = space + 1;

                *space = '\0';
                Pattern pattern = { .kind = strchr(text, '/') ? PATTERN_PATH : PATTERN_UNIT, .text = text };
                pattern_matches(&pattern, path);
                pattern_is_anchored(&pattern);
                pod_around(path);
                RuntimeLayout place = runtime_layout_of(path, NULL);
                if (place.kind != RUNTIME_NONE)
                        identity_of_layout(&place, path, NULL);
                for (const char *shown = ESCAPED(path); *shown; shown++)
                        REQUIRE(*shown >= ' ' && *shown <= '~');
        }
        free(text);
        return 0;
}
