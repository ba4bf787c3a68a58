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
        size_t vouched_length; /* past this, a name counts only for a pattern that is anchored */
} Subject;

static bool is_believed(const Pattern *pattern, Subject subject, size_t length) {
        return length <= subject.vouched_length || pattern_is_anchored(pattern);
}

static bool matches_within(const Pattern *pattern, Subject subject, const char *path, size_t length) {
        return is_believed(pattern, subject, length) && pattern_matches(pattern, path);
}

/* The length of the path of the innermost match, be it the cgroup or an ancestor; 0 if there is none. */
static size_t innermost_match(const Pattern *pattern, Subject subject) {
        const char *path = subject.path;
        char ancestor[CGROUP_PATH_MAX];

        if (pattern_kind_has_prefix(pattern->kind))
                return pattern_named_length(pattern, subject.identity);
        size_t length = strnlen(path, sizeof(ancestor) - 1);
        if (matches_within(pattern, subject, path, length))
                return length;
        memcpy(ancestor, path, length);
        while (length-- > 1) {
                if (ancestor[length] != '/')
                        continue;
                ancestor[length] = '\0';
                if (matches_within(pattern, subject, ancestor, length))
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

static Subject any_name(Subject subject) {
        subject.vouched_length = SIZE_MAX;
        return subject;
}

static Match match_group(const Config *config, unsigned g, Subject subject) {
        const Group *group = &config->groups[g];
        Match by_label = match_at(labelled_length(config, g, subject.identity), subject);
        Match match = match_any(config, group->cgroups, subject);

        match = by_label > match ? by_label : match;
        return match && match_any(config, group->exclude, any_name(subject)) ? MATCH_NONE : match;
}

/* Anyone may volunteer for a group, but not for one that would shield them. */
static bool group_shields(const Config *config, unsigned g) {
        return g == GROUP_NEVER || g == GROUP_PROTECTED || config->groups[g].allowed_actions != UINT64_MAX;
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
        size_t named_length = innermost_match(pattern, any_name(subject));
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
                Match match = match_selector(config, selector, groups, any_name(subject));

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

                if (pattern_kind_has_prefix(pattern->kind) &&
                    (pattern->kind == PATTERN_POD ? identity->awaits_pod_name
                                                  : identity->awaits_container_name) &&
                    (pattern->is_exclude || is_in_range(config->groups[GROUP_NEVER].cgroups, i) ||
                     is_in_range(config->groups[GROUP_PROTECTED].cgroups, i)))
                        return true;
        }
        return false;
}

static Subject subject_of(const char *path, const Identity *identity, size_t tenant_length) {
        size_t container_length = identity ? identity->container_length : 0;

        return (Subject){ path, identity, min_u64(tenant_length ?: SIZE_MAX, container_length ?: SIZE_MAX) };
}

/* A stall there leads to steps against others, so nobody may volunteer for this either. */
static bool is_watched(const Config *config, Selector selector, const Match groups[], Subject subject) {
        return match_selector(config, selector, groups, subject) == MATCH_SELF &&
               (selector.kind != SELECTOR_GROUP || group_shields(config, selector.index) ||
                match_group(config, selector.index, subject) == MATCH_SELF);
}

Membership membership_of(const Config *config, const char *path, const Identity *identity,
                         size_t tenant_length) {
        Subject subject = subject_of(path, identity, tenant_length);
        bool is_shielded = awaits_shielding_name(config, identity);
        Membership membership = { .allowed_actions = UINT64_MAX };
        Match groups[GROUPS_MAX] = { 0 };

        for (unsigned g = 0; g < config->n_groups; g++) {
                groups[g] = match_group(config, g, group_shields(config, g) ? subject : any_name(subject));
                if (groups[g]) {
                        membership.groups |= BIT(g);
                        membership.allowed_actions &= config->groups[g].allowed_actions;
                }
        }

        for (unsigned r = 0; r < config->n_rules; r++) {
                const Rule *rule = &config->rules[r];

                if (rule->mode == MODE_OFF)
                        continue;
                for (unsigned i = 0; i < rule->n_watch; i++)
                        if (is_watched(config, rule->watch[i], groups, subject))
                                membership.watched_by |= BIT(r);
                if (!groups[GROUP_NEVER] && !is_shielded)
                        offer(&membership, config, r, groups, subject);
        }
        return membership;
}

static bool pattern_grants(const Config *config, unsigned index) {
        for (unsigned g = 0; g < config->n_groups; g++)
                if (is_in_range(config->groups[g].cgroups, index))
                        return group_shields(config, g);
        for (const Rule *rule = config->rules; rule < config->rules + config->n_rules; rule++)
                for (unsigned i = 0; i < rule->n_watch; i++)
                        if (rule->watch[i].kind == SELECTOR_PATTERN && rule->watch[i].index == index)
                                return true;
        return false;
}

bool pattern_applies(const Config *config, const Pattern *pattern, const char *path, const Identity *identity,
                     size_t tenant_length) {
        Subject subject = subject_of(path, identity, tenant_length);

        return pattern_named_length(pattern, identity) > 0 ||
               (pattern_matches(pattern, path) && (is_believed(pattern, subject, strlen(path)) ||
                                                   !pattern_grants(config, pattern - config->patterns)));
}

bool path_is_within(const char *path, const char *ancestor) {
        size_t length = strlen(ancestor);

        return length == 1 ||
               (strncmp(path, ancestor, length) == 0 && (path[length] == '\0' || path[length] == '/'));
}
