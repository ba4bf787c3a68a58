/* SPDX-License-Identifier: MIT */

/* Files become sections of text (sources.c, reader.c). Sections of one name are merged here, and then
 * parsed by their kind's table of keys (schema_*.c). No pass stops at a mistake. */

#include "config/load.h"

#include <stdlib.h>
#include <string.h>

#include "config/fingerprint.h"
#include "config/schema.h"
#include "config/sources.h"

static const struct {
        void (*parse)(Parser *parser);
        unsigned most;
} kinds[SECTION_KIND_COUNT] = {
        [SECTION_DAEMON] = { daemon_parse, 1 },        [SECTION_ACTION] = { action_parse, ACTIONS_MAX },
        [SECTION_GROUP] = { group_parse, GROUPS_MAX }, [SECTION_RULE] = { rule_parse, RULES_MAX },
        [SECTION_GATEWAY] = { gateway_parse, 1 },      [SECTION_KUBERNETES] = { kubernetes_parse, 1 },
};

/* The groups are in the order of GROUP_NEVER, GROUP_PROTECTED and GROUP_BATCH. */
static const Section built_in_sections[] = {
        { .kind = SECTION_DAEMON },
        { .kind = SECTION_GROUP, .name = "never" },
        { .kind = SECTION_GROUP, .name = "protected" },
        { .kind = SECTION_GROUP, .name = "batch" },
        { .kind = SECTION_ACTION, .name = "throttle" },
        { .kind = SECTION_ACTION, .name = "reclaim" },
        { .kind = SECTION_ACTION, .name = "freeze" },
        { .kind = SECTION_ACTION, .name = "terminate" },
        { .kind = SECTION_ACTION, .name = "kill" },
};

_Static_assert(ACTIONS_MAX >= GROUPS_MAX, "Loader.merged is sized for actions");
_Static_assert(ACTIONS_MAX >= RULES_MAX, "Loader.merged is sized for actions");

/* What is needed only while loading. */
typedef struct Loader {
        Arena arena;
        Messages messages;
        bool is_merged;
        Section merged[SECTION_KIND_COUNT][ACTIONS_MAX];
        unsigned n_merged[SECTION_KIND_COUNT];
} Loader;

static void merge(Loader *loader, const Section *section) {
        Section *merged = loader->merged[section->kind];
        unsigned *count = &loader->n_merged[section->kind];

        for (unsigned i = 0; i < *count; i++)
                if (strcmp(merged[i].name, section->name) == 0) {
                        merged[i].origin = section->origin;
                        section_append(&merged[i], section->first, section->last);
                        return;
                }
        if (*count < kinds[section->kind].most)
                merged[(*count)++] = *section;
        else
                error_at(&loader->messages, section->origin,
                         "too many %ss: at most %u, with the built-in ones and the role's",
                         section_kind_names[section->kind], *count);
}

/* Names come first, so that a section may refer to one further down. */
static void declare_names(const Loader *loader, Store *store) {
        Config *config = &store->config;

        config->patterns = store->patterns;
        config->groups = store->groups;
        config->actions = store->actions;
        config->rules = store->rules;
        config->n_groups = loader->n_merged[SECTION_GROUP];
        config->n_actions = loader->n_merged[SECTION_ACTION];
        config->n_rules = loader->n_merged[SECTION_RULE];

        for (unsigned i = 0; i < config->n_groups; i++)
                memcpy(store->groups[i].name, loader->merged[SECTION_GROUP][i].name, CONFIG_NAME_MAX);
        for (unsigned i = 0; i < config->n_actions; i++)
                memcpy(store->actions[i].name, loader->merged[SECTION_ACTION][i].name, CONFIG_NAME_MAX);
        for (unsigned i = 0; i < config->n_rules; i++)
                memcpy(store->rules[i].name, loader->merged[SECTION_RULE][i].name, CONFIG_NAME_MAX);
}

static void for_each_section(Loader *loader, Store *store, SectionKind kind, void (*visit)(Parser *parser)) {
        for (unsigned i = 0; i < loader->n_merged[kind]; i++)
                visit(&(Parser){
                        .store = store,
                        .messages = &loader->messages,
                        .section = &loader->merged[kind][i],
                        .index = i,
                        .is_merged = loader->is_merged,
                });
}

/* This bounds the time that matching takes, and keeps the printed configuration small enough to load. */
static void check_size_of_patterns(const Config *config, Messages *messages) {
        size_t bytes = 0;

        for (unsigned i = 0; i < config->n_patterns; i++) {
                const Pattern *pattern = &config->patterns[i];

                bytes += strlen(pattern->text);
                if (bytes > ALL_PATTERNS_BYTES_MAX) {
                        error_at(messages, (Origin){ .file = pattern->file, .line = pattern->line },
                                 "the patterns are too long: at most 256 KiB in all");
                        return;
                }
        }
}

/* Returns false if memory has run out. */
static bool load_into(Loader *loader, Store *store, const ConfigSource *source) {
        Config *config = &store->config;

        loader->messages.arena = &loader->arena;
        loader->is_merged = source->merged;
        SectionList sections = read_sources(source, config->role, &loader->messages);
        for (size_t i = 0; i < ELEMENTSOF(built_in_sections); i++)
                merge(loader, &built_in_sections[i]);
        for (const Section *section = sections.first; section; section = section->next)
                merge(loader, section);

        declare_names(loader, store);
        for (SectionKind kind = 0; kind < SECTION_KIND_COUNT; kind++)
                for_each_section(loader, store, kind, kinds[kind].parse);
        /* After a mistake, a group may only seem unused. */
        if (loader->messages.n_errors == 0)
                for_each_section(loader, store, SECTION_GROUP, group_check_use);
        if (loader->arena.exhausted || store->strings.exhausted)
                return false;
        check_size_of_patterns(config, &loader->messages);

        if (source->dry_run)
                config->mode = MODE_OBSERVE;
        for (unsigned i = 0; i < config->n_rules && loader->messages.n_errors == 0; i++) {
                store->rules[i].mode = min_u64(store->own_rule_modes[i], config->mode);
                if (!fingerprint_rule(store, i))
                        return false;
        }
        return true;
}

Config *config_load(const ConfigSource *source, FILE *messages) {
        Store *store = calloc(1, sizeof(*store));
        Loader *loader = calloc(1, sizeof(*loader));
        bool had_memory = store && loader && load_into(loader, store, source);
        bool is_valid = had_memory && loader->messages.n_errors == 0;

        if (had_memory)
                messages_print(&loader->messages, messages);
        else
                fprintf(messages, "%s:0: out of memory\n", source->path);
        if (loader)
                arena_deinit(&loader->arena);
        free(loader);

        if (is_valid)
                return &store->config;
        config_free((Config *)store);
        return NULL;
}

void config_free(Config *config) {
        Store *store = (Store *)config;

        if (store)
                arena_deinit(&store->strings);
        free(store);
}

static void print_sections(const Config *config, FILE *out, ShownUrls shown_urls) {
        const Store *store = (const Store *)config;
        Printer printer = { .store = store, .out = out, .shown_urls = shown_urls };

        keys_print(&printer, daemon_keys, SECTION_DAEMON, 0);
        for (unsigned i = 0; i < config->n_groups; i++)
                keys_print(&printer, group_keys, SECTION_GROUP, i);
        for (unsigned i = 0; i < config->n_rules; i++)
                keys_print(&printer, rule_keys, SECTION_RULE, i);
        for (unsigned i = 0; i < config->n_actions; i++)
                keys_print(&printer, action_keys, SECTION_ACTION, i);
        if (store->has_gateway)
                keys_print(&printer, gateway_keys, SECTION_GATEWAY, 0);
        if (store->has_kubernetes)
                keys_print(&printer, kubernetes_keys, SECTION_KUBERNETES, 0);
}

void config_print(const Config *config, FILE *out) {
        print_sections(config, out, SHOW_API_URL);
}

void config_print_without_urls(const Config *config, FILE *out) {
        print_sections(config, out, SHOW_NO_URL);
}
