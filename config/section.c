/* SPDX-License-Identifier: MIT */
#include "config/section.h"

#include <string.h>

const char *const section_kind_names[SECTION_KIND_COUNT] = {
        [SECTION_DAEMON] = "daemon", [SECTION_ACTION] = "action",   [SECTION_GROUP] = "group",
        [SECTION_RULE] = "rule",     [SECTION_GATEWAY] = "gateway", [SECTION_KUBERNETES] = "kubernetes",
};

void section_append(Section *section, Setting *first, Setting *last) {
        if (!first)
                return;
        *(section->last ? &section->last->next : &section->first) = first;
        section->last = last;
}

void section_list_append(SectionList *list, Section *first, Section *last) {
        if (!first)
                return;
        *(list->last ? &list->last->next : &list->first) = first;
        list->last = last;
}

static Setting *find_either(const Section *section, const char *key, const char *other_key) {
        Setting *found = NULL;

        for (Setting *setting = section->first; setting; setting = setting->next)
                if (strcmp(setting->key, key) == 0 || strcmp(setting->key, other_key) == 0)
                        found = setting;
        return found;
}

Setting *section_find(const Section *section, const char *key) {
        return find_either(section, key, key);
}

bool section_key_failed(const Section *section, const char *key) {
        for (const Setting *setting = section->first; setting; setting = setting->next)
                if (setting->failed && strcmp(setting->key, key) == 0)
                        return true;
        return false;
}

Origin section_origin_of(const Section *section, const char *key, const char *other_key) {
        const Setting *setting = find_either(section, key, other_key);

        return setting ? setting->origin : section->origin;
}
