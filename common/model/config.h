/* SPDX-License-Identifier: MIT */
#pragma once

/* The configuration as plain data: merged, checked, with every default filled in, and never changed. */

#include "common/model/action.h"

#define RULES_MAX 32
#define GROUPS_MAX 32
#define ACTIONS_MAX 64
#define CONDITIONS_MAX 8
#define STEPS_MAX 8
#define SELECTORS_MAX 256 /* Membership.rank is one byte */
#define PATTERNS_MAX 1024
#define ALL_PATTERNS_BYTES_MAX KIB(256)
#define VALUE_BYTES_MAX 4096
#define COMMAND_BYTES_MAX (VALUE_BYTES_MAX + 1)   /* all words of a command, with their NULs */
#define COMMAND_WORDS_MAX (COMMAND_BYTES_MAX / 2) /* as many as a value can hold */
#define UNDO_COMMAND_BYTES_MAX 2048               /* it shares a page of the ledger with its environment */

typedef enum Resource {
        RESOURCE_MEMORY,
        RESOURCE_IO,
        RESOURCE_CPU,
        RESOURCE_COUNT,
} Resource;

typedef enum StallKind {
        STALL_SOME,
        STALL_FULL,
        STALL_KIND_COUNT,
} StallKind;

/* In rising order: a rule runs in the lower of its own mode and the daemon's. */
typedef enum Mode {
        MODE_OFF,
        MODE_OBSERVE,
        MODE_ENFORCE,
        MODE_COUNT,
} Mode;

typedef struct Condition {
        bool is_headroom;
        Amount headroom;   /* a share is of RAM */
        Resource resource; /* memory for headroom */
        StallKind kind;
        uint64_t threshold_usec;
        uint64_t window_usec;
} Condition;

typedef enum PatternKind {
        PATTERN_PATH, /* has a slash: a glob on the path below the cgroup root */
        PATTERN_UNIT, /* has none: a glob on the last component, at any depth */
        PATTERN_POD,
        PATTERN_CONTAINER,
        PATTERN_LABEL,
        PATTERN_IMAGE,
        PATTERN_KIND_COUNT,
} PatternKind;

/* Whether it goes by what a runtime says, and not by the path. */
static inline bool pattern_kind_has_prefix(PatternKind kind) {
        return kind >= PATTERN_POD;
}

typedef struct Pattern {
        PatternKind kind;
        const char *text; /* as typed */
        const char *file;
        unsigned line;
        bool shipped; /* from a shipped role, which names many things that a given host lacks */
        bool is_exclude;
} Pattern;

/* A run of Config.patterns. */
typedef struct PatternRange {
        unsigned first;
        unsigned count;
} PatternRange;

/* These three always exist, at these indexes. */
enum {
        GROUP_NEVER,
        GROUP_PROTECTED,
        GROUP_BATCH,
};

typedef struct Group {
        char name[CONFIG_NAME_MAX];
        PatternRange cgroups;
        PatternRange exclude;
        uint64_t allowed_actions; /* bits index Config.actions; all set without "allow =" */
        bool trust_labels;
        bool trim;
} Group;

typedef enum SelectorKind {
        SELECTOR_HOST,
        SELECTOR_GROUP,
        SELECTOR_PATTERN,
} SelectorKind;

/* One entry of "watch =" or "targets =". */
typedef struct Selector {
        SelectorKind kind;
        unsigned index; /* into Config.groups or Config.patterns */
} Selector;

typedef enum Confirm {
        CONFIRM_PSI,
        CONFIRM_EBPF,
        CONFIRM_COUNT,
} Confirm;

typedef enum Pick {
        PICK_CULPRIT,
        PICK_NEWEST,
        PICK_KUBELET,
        PICK_COUNT,
} Pick;

typedef enum OnHoldLimit {
        ON_HOLD_LIMIT_RELEASE,
        ON_HOLD_LIMIT_NEXT_STEP,
        ON_HOLD_LIMIT_COUNT,
} OnHoldLimit;

#define KILL_LIMIT_MAX 100

typedef struct Rule {
        char name[CONFIG_NAME_MAX];
        Mode mode; /* in force: never above the daemon's */
        /* Covers the rule, its mode, and the actions and groups that decide what it does, never and
         * protected among them. A reload keeps the holds of a rule whose name and fingerprint stay. */
        uint64_t fingerprint;

        Selector watch[SELECTORS_MAX];
        unsigned n_watch;
        Condition when[CONDITIONS_MAX];
        unsigned n_when;
        uint64_t for_usec;
        unsigned causes; /* bits index Resource */
        Confirm confirm;
        double end_share;     /* of the time: a lesser stall is no reason to end anything */
        double starved_share; /* a sufferer that gets more of the disk or the CPUs does not count */

        Selector targets[SELECTORS_MAX]; /* in order of preference */
        unsigned n_targets;
        Pick pick;
        unsigned steps[STEPS_MAX]; /* into Config.actions; a rule with none only reports */
        unsigned n_steps;

        uint64_t step_after_usec;
        uint64_t release_after_usec;
        uint64_t hold_limit_usec;
        OnHoldLimit on_hold_limit;
        unsigned kill_limit;
        uint64_t kill_window_usec;
} Rule;

/* NULL stands for the in-cluster default. */
typedef struct Kubernetes {
        bool is_used;
        bool protect_critical;
        Amount reserve; /* a share is of RAM */
        const char *api;
        const char *node;
        const char *token_file;
        const char *ca_file;
} Kubernetes;

/* Where a webhook's URL is written, even one that a later setting replaces. */
typedef struct UrlPlace {
        const struct UrlPlace *next;
        const char *file;
        unsigned line; /* 0: the file is a url-file */
} UrlPlace;

typedef struct Config {
        char role[CONFIG_NAME_MAX];
        Mode mode;
        unsigned prevents; /* bits index Resource */
        const Pattern *patterns;
        unsigned n_patterns;
        const Group *groups;
        unsigned n_groups;
        const Action *actions;
        unsigned n_actions;
        const Rule *rules;
        unsigned n_rules;
        const char *metrics_address; /* NULL: none are served */
        Kubernetes kubernetes;
        const UrlPlace *url_places;
} Config;

extern const char *const resource_names[RESOURCE_COUNT];
extern const char *const stall_kind_names[STALL_KIND_COUNT];
extern const char *const mode_names[MODE_COUNT];
extern const char *const confirm_names[CONFIRM_COUNT];

bool rule_watches_host(const Rule *rule);

/* Every wake-up on the host waits a moment for a CPU, so a trigger for that never lets the kernel's thread
 * rest. A rule that takes no step is in no hurry, and reliefd's own readings do for it. */
static inline bool condition_needs_no_trigger(const Rule *rule, const Condition *when) {
        return when->resource == RESOURCE_CPU && rule->n_steps == 0 && rule_watches_host(rule);
}

/* How many of its steps concern the host as a whole, and so need no culprit. */
unsigned rule_count_host_steps(const Config *config, const Rule *rule);

/* The groups with "trim = yes", as bits. */
uint32_t config_trimmed_groups(const Config *config);

static inline bool config_prevents_or_trims(const Config *config) {
        return config->prevents != 0 || config_trimmed_groups(config) != 0;
}

/* The action that is named after its type, which every configuration has. */
unsigned config_built_in_action(const Config *config, ActionType type);

bool config_needs_gateway(const Config *config);
