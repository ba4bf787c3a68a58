/* SPDX-License-Identifier: MIT */
#pragma once

/* Each test runs in an empty directory of its own, which stands for /etc/reliefd. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "config/load.h"

#define MAIN_FILE "reliefd.ini"
/* Two lines that name an empty role, so that a test does not depend on a shipped one. */
#define BARE "[daemon]\nrole = bare\n"
/* Three lines: the least that a rule needs. */
#define RULE(name) "[rule " name "]\nwatch = host\nwhen = io some 100ms/1s\n"

int fixture_setup(void **state);
int fixture_teardown(void **state);
#define CONFIG_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)

void write_bytes(const char *path, const char *bytes, size_t size);
void write_file(const char *path, const char *text);

/* Whatever the functions below return lives until the end of the test. */

void *scratch(size_t size); /* zeroed */
__attribute__((format(printf, 1, 2))) char *formatted(const char *format, ...);
/* BEFORE0AFTER BEFORE1AFTER ..., with nothing between them. */
const char *numbered(const char *before, const char *after, unsigned count);
const char *repeated(char letter, size_t count);

typedef struct Loaded {
        const Config *config;
        const char *messages;
} Loaded;

Loaded load_source(ConfigSource source);
/* These write the main file first. */
Loaded try_load(const char *text);
const Config *load(const char *text);      /* fails the test on any message */
const char *errors_of(const char *text);   /* fails it unless the text is refused */
const char *warnings_of(const char *text); /* fails it if the text is refused */

const char *printed(const Config *config);
const Rule *rule_named(const Config *config, const char *name);
const Action *action_named(const Config *config, const char *name);
/* The texts, each followed by a space. */
const char *patterns_in(const Config *config, PatternRange range);

void assert_contains(const char *text, const char *part);
/* That there is just one message, at this line of the main file. */
void assert_one_message(const char *messages, unsigned line, const char *part);
