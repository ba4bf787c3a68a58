/* SPDX-License-Identifier: MIT */
#include "tests/unit/config/fixture.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/arena.h"
#include "tests/unit/folder.h"

typedef struct Kept {
        struct Kept *older;
        Config *config;
} Kept;

static Arena arena;
static Kept *kept;
static char *directory;

int fixture_setup(void **state) {
        (void)state;
        directory = formatted("%s/reliefd-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
        if (!mkdtemp(directory) || chdir(directory) < 0 || mkdir("roles", 0700) < 0 ||
            mkdir("conf.d", 0700) < 0)
                return -1;
        write_file("roles/bare.ini", "");
        return 0;
}

int fixture_teardown(void **state) {
        int result = chdir("/") < 0 ? -1 : remove_folder(directory);

        (void)state;
        for (; kept; kept = kept->older)
                config_free(kept->config);
        arena_deinit(&arena);
        return result;
}

void write_bytes(const char *path, const char *bytes, size_t size) {
        /* ext4 flushes a file that is truncated and written again, which is slow. */
        unlink(path);
        FILE *file = fopen(path, "we");

        assert_non_null(file);
        assert_int_equal(fwrite(bytes, 1, size, file), size);
        assert_int_equal(fclose(file), 0);
}

void write_file(const char *path, const char *text) {
        write_bytes(path, text, strlen(text));
}

void *scratch(size_t size) {
        return arena_alloc(&arena, size);
}

static char *keep(char *allocated) {
        char *text = arena_strdup(&arena, allocated);

        free(allocated);
        return text;
}

char *formatted(const char *format, ...) {
        va_list arguments;
        char *text;

        va_start(arguments, format);
        assert_true(vasprintf(&text, format, arguments) >= 0);
        va_end(arguments);
        return keep(text);
}

const char *numbered(const char *before, const char *after, unsigned count) {
        char *text;
        size_t size;
        FILE *out = open_memstream(&text, &size);

        for (unsigned i = 0; i < count; i++)
                fprintf(out, "%s%u%s", before, i, after);
        fclose(out);
        return keep(text);
}

const char *repeated(char letter, size_t count) {
        return memset(scratch(count + 1), letter, count);
}

Loaded load_source(ConfigSource source) {
        char *text;
        size_t size;
        FILE *out = open_memstream(&text, &size);
        Kept entry = { kept, config_load(&source, out) };

        fclose(out);
        kept = arena_copy(&arena, &entry, sizeof(entry));
        return (Loaded){ entry.config, keep(text) };
}

Loaded try_load(const char *text) {
        write_file(MAIN_FILE, text);
        return load_source((ConfigSource){ .path = MAIN_FILE });
}

const Config *load(const char *text) {
        Loaded loaded = try_load(text);

        assert_string_equal(loaded.messages, "");
        assert_non_null(loaded.config);
        return loaded.config;
}

const char *errors_of(const char *text) {
        Loaded loaded = try_load(text);

        if (loaded.config)
                fail_msg("accepted:\n%s", text);
        return loaded.messages;
}

const char *warnings_of(const char *text) {
        Loaded loaded = try_load(text);

        if (!loaded.config)
                fail_msg("refused:\n%s", loaded.messages);
        return loaded.messages;
}

const char *printed(const Config *config) {
        char *text;
        size_t size;
        FILE *out = open_memstream(&text, &size);

        config_print(config, out);
        fclose(out);
        return keep(text);
}

const Rule *rule_named(const Config *config, const char *name) {
        unsigned i = 0;

        while (i < config->n_rules && strcmp(config->rules[i].name, name) != 0)
                i++;
        assert_true(i < config->n_rules);
        return &config->rules[i];
}

const Action *action_named(const Config *config, const char *name) {
        unsigned i = 0;

        while (i < config->n_actions && strcmp(config->actions[i].name, name) != 0)
                i++;
        assert_true(i < config->n_actions);
        return &config->actions[i];
}

const char *patterns_in(const Config *config, PatternRange range) {
        const char *text = "";

        assert_true(range.first + range.count <= config->n_patterns);
        for (unsigned i = 0; i < range.count; i++)
                text = formatted("%s%s ", text, config->patterns[range.first + i].text);
        return text;
}

void assert_contains(const char *text, const char *part) {
        if (!strstr(text, part))
                fail_msg("\"%s\" is not in:\n%s", part, text);
}

void assert_one_message(const char *messages, unsigned line, const char *part) {
        const char *place = formatted(MAIN_FILE ":%u: ", line);

        assert_contains(messages, part);
        if (strncmp(messages, place, strlen(place)) != 0 || strcspn(messages, "\n") + 1 != strlen(messages))
                fail_msg("expected one message, at line %u:\n%s", line, messages);
}
