/* SPDX-License-Identifier: MIT */
#include "sense/gaps.h"

#include <strings.h>

#include "common/base/text.h"
#include "common/protocol/sentence.h"

static void add_gap(json_t *gaps, json_t *message, json_t *fix) {
        json_array_append_new(gaps, json_pack("{so so}", "message", message, "fix", fix));
}

static const Group *group_named(const Config *config, const char *name) {
        for (const Group *group = config->groups; group < config->groups + config->n_groups; group++)
                if (strcasecmp(group->name, name) == 0)
                        return group;
        return NULL;
}

static void check_label(json_t *gaps, const Tree *tree, const ContainerEntry *entry) {
        const Group *group = group_named(tree->config, entry->identity.label);
        char buffer[SENTENCE_MAX];
        Text name = TEXT_IN(buffer);

        if (!entry->identity.label[0] || entry->layout.kind == RUNTIME_POD_CONTAINER ||
            (group && group->trust_labels))
                return;
        text_add_workload(&name, entry->path, &entry->identity.names);
        add_gap(gaps,
                json_sprintf("The label " GROUP_LABEL "=%s of %s is ignored.", ESCAPED(entry->identity.label),
                             buffer),
                group ? json_sprintf("Add \"trust-labels += %s\" under [daemon], or list it in [group %s].",
                                     group->name, group->name)
                      : json_string("There is no such group: correct the label."));
}

static bool watches_group(const Rule *rule) {
        for (unsigned i = 0; i < rule->n_watch; i++)
                if (rule->watch[i].kind == SELECTOR_GROUP)
                        return true;
        return false;
}

/* A rule that lists only units, such as a runtime's, may well find none on a given host. */
static void check_rules(json_t *gaps, const Tree *tree) {
        const Config *config = tree->config;
        char buffer[RULES_MAX * (CONFIG_NAME_MAX + 2)];
        Text idle = TEXT_IN(buffer);
        uint32_t watching = 0;

        FOREACH_IN_SET(slot, &tree->watched, tree->n_slots)
                watching |= tree->cgroups[slot].membership.watched_by;
        for (unsigned r = 0; r < config->n_rules; r++) {
                const Rule *rule = &config->rules[r];

                if (rule->mode != MODE_OFF && rule_watches_host(rule))
                        watching |= BIT(r);
                else if (rule->mode != MODE_OFF && !(watching & BIT(r)) && watches_group(rule))
                        text_add(&idle, "%s%s", idle.length > 0 ? ", " : "", rule->name);
        }
        if (idle.length > 0)
                add_gap(gaps,
                        json_sprintf("These rules watch nothing at present, so they protect nothing: %s.",
                                     buffer),
                        json_string(
                                "List the work that matters in [group protected], or in the group that they watch."));
        else if (watching == 0)
                add_gap(gaps, json_string("No rule watches anything, so nothing is protected."),
                        json_string("Look at each rule's \"watch\" and \"mode\" with \"reliefd --check\"."));
}

json_t *gaps_json(const Tree *tree) {
        json_t *gaps = json_array();

        FOREACH_CONTAINER(entry, &tree->containers)
                check_label(gaps, tree, entry);
        check_rules(gaps, tree);
        return gaps;
}
