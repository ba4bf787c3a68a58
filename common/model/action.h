/* SPDX-License-Identifier: MIT */
#pragma once

/* An [action] section of the configuration. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/model/action_types.h"
#include "common/model/units.h"

#define CONFIG_NAME_MAX 40 /* with the NUL */

/* "500M" or "5%": at most one of the two is set. */
typedef struct Amount {
        uint64_t bytes;
        double share; /* 0 to 1 */
} Amount;

static inline uint64_t amount_bytes(Amount amount, uint64_t whole_bytes) {
        return amount.bytes + (uint64_t)(amount.share * (double)whole_bytes);
}

typedef enum Scope {
        SCOPE_AUTO, /* the process that holds most of the memory, else the cgroup */
        SCOPE_MAIN,
        SCOPE_LARGEST,
        SCOPE_CGROUP,
        SCOPE_COUNT,
} Scope;

typedef enum UnitVerb {
        UNIT_STOP,
        UNIT_START,
        UNIT_RESTART,
        UNIT_VERB_COUNT,
} UnitVerb;

typedef enum TaintEffect {
        TAINT_PREFER_NO_SCHEDULE,
        TAINT_NO_SCHEDULE,
        TAINT_NO_EXECUTE,
        TAINT_EFFECT_COUNT,
} TaintEffect;

typedef enum OnRefusal {
        ON_REFUSAL_HOLD,
        ON_REFUSAL_NEXT_STEP,
        ON_REFUSAL_COUNT,
} OnRefusal;

/* The words of a command, each ended by a NUL. Empty when size is 0. */
typedef struct Command {
        const char *words;
        size_t size;
} Command;

typedef struct UrlFile {
        const char *name; /* an absolute path, or a systemd credential */
        const char *url;  /* NULL if the file was not read */
} UrlFile;

typedef struct Action {
        char name[CONFIG_NAME_MAX];
        ActionType type;
        uint64_t wait_usec; /* 0: the rule's step-after */

        double floor_share;   /* throttle: the least of its own earlier use that a target keeps */
        uint64_t floor_bytes; /* throttle: the room above what cannot be reclaimed */
        Amount amount;        /* reclaim: a share is of the target's memory */
        bool force;           /* freeze */
        int signal;           /* signal; SIGTERM for terminate and SIGKILL for kill */
        int undo_signal;      /* 0: none */
        Scope scope;
        unsigned max_repeat;
        Command command; /* exec */
        Command undo_command;
        uint64_t timeout_usec; /* exec, unit, webhook */
        const char *unit;      /* NULL: the target's own */
        UnitVerb verb;
        const char *socket; /* notify */
        const char *listen; /* shed */
        unsigned min_weight_percent;
        const char *taint_key;
        TaintEffect taint_effect;
        OnRefusal on_refusal; /* evict */
        const char *url;      /* webhook: this or url_file */
        UrlFile url_file;
} Action;

/* A secret, for the gateway alone. NULL if the url-file was not read. */
static inline const char *action_url(const Action *action) {
        return action->url ?: action->url_file.url;
}

extern const char *const action_type_names[ACTION_TYPE_COUNT];
extern const char *const scope_names[SCOPE_COUNT];
extern const char *const unit_verb_names[UNIT_VERB_COUNT];
extern const char *const taint_effect_names[TAINT_EFFECT_COUNT];

/* After this many steps of shed. Each halves it, and a sliver is not worth a step of its own. */
unsigned shed_weight_percent(const Action *action, unsigned n_steps);
