/* SPDX-License-Identifier: MIT */
#include "common/model/membership.h"

#include <string.h>

#include "common/model/pattern.h"

typedef enum Match {
        MATCH_NONE,
        MATCH_ANCESTOR,
        MATCH_SELF,
} Match;

/* The length of the path of the innermost match, be it the cgroup or an ancestor; 0 if there is none. */
static size_t innermost_match(const Pattern *pattern, const char *path) {
        char ancestor[CGROUP_PATH_MAX];

        if (pattern_matches(pattern, path))
                return strlen(path);
        size_t length = strnlen(path, sizeof(ancestor) - 1);
        memcpy(ancestor, path, length);
        while (length-- > 1) {
                if (ancestor[length] != '/')
                        continue;
                ancestor[length] = '\0';
                if (pattern_matches(pattern, ancestor))
                        return length;
        }
        return 0;
}

static Match match_pattern(const Pattern *pattern, const char *path) {
        size_t length = innermost_match(pattern, path);

        return length == 0 ? MATCH_NONE : path[length] ? MATCH_ANCESTOR : MATCH_SELF;
}

static Match match_any(const Config *config, PatternRange range, const char *path) {
        Match best = MATCH_NONE;

        for (unsigned i = 0; i < range.count && best != MATCH_SELF; i++) {
                Match match = match_pattern(&config->patterns[range.first + i], path);
                best = match > best ? match : best;
        }
        return best;
}

static Match match_selector(const Config *config, Selector selector, const Match groups[], const char *path) {
        switch (selector.kind) {
        case SELECTOR_GROUP:
                return groups[selector.index];
        case SELECTOR_PATTERN:
                return match_pattern(&config->patterns[selector.index], path);
        default:
                return MATCH_ANCESTOR;
        }
}

/* A wildcard that happens to cover a protected cgroup does not name it, and nor does its slice. */
static bool names_protected(const Config *config, Selector selector, const char *path) {
        if (selector.kind != SELECTOR_PATTERN)
                return selector.kind == SELECTOR_GROUP && selector.index == GROUP_PROTECTED;

        const Pattern *pattern = &config->patterns[selector.index];
        PatternRange range = config->groups[GROUP_PROTECTED].cgroups;
        size_t named_length = innermost_match(pattern, path);
        bool is_name = pattern_is_literal(pattern);
        for (unsigned i = 0; i < range.count; i++) {
                const Pattern *protector = &config->patterns[range.first + i];

                if (innermost_match(protector, path) > named_length)
                        return false;
                is_name |= strcmp(protector->text, pattern->text) == 0;
        }
        return is_name;
}

static void offer(Membership *membership, const Config *config, unsigned r, const Match groups[],
                  const char *path) {
        const Rule *rule = &config->rules[r];

        for (unsigned i = 0; i < rule->n_targets; i++) {
                Selector selector = rule->targets[i];
                Match match = match_selector(config, selector, groups, path);

                if (!match || (groups[GROUP_PROTECTED] && !names_protected(config, selector, path)))
                        continue;
                if (match == MATCH_SELF)
                        membership->matched_by |= BIT(r);
                if (membership->offered_to & BIT(r))
                        continue;
                membership->offered_to |= BIT(r);
                membership->rank[r] = i;
                if (selector.kind == SELECTOR_HOST)
                        membership->by_host |= BIT(r);
        }
}

Membership membership_of(const Config *config, const char *path) {
        Membership membership = { .allowed_actions = UINT64_MAX };
        Match groups[GROUPS_MAX] = { 0 };

        for (unsigned g = 0; g < config->n_groups; g++) {
                const Group *group = &config->groups[g];

                groups[g] = match_any(config, group->cgroups, path);
                if (groups[g] && match_any(config, group->exclude, path))
                        groups[g] = MATCH_NONE;
                if (groups[g]) {
                        membership.groups |= BIT(g);
                        membership.allowed_actions &= group->allowed_actions;
                }
        }

        for (unsigned r = 0; r < config->n_rules; r++) {
                const Rule *rule = &config->rules[r];

                if (rule->mode == MODE_OFF)
                        continue;
                for (unsigned i = 0; i < rule->n_watch; i++)
                        if (match_selector(config, rule->watch[i], groups, path) == MATCH_SELF)
                                membership.watched_by |= BIT(r);
                if (!groups[GROUP_NEVER])
                        offer(&membership, config, r, groups, path);
        }
        return membership;
}

bool path_is_within(const char *path, const char *ancestor) {
        size_t length = strlen(ancestor);

        return length == 1 ||
               (strncmp(path, ancestor, length) == 0 && (path[length] == '\0' || path[length] == '/'));
}
