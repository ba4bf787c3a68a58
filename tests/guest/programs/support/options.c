#include "options.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

static void option_store(const Option *option, const char *value) {
        char *end;

        if (option->text) {
                *option->text = value;
                return;
        }
        *option->number = strtoull(value, &end, 10);
        if (end == value || *end != '\0')
                errx(EXIT_FAILURE, "%s needs a number, not \"%s\"", option->name, value);
}

void options_parse(int argc, char *argv[], const Option *options) {
        for (int i = 1; i < argc; i += 2) {
                const Option *option = options;

                while (option->name && strcmp(option->name, argv[i]) != 0)
                        option++;
                if (!option->name)
                        errx(EXIT_FAILURE, "unknown option %s", argv[i]);
                if (i + 1 == argc)
                        errx(EXIT_FAILURE, "%s needs a value", argv[i]);
                option_store(option, argv[i + 1]);
        }
}
