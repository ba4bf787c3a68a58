/* SPDX-License-Identifier: MIT */

/* Whatever loads must print as a file that loads to the same. */

#include "common/model/membership.h"
#include "config/load.h"
#include "tests/fuzz/fuzz.h"

static char *reprint(const void *bytes, size_t size, FILE *messages) {
        char *text = NULL;
        size_t length;

        put_file("reliefd.ini", bytes, size);
        Config *config = config_load(&(ConfigSource){ .path = "reliefd.ini" }, messages);
        if (!config)
                return NULL;
        FILE *out = open_memstream(&text, &length);
        config_print(config, out);
        fclose(out);
        membership_of(config, "/batch.slice/job.service/web.service", NULL, strlen("/batch.slice"));
        config_free(config);
        return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
        char *first = reprint(data, size, nowhere());
        char *second = first ? reprint(first, strlen(first), nowhere()) : NULL;

        REQUIRE(!first || (second && strcmp(first, second) == 0));
        free(first);
        free(second);
        return 0;
}
