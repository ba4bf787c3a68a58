/* SPDX-License-Identifier: MIT */
#include "common/model/membership.h"

#include <string.h>

#include "common/model/pattern.h"

typedef enum Match {
        MATCH_NONE,
        MATCH_ANCESTOR,
        MATCH_SELF,
} Match;

typedef struct Subject {
        const char *path;
        const Identity *identity;
} Subject;

/* The length of the path of the innermost match, be it the cgroup or an ancestor; 0 if there is none. */
static size_t innermost_match(const Pattern *pattern, Subject subject) {
        const char *path = subject.path;
        char ancestor[CGROUP_PATH_MAX];

        if (pattern->kind == PATTERN_POD || pattern->kind == PATTERN_CONTAINER)
                return pattern_named_length(pattern, subject.identity);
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

/* The same, for the pod or container that its label or its priority puts in the group. */
static size_t labelled_length(const Config *config, unsigned group, const Identity *identity) {
        if (!identity)
                return 0;
        bool is_trusted = config->groups[group].trust_labels;
        bool is_labelled = is_trusted && strcasecmp(identity->label, config->groups[group].name) == 0;
        bool is_critical = group == GROUP_PROTECTED && identity->is_critical &&
                           (is_trusted || config->kubernetes.protect_critical);

        return is_labelled || is_critical ? identity->pod_length ?: identity->container_length : 0;
}

static Match match_at(size_t length, Subject subject) {
        return length == 0 ? MATCH_NONE : subject.path[length] ? MATCH_ANCESTOR : MATCH_SELF;
}

static Match match_pattern(const Pattern *pattern, Subject subject) {
        return match_at(innermost_match(pattern, subject), subject);
}

static Match match_any(const Config *config, PatternRange range, Subject subject) {
        Match best = MATCH_NONE;

        for (unsigned i = 0; i < range.count && best != MATCH_SELF; i++) {
                Match match = match_pattern(&config->patterns[range.first + i], subject);
                best = match > best ? match : best;
        }
        return best;
}

static Match match_selector(const Config *config, Selector selector, const Match groups[], Subject subject) {
        switch (selector.kind) {
        case SELECTOR_GROUP:
                return groups[selector.index];
        case SELECTOR_PATTERN:
                return match_pattern(&config->patterns[selector.index], subject);
        default:
                return MATCH_ANCESTOR;
        }
}

/* A wildcard that happens to cover a protected cgroup does not name it, and nor does its slice. */
static bool names_protected(const Config *config, Selector selector, Subject subject) {
        if (selector.kind != SELECTOR_PATTERN)
                return selector.kind == SELECTOR_GROUP && selector.index == GROUP_PROTECTED;

        const Pattern *pattern = &config->patterns[selector.index];
        PatternRange range = config->groups[GROUP_PROTECTED].cgroups;
        size_t named_length = innermost_match(pattern, subject);
        bool is_name = pattern_is_literal(pattern);
        if (labelled_length(config, GROUP_PROTECTED, subject.identity) > named_length)
                return false;
        for (unsigned i = 0; i < range.count; i++) {
                const Pattern *protector = &config->patterns[range.first + i];

                if (innermost_match(protector, subject) > named_length)
                        return false;
                is_name |= strcmp(protector->text, pattern->text) == 0;
        }
        return is_name;
}

static void offer(Membership *membership, const Config *config, unsigned r, const Match groups[],
                  Subject subject) {
        const Rule *rule = &config->rules[r];

        for (unsigned i = 0; i < rule->n_targets; i++) {
                Selector selector = rule->targets[i];
                Match match = match_selector(config, selector, groups, subject);

                if (!match || (groups[GROUP_PROTECTED] && !names_protected(config, selector, subject)))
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

static bool is_in_range(PatternRange range, unsigned index) {
        return index >= range.first && index < range.first + range.count;
}

/* Whether a name that is not known yet may turn out to put it off limits. */
static bool awaits_shielding_name(const Config *config, const Identity *identity) {
        if (!identity || !(identity->awaits_pod_name || identity->awaits_container_name))
                return false;
        for (unsigned i = 0; i < config->n_patterns; i++) {
                const Pattern *pattern = &config->patterns[i];

                if (((pattern->kind == PATTERN_POD && identity->awaits_pod_name) ||
                     (pattern->kind == PATTERN_CONTAINER && identity->awaits_container_name)) &&
                    (pattern->is_exclude || is_in_range(config->groups[GROUP_NEVER].cgroups, i) ||
                     is_in_range(config->groups[GROUP_PROTECTED].cgroups, i)))
                        return true;
        }
        return false;
}

Membership membership_of(const Config *config, const char *path, const Identity *identity) {
        Subject subject = { path, identity };
        bool is_shielded = awaits_shielding_name(config, identity);
        Membership membership = { .allowed_actions = UINT64_MAX };
        Match groups[GROUPS_MAX] = { 0 };

        for (unsigned g = 0; g < config->n_groups; g++) {
                const Group *group = &config->groups[g];
                Match by_label = match_at(labelled_length(config, g, identity), subject);

                groups[g] = match_any(config, group->cgroups, subject);
                groups[g] = by_label > groups[g] ? by_label : groups[g];
                if (groups[g] && match_any(config, group->exclude, subject))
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
                        if (match_selector(config, rule->watch[i], groups, subject) == MATCH_SELF)
                                membership.watched_by |= BIT(r);
                if (!groups[GROUP_NEVER] && !is_shielded)
                        offer(&membership, config, r, groups, subject);
        }
        return membership;
}

bool path_is_within(const char *path, const char *ancestor) {
        size_t length = strlen(ancestor);

        return length == 1 ||
               (strncmp(path, ancestor, length) == 0 && (path[length] == '\0' || path[length] == '/'));
}
