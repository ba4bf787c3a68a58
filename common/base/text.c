/* SPDX-License-Identifier: MIT */
#include "common/base/text.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/model/units.h"

void text_add(Text *text, const char *format, ...) {
        va_list arguments;

        va_start(arguments, format);
        int length = vsnprintf(text->buffer + text->length, text->size - text->length, format, arguments);
        va_end(arguments);
        if (length > 0)
                text->length = min_u64(text->length + length, text->size - 1);
}

void text_add_escaped(Text *text, const char *name) {
        for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
                if (*c < ' ' || *c > '~')
                        text_add(text, "\\x%02x", *c);
                else if (text->length + 1 < text->size)
                        text->buffer[text->length++] = (char)*c;
        }
        text->buffer[text->length] = '\0';
}

void text_add_bytes(Text *text, uint64_t bytes) {
        if (bytes >= GIB(1))
                text_add(text, "%.1f GiB", (double)bytes / GIB(1));
        else if (bytes >= MIB(1))
                text_add(text, "%.0f MiB", (double)bytes / MIB(1));
        else
                text_add(text, "%.0f KiB", (double)bytes / KIB(1));
}

void text_add_duration(Text *text, uint64_t usec) {
        if (usec >= 48 * MINUTES(60))
                text_add(text, "%.0f days", (double)usec / (24 * MINUTES(60)));
        else if (usec >= 3 * MINUTES(60))
                text_add(text, "%.0f h", (double)usec / MINUTES(60));
        else if (usec >= MINUTES(2))
                text_add(text, "%.0f min", (double)usec / MINUTES(1));
        else if (usec >= SEC(1))
                text_add(text, "%.*f s", usec < SEC(10) && usec % SEC(1) != 0, (double)usec / SEC(1));
        else
                text_add(text, "%.0f ms", (double)usec / MSEC(1));
}
