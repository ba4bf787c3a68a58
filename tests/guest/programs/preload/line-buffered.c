/* Makes a program write each line of its log at once, so that the log can be read while it runs. */
#include <dlfcn.h>
#include <stdio.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
FILE *fopen(const char *path, const char *mode) {
        FILE *(*real_fopen)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");

        FILE *file = real_fopen(path, mode);
        if (file && mode[0] == 'w')
                setlinebuf(file);
        return file;
}
