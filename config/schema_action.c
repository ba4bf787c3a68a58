/* SPDX-License-Identifier: MIT */
#include <regex.h>
#include <signal.h>
#include <string.h>

#include "common/model/effect.h"
#include "config/quantity.h"
#include "config/schema.h"
#include "config/values.h"

#define REPEAT_MAX 100
#define SOCKET_PATH_MAX 107
#define UNIT_NAME_BYTES_MAX 255
#define TAINT_KEY_BYTES_MAX (253 + 1 + 63) /* Kubernetes' prefix, slash and name */

static const char *const on_refusal_names[ON_REFUSAL_COUNT] = { "hold", "next-step" };

static void parse_floor(Parser *parser, char *text, void *field) {
        Action *action = field;
        Amount amount = { 0 };

        if (!parser_accept(parser, text, amount_parse(text, &amount)))
                return;
        if (amount.bytes > 0)
                action->floor_bytes = amount.bytes;
        else
                action->floor_share = amount.share;
}

static void clear_floor(Parser *parser, void *field) {
        Action *action = field;

        (void)parser;
        action->floor_share = action_types[ACTION_THROTTLE].defaults.floor_share;
        action->floor_bytes = action_types[ACTION_THROTTLE].defaults.floor_bytes;
}

static void print_floor(Printer *printer, const void *field) {
        const Action *action = field;

        printer_add(printer, "%s", amount_format((Amount){ .share = action->floor_share }).text);
        printer_add(printer, "%s", amount_format((Amount){ .bytes = action->floor_bytes }).text);
}

static const ValueType value_floor = {
        .parse = parse_floor,
        .clear = clear_floor,
        .print = print_floor,
        .is_list = true,
        .is_numeric = true,
};

#define IN_ACTION(member) MEMBER_OF_EACH(actions, member)
#define ONLY(type) .action_types = BIT(ACTION_##type)
#define OR(type) | BIT(ACTION_##type)

const Key action_keys[] = {
        { "type", &value_keyword, IN_ACTION(type), ONE_OF(action_type_names) },
        { "floor", &value_floor, IN_EACH(actions), ONLY(THROTTLE) },
        { "amount", &value_amount, IN_ACTION(amount), ONLY(RECLAIM) },
        { "force", &value_boolean, IN_ACTION(force), ONLY(FREEZE) },
        { "signal", &value_signal, IN_ACTION(signal), ONLY(SIGNAL) },
        { "undo-signal", &value_signal, IN_ACTION(undo_signal), ONLY(SIGNAL) },
        { "scope", &value_keyword, IN_ACTION(scope), ONE_OF(scope_names), .least = SCOPE_MAIN, ONLY(SIGNAL) },
        { "scope", &value_keyword, IN_ACTION(scope), ONE_OF(scope_names), ONLY(TERMINATE) OR(KILL) },
        { "max-repeat", &value_count, IN_ACTION(max_repeat), .least = 1, .most = REPEAT_MAX, ONLY(SIGNAL) },
        { "command", &value_command, IN_ACTION(command), .most = COMMAND_BYTES_MAX - 1, ONLY(EXEC) },
        { "undo-command", &value_command, IN_ACTION(undo_command), .most = UNDO_COMMAND_BYTES_MAX - 1,
          ONLY(EXEC) },
        { "unit", &value_word, IN_ACTION(unit), .most = UNIT_NAME_BYTES_MAX, ONLY(UNIT) },
        { "verb", &value_keyword, IN_ACTION(verb), ONE_OF(unit_verb_names), ONLY(UNIT) },
        { "socket", &value_path, IN_ACTION(socket), ONLY(NOTIFY) },
        { "listen", &value_address, IN_ACTION(listen), ONLY(SHED) },
        { "min-weight", &value_count, IN_ACTION(min_weight_percent), .most = 99, ONLY(SHED) },
        { "key", &value_word, IN_ACTION(taint_key), .most = TAINT_KEY_BYTES_MAX, ONLY(TAINT) },
        { "effect", &value_keyword, IN_ACTION(taint_effect), ONE_OF(taint_effect_names), ONLY(TAINT) },
        { "on-refusal", &value_keyword, IN_ACTION(on_refusal), ONE_OF(on_refusal_names), ONLY(EVICT) },
        { "url-file", &value_url_file, IN_ACTION(url_file), ONLY(WEBHOOK) },
        { "url", &value_webhook_url, IN_ACTION(url), ONLY(WEBHOOK) },
        { "timeout", &value_time, IN_ACTION(timeout_usec), .least = 1, ONLY(EXEC) OR(UNIT) OR(WEBHOOK) },
        { "wait", &value_time, IN_ACTION(wait_usec) },
        { 0 },
};

static void report_missing_type(Parser *parser, const Words *types) {
        const Section *section = parser->section;
        const char *meant = words_nearest(types, section->name);
        Words type_key = { { "type" }, 1 };

        for (const Setting *setting = section->first; setting; setting = setting->next)
                if (words_nearest(&type_key, setting->key)) {
                        error_at(parser->messages, setting->origin,
                                 "unknown key '%s' in [action %s]; did you mean 'type'?", setting->key,
                                 section->name);
                        return;
                }
        if (meant)
                error_at(parser->messages, section->origin,
                         "[action %s] needs 'type'; did you mean [action %s]?", section->name, meant);
        else
                parser_require(parser, "type", false, "signal");
}

/* The type decides which keys are valid, so it is settled before them. Returns -1 if it cannot be. */
static int settle_type(Parser *parser) {
        const Section *section = parser->section;
        Words types = words_of(action_type_names, ACTION_TYPE_COUNT);
        int named_type = words_find(&types, section->name);

        parser->setting = section_find(section, "type");
        if (!parser->setting) {
                if (named_type < 0)
                        report_missing_type(parser, &types);
                return named_type;
        }
        if (parser->setting->failed || parser_refuse_stray_url(parser, true))
                return -1;

        int type = parser_choose(parser, &types, "value", parser->setting->value);
        /* In "allow =", such a name would stand for two things. */
        if (type >= 0 && named_type >= 0 && type != named_type) {
                parser_refuse(parser, "[action %s] is always of type %s; give this one another name",
                              section->name, section->name);
                return -1;
        }
        return type;
}

/* Kubernetes rewrites the taints under its own prefixes. */
static void check_taint_key(Parser *parser, const char *key) {
        static const char pattern[] =
                "^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[a-zA-Z0-9]([-_.a-zA-Z0-9]{0,61}[a-zA-Z0-9])?$";
        regex_t regex;

        parser_require(parser, "key", key != NULL, "reliefd/pressure");
        if (!key || !(parser->setting = section_find(parser->section, "key")) ||
            regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
                return;
        if (regexec(&regex, key, 0, NULL, 0) != 0)
                parser_refuse(parser, "'%s' is not a taint's key, as in example.com/pressure", key);
        else if (strstr(key, "kubernetes.io/"))
                parser_refuse(parser, "'%s' belongs to Kubernetes; use a key of your own", key);
        regfree(&regex);
}

static void check_listener(Parser *parser, const char *key, const char *address) {
        for (const Action *other = parser->store->actions; other < parser->store->actions + parser->index;
             other++)
                if (address && strcmp(address, other->listen ?: other->socket ?: "") == 0)
                        error_at(parser->messages, section_origin_of(parser->section, key, key),
                                 "[action %s] listens on %s already", other->name, address);
}

static void settle_url(Parser *parser, Action *action) {
        const Section *section = parser->section;

        if (section_key_failed(section, "url") || section_key_failed(section, "url-file"))
                return;
        if (action->url && action->url_file.name)
                error_at(parser->messages, section_origin_of(section, "url", "url-file"),
                         "[action %s] has both 'url' and 'url-file'; remove one, or empty it with 'url ='",
                         action->name);
        else if (!action->url_file.name)
                parser_require(parser, "url-file", action->url != NULL, "/etc/reliefd/page.url");
        else if (!parser->is_merged)
                url_file_read(parser, &action->url_file);
}

static void check_keys(Parser *parser, Action *action) {
        const Section *section = parser->section;

        switch (action->type) {
        case ACTION_SIGNAL:
                parser_require(parser, "signal", action->signal != 0, "SIGTTOU");
                if (action->signal == SIGSTOP)
                        parser_require(parser, "undo-signal", action->undo_signal != 0, "SIGCONT");
                break;
        case ACTION_EXEC:
                parser_require(parser, "command", action->command.size > 0, "/usr/local/bin/shed-load");
                break;
        case ACTION_UNIT:
                parser_require(parser, "verb", section_find(section, "verb") != NULL, "restart");
                break;
        case ACTION_SHED:
                parser_require(parser, "listen", action->listen != NULL, "127.0.0.1:9751");
                check_listener(parser, "listen", action->listen);
                break;
        case ACTION_NOTIFY:
                parser_require(parser, "socket", action->socket != NULL, "/run/reliefd/memory-pressure");
                check_listener(parser, "socket", action->socket);
                if (action->socket && strlen(action->socket) > SOCKET_PATH_MAX)
                        error_at(parser->messages, section_origin_of(section, "socket", "socket"),
                                 "a socket's path has at most %d bytes", SOCKET_PATH_MAX);
                break;
        case ACTION_TAINT:
                check_taint_key(parser, action->taint_key);
                break;
        case ACTION_WEBHOOK:
                settle_url(parser, action);
                break;
        default:
                break;
        }
}

void action_parse(Parser *parser) {
        Action *action = &parser->store->actions[parser->index];
        int type = settle_type(parser);

        if (type < 0)
                return;
        *action = action_types[type].defaults;
        memcpy(action->name, parser->section->name, sizeof(action->name));
        action->type = type;
        action->max_repeat = 1;
        keys_parse(parser, action_keys);
        check_keys(parser, action);
        while (action_types[type].sets_weight &&
               shed_weight_percent(action, action->max_repeat) > action->min_weight_percent)
                action->max_repeat++;
        parser->store->config.kubernetes.is_used |= action_types[type].needs_kubernetes;
}
