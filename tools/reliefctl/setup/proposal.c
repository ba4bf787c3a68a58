/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/setup/proposal.h"

#include <err.h>
#include <fnmatch.h>
#include <string.h>

#include "common/base/scan.h"
#include "common/model/membership.h"
#include "config/roles.h"
#include "tools/reliefctl/config_in_force.h"
#include "tools/reliefctl/other_daemons.h"
#include "tools/reliefctl/output.h"

/* Nobody has said that what a timer starts may be ended: it may be a package manager. */
#define TIMERS_GROUP "timers"

/* The first whose sign is running is proposed. With no signs, whatever the role protects is one. */
static const struct {
        const char *role;
        const char *signs[6];
} roles[] = {
        { "kubernetes",
          { "kubelet.service", "k3s*.service", "rke2-*.service", "k0s*.service", "*kubepods*" } },
        { "desktop", { "gdm*.service", "sddm.service", "lightdm.service", "app-*.scope" } },
        { "build", { 0 } },
        { "database", { 0 } },
};

/* NULL for a role of the operator's own. */
static Config *load_shipped_role(const char *name) {
        for (const ShippedRole *role = shipped_roles; role < shipped_roles + n_shipped_roles; role++)
                if (strcmp(role->name, name) == 0)
                        return config_load(&(ConfigSource){ .path = role->path, .merged = role->text },
                                           stderr);
        return NULL;
}

static uint32_t groups_of(const Config *config, const char *path) {
        return membership_of(config, path, NULL, 0).groups;
}

static bool is_only_protected(const Config *config, const char *path) {
        return (groups_of(config, path) & (BIT(GROUP_PROTECTED) | BIT(GROUP_NEVER))) == BIT(GROUP_PROTECTED);
}

static const char *find_sign(const Inventory *inventory, size_t role) {
        _cleanup_(config_release) Config *config = load_shipped_role(roles[role].role);
        const json_t *cgroup;
        size_t i;

        json_array_foreach(inventory->cgroups, i, cgroup) {
                const char *path = json_string_value(cgroup);

                if (!roles[role].signs[0] && config && is_only_protected(config, path))
                        return short_name(path);
                for (const char *const *sign = roles[role].signs; *sign; sign++)
                        if (fnmatch(*sign, short_name(path), 0) == 0)
                                return short_name(path);
        }
        return NULL;
}

/* As installed, the main file names the role server and nothing else. */
static bool is_configured(const Config *config) {
        for (unsigned i = 0; i < config->n_patterns; i++)
                if (!config->patterns[i].shipped)
                        return true;
        return strcmp(config->role, "server") != 0;
}

static json_t *role_json(const char *role, const char *reason) {
        return json_pack("{so ss s[] s[]}", "role", json_name(role), "reason", reason, "members", "notes");
}

static json_t *choose_role(const Inventory *inventory, const Config *present, const char *asked) {
        if (asked)
                return role_json(asked, "you asked for it");
        if (is_configured(present))
                return role_json(present->role, "your configuration has it");
        for (size_t i = 0; i < ELEMENTSOF(roles); i++) {
                const char *sign = find_sign(inventory, i);

                if (sign)
                        return role_json(roles[i].role, FORMAT("%s is running", sign));
        }
        if (inventory->n_containers > 0)
                return role_json("container-host",
                                 inventory->n_containers == 1
                                         ? "a container is running"
                                         : FORMAT("%u containers are running", inventory->n_containers));
        return role_json("server", "nothing that is running calls for another");
}

static bool lists(const Config *config, PatternRange range, const char *pattern) {
        for (unsigned i = range.first; i < range.first + range.count; i++)
                if (strcmp(config->patterns[i].text, pattern) == 0)
                        return true;
        return false;
}

/* The operator has put it into some group, or taken it out of one. */
static bool is_mentioned(const Config *config, const char *pattern) {
        return lists(config, (PatternRange){ 0, config->n_patterns }, pattern);
}

static bool has_member(const json_t *proposal, const char *key, const char *value) {
        const json_t *member;
        size_t i;

        json_array_foreach(json_object_get(proposal, "members"), i, member)
                if (strcmp(string_at(member, key), value) == 0)
                        return true;
        return false;
}

static void add_member(json_t *proposal, const char *group, const char *pattern, const char *reason,
                       bool is_new) {
        if (!has_member(proposal, "pattern", pattern))
                json_array_append_new(json_object_get(proposal, "members"),
                                      json_pack("{ss ss ss sb}", "group", group, "pattern", pattern, "reason",
                                                reason, "is_new", is_new));
}

static void add_asked(json_t *proposal, const Config *present, unsigned group, const json_t *patterns) {
        const json_t *item;
        size_t i;

        json_array_foreach(patterns, i, item) {
                const char *text = json_string_value(item),
                           *pattern = strpbrk(text, "./:*") ? text : FORMAT("%s.service", text);

                add_member(proposal, present->groups[group].name, pattern, "you asked for it",
                           !lists(present, present->groups[group].cgroups, pattern));
        }
}

/* A backslash in a unit's name would escape the next character. */
static const char *pattern_for(const char *unit, char buffer[CGROUP_PATH_MAX]) {
        snprintf(buffer, CGROUP_PATH_MAX, "%s", unit);
        for (char *c = buffer; *c; c++)
                if (!strchr(PLAIN_NAME_CHARACTERS ":@", *c))
                        *c = '?';
        return buffer;
}

#define PATTERN_FOR(unit) pattern_for(unit, (char[CGROUP_PATH_MAX]){ 0 })

static void add_protected(json_t *proposal, const Inventory *inventory, const Config *role,
                          const Config *present) {
        bool protects_listeners = text_has_word("server database", string_at(proposal, "role"));
        const json_t *item;
        const char *path;
        size_t i;

        json_array_foreach(inventory->cgroups, i, item) {
                path = json_string_value(item);
                if (is_only_protected(role, path) &&
                    !is_only_protected(role, FORMAT("%.*s", (int)(short_name(path) - path - 1), path)))
                        add_member(proposal, "protected", short_name(path), "the configuration protects it",
                                   false);
        }
        json_object_foreach(inventory->listeners, path, item) {
                const char *pattern = PATTERN_FOR(short_name(path));

                if (protects_listeners && !groups_of(role, path) && !groups_of(present, path) &&
                    !is_mentioned(present, pattern))
                        add_member(proposal, "protected", pattern,
                                   FORMAT("it serves on TCP port %lld", json_integer_value(item)), true);
        }
}

static bool may_be_ended(const Config *config, const char *path) {
        return membership_of(config, path, NULL, 0).allowed_actions &
               BIT(config_built_in_action(config, ACTION_KILL));
}

static void add_timers(json_t *proposal, const Inventory *inventory, const Config *role,
                       const Config *present) {
        const json_t *timer;
        const char *unit;

        json_object_foreach(inventory->timers, unit, timer) {
                const char *path = FORMAT("/system.slice/%s", unit), *pattern = PATTERN_FOR(unit);
                const char *reason = FORMAT("%s starts it", json_string_value(timer));
                uint32_t groups = groups_of(role, path);

                if ((groups & (BIT(GROUP_BATCH) | BIT(GROUP_PROTECTED) | BIT(GROUP_NEVER))) ==
                    BIT(GROUP_BATCH))
                        add_member(proposal, may_be_ended(role, path) ? "batch" : TIMERS_GROUP, pattern,
                                   reason, false);
                else if (!groups && !groups_of(present, path) && !is_mentioned(present, pattern))
                        add_member(proposal, TIMERS_GROUP, pattern, reason, true);
        }
}

static void add_notes(json_t *proposal, const Inventory *inventory) {
        json_t *notes = json_object_get(proposal, "notes");
        json_auto_t *daemons = other_daemons_find();
        const json_t *daemon;
        size_t i;

        if (!has_member(proposal, "group", "protected"))
                json_array_append_new(
                        notes,
                        json_string(
                                strcmp(string_at(proposal, "role"), "container-host") == 0
                                        ? "No container is protected. Name the ones that matter most with --protect container:NAME."
                                        : "Nothing that is running now is protected. Name what matters with --protect UNIT."));
        if (!inventory->has_swap)
                json_array_append_new(
                        notes,
                        json_string(
                                "The host has no swap, so a job that takes too much memory cannot be slowed. It can only be held still or ended."));
        json_array_foreach(daemons, i, daemon)
                json_array_append_new(notes,
                                      json_sprintf(OTHER_DAEMON_PROBLEM " " OTHER_DAEMON_FIX,
                                                   json_string_value(daemon), json_string_value(daemon)));
}

json_t *proposal_build(const Inventory *inventory, const Config *present, const Options *options) {
        json_t *proposal = choose_role(inventory, present, options->role);
        const char *name = string_at(proposal, "role");
        _cleanup_(config_release) Config *shipped =
                strcmp(name, present->role) == 0 ? NULL : load_shipped_role(name);

        add_asked(proposal, present, GROUP_PROTECTED, options->protected_units);
        add_asked(proposal, present, GROUP_BATCH, options->batch_patterns);
        add_protected(proposal, inventory, shipped ?: present, present);
        add_timers(proposal, inventory, shipped ?: present, present);
        add_notes(proposal, inventory);
        return proposal;
}

/* `other` is a group whose members are listed in this one too. */
static void print_group(FILE *out, const json_t *proposal, const char *group, const char *other,
                        const char *more) {
        const json_t *member;
        bool has_any = false;
        size_t i;

        json_array_foreach(json_object_get(proposal, "members"), i, member) {
                const char *own = string_at(member, "group");

                if (!flag_at(member, "is_new") || (strcmp(own, group) != 0 && strcmp(own, other) != 0))
                        continue;
                if (!has_any)
                        fprintf(out, "\n[group %s]\n%s", group, more);
                has_any = true;
                fprintf(out, "cgroups += %s\n", string_at(member, "pattern"));
        }
}

static bool has_group(const Config *config, const char *name) {
        for (unsigned i = 0; i < config->n_groups; i++)
                if (strcmp(config->groups[i].name, name) == 0)
                        return true;
        return false;
}

char *proposal_file_text(const json_t *proposal, const Config *present, bool enforces, bool prevents) {
        bool changes_role = strcmp(string_at(proposal, "role"), present->role) != 0;
        char *text = NULL;
        size_t size;
        FILE *out = open_memstream(&text, &size);

        if (!out)
                err(EXIT_FAILURE, "Cannot compose the file");
        enforces &= present->mode != MODE_ENFORCE;
        prevents &= present->prevents == 0;
        if (changes_role || enforces || prevents)
                fputs("\n[daemon]\n", out);
        if (changes_role)
                fprintf(out, "role = %s\n", string_at(proposal, "role"));
        fprintf(out, "%s%s", enforces ? "mode = enforce\n" : "", prevents ? "prevent = yes\n" : "");
        print_group(out, proposal, "protected", "", "");
        print_group(out, proposal, "batch", TIMERS_GROUP, "");
        print_group(out, proposal, TIMERS_GROUP, "",
                    has_group(present, TIMERS_GROUP)
                            ? ""
                            : "# These are slowed, and never frozen or ended.\nallow = throttle\n");
        fclose(out);
        return text;
}
