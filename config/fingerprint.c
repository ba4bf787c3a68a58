/* SPDX-License-Identifier: MIT */

/* A fingerprint is a hash of printed sections. They hold names, not indexes, and every key there is,
 * however it was spelled and in whichever file. */

#include "config/fingerprint.h"

#include "config/schema.h"

#define FNV_OFFSET_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

static ssize_t hash_bytes(void *cookie, const char *bytes, size_t size) {
        uint64_t *hash = cookie;

        for (size_t i = 0; i < size; i++)
                *hash = (*hash ^ (unsigned char)bytes[i]) * FNV_PRIME;
        return (ssize_t)size;
}

/* Even a group that the rule does not name limits it, by forbidding one of its steps. */
static bool group_bears_on(const Store *store, unsigned group, const Rule *rule, uint64_t steps) {
        return group == GROUP_NEVER || group == GROUP_PROTECTED || rule_names_group(rule, group) ||
               (steps & ~store->groups[group].allowed_actions);
}

bool fingerprint_rule(Store *store, unsigned index) {
        Rule *rule = &store->rules[index];
        uint64_t steps = 0;

        rule->fingerprint = FNV_OFFSET_BASIS;
        FILE *out = fopencookie(&rule->fingerprint, "w", (cookie_io_functions_t){ .write = hash_bytes });
        if (!out)
                return false;
        Printer printer = { .store = store, .out = out, .shown_urls = SHOW_EVERY_URL };

        fputs(mode_names[rule->mode], out);
        fputc(store->config.kubernetes.protect_critical, out);
        keys_print(&printer, rule_keys, SECTION_RULE, index);
        for (unsigned i = 0; i < rule->n_steps; i++) {
                keys_print(&printer, action_keys, SECTION_ACTION, rule->steps[i]);
                steps |= BIT(rule->steps[i]);
        }
        printer.ignored_actions = ~steps;
        for (unsigned group = 0; group < store->config.n_groups; group++)
                if (group_bears_on(store, group, rule, steps)) {
                        keys_print(&printer, group_keys, SECTION_GROUP, group);
                        fputc(store->groups[group].trust_labels, out);
                }
        return fclose(out) == 0;
}
