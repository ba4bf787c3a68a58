/* SPDX-License-Identifier: MIT */
#pragma once

/* The kinds of section. Each *_parse() fills in the defaults, applies the keys and checks them against
 * each other. The names of all groups, actions and rules are in the Store before the first one runs. */

#include "config/keys.h"

extern const Key daemon_keys[];
extern const Key group_keys[];
extern const Key action_keys[];
extern const Key rule_keys[];
extern const Key gateway_keys[];
extern const Key kubernetes_keys[];

void daemon_parse(Parser *parser);
void group_parse(Parser *parser);
void action_parse(Parser *parser);
void rule_parse(Parser *parser);
void gateway_parse(Parser *parser);
void kubernetes_parse(Parser *parser);

/* Once the rules are parsed: reports a group that has no effect. */
void group_check_use(Parser *parser);

/* Whether the rule's watch or targets name the group. */
bool rule_names_group(const Rule *rule, unsigned group);
