/* SPDX-License-Identifier: MIT */
#pragma once

/* The configuration as text: sections of settings, each of which knows where it was written. */

#include "common/model/config.h"
#include "config/messages.h"

/* In the order of parsing: a kind may use what the kinds before it hold. */
typedef enum SectionKind {
        SECTION_DAEMON,
        SECTION_ACTION,
        SECTION_GROUP,
        SECTION_RULE,
        SECTION_GATEWAY,
        SECTION_KUBERNETES,
        SECTION_KIND_COUNT,
} SectionKind;

typedef struct Setting {
        struct Setting *next;
        Origin origin;
        const char *key;   /* lower case, with dashes */
        const char *value; /* without comment or enclosing quotes */
        bool appends;
        bool failed; /* its mistake has been reported, so what follows from it need not be */
} Setting;

typedef struct Section {
        struct Section *next;
        Origin origin; /* of its last header; a built-in section that no file mentions has no file */
        SectionKind kind;
        char name[CONFIG_NAME_MAX];
        Setting *first;
        Setting *last;
} Section;

typedef struct SectionList {
        Section *first;
        Section *last;
} SectionList;

extern const char *const section_kind_names[SECTION_KIND_COUNT];

static inline bool section_kind_is_named(SectionKind kind) {
        return kind == SECTION_ACTION || kind == SECTION_GROUP || kind == SECTION_RULE;
}

/* Takes a chain of settings. */
void section_append(Section *section, Setting *first, Setting *last);
void section_list_append(SectionList *list, Section *first, Section *last);

/* The last setting of the key, or NULL. */
Setting *section_find(const Section *section, const char *key);
bool section_key_failed(const Section *section, const char *key);
/* Where to report that two keys disagree: at the one set last, or else at the header. */
Origin section_origin_of(const Section *section, const char *key, const char *other_key);
