/* SPDX-License-Identifier: MIT */
#include "config/sources.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "config/file.h"
#include "config/reader.h"
#include "config/roles.h"
#include "config/words.h"

#define DEFAULT_ROLE "server"

enum {
        RANK_ROLE,
        RANK_MAIN,
        RANK_FIRST_DROP_IN,
};

typedef struct Sources {
        const char *main_path;
        Messages *messages;
} Sources;

/* NULL when memory has run out. */
static const char *path_beside_main(Sources *sources, const char *directory, const char *name,
                                    const char *suffix) {
        const char *slash = strrchr(sources->main_path, '/');
        int prefix_length = slash ? (int)(slash + 1 - sources->main_path) : 0;
        size_t size = prefix_length + strlen(directory) + strlen(name) + strlen(suffix) + 1;
        char *path = arena_alloc(sources->messages->arena, size);

        if (path)
                snprintf(path, size, "%.*s%s%s%s", prefix_length, sources->main_path, directory, name,
                         suffix);
        return path;
}

/* A dangling link is not absent: someone meant a file to be there. */
static bool is_absent(const char *path) {
        struct stat status;

        return lstat(path, &status) < 0 && errno == ENOENT;
}

/* A link to /dev/null. By its device number, since the service has a /dev of its own. */
static bool is_masked(const char *path) {
        struct stat status;

        return stat(path, &status) == 0 && S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
}

static void read_file(Sources *sources, const char *path, unsigned rank, SectionList *list) {
        Origin origin = { .file = path, .rank = rank };
        char *text = NULL;
        size_t size = 0;

        if (!path)
                return;
        int r = config_file_read(path, sources->messages->arena, &text, &size);
        if (r < 0)
                error_at(sources->messages, origin, "cannot read the file: %s", config_file_error_text(r));
        else
                read_sections(text, size, origin, list, sources->messages);
}

/* Hidden files are editors' locks and backups. */
static int is_visible_ini(const struct dirent *entry) {
        return entry->d_name[0] != '.' && text_has_suffix(entry->d_name, ".ini");
}

static int looks_like_drop_in(const struct dirent *entry) {
        const char *suffix = strrchr(entry->d_name, '.');

        return entry->d_name[0] != '.' && suffix &&
               (strcasecmp(suffix, ".ini") == 0 || strcasecmp(suffix, ".conf") == 0);
}

/* Not alphasort(): the order must not depend on the locale. */
static int by_bytes(const struct dirent **a, const struct dirent **b) {
        return strcmp((*a)->d_name, (*b)->d_name);
}

static void free_entries(struct dirent **entries, int count) {
        for (int i = 0; i < count; i++)
                free(entries[i]);
        free(entries);
}

static void read_drop_ins(Sources *sources, SectionList *list) {
        Origin origin = { .file = path_beside_main(sources, "conf.d", "", ""), .rank = RANK_FIRST_DROP_IN };
        struct dirent **entries = NULL;

        if (!origin.file || is_absent(origin.file))
                return;
        int count = scandir(origin.file, &entries, looks_like_drop_in, by_bytes);
        if (count < 0)
                error_at(sources->messages, origin, "cannot read the directory: %s", strerror(errno));
        else if (count > DROP_INS_MAX)
                error_at(sources->messages, origin, "too many files: at most %d", DROP_INS_MAX);

        for (int i = 0; count <= DROP_INS_MAX && i < count; i++, origin.rank++) {
                origin.file = path_beside_main(sources, "conf.d/", entries[i]->d_name, "");
                if (!origin.file || is_masked(origin.file))
                        continue;
                if (is_visible_ini(entries[i]))
                        read_file(sources, origin.file, origin.rank, list);
                else
                        warning_at(sources->messages, origin, "not read: the name must end in .ini");
        }
        free_entries(entries, count);
}

/* Returns whether there is such a role. */
static bool read_role(Sources *sources, const char *name, SectionList *list) {
        const char *path = path_beside_main(sources, "roles/", name, ".ini");

        if (!path || !is_absent(path)) {
                read_file(sources, path, RANK_ROLE, list);
                return true;
        }
        for (size_t i = 0; i < n_shipped_roles; i++) {
                const ShippedRole *role = &shipped_roles[i];
                Origin origin = { .file = role->path, .rank = RANK_ROLE, .shipped = true };

                if (strcmp(role->name, name) == 0) {
                        read_sections(role->text, strlen(role->text), origin, list, sources->messages);
                        return true;
                }
        }
        return false;
}

static Words known_roles(Sources *sources) {
        const char *directory = path_beside_main(sources, "roles", "", "");
        struct dirent **entries = NULL;
        int count = directory ? scandir(directory, &entries, is_visible_ini, by_bytes) : 0;
        Words roles = { 0 };

        for (size_t i = 0; i < n_shipped_roles; i++)
                words_add(&roles, shipped_roles[i].name);
        for (int i = 0; i < count; i++) {
                char *name = arena_strdup(sources->messages->arena, entries[i]->d_name);

                if (!name)
                        break;
                name[strlen(name) - strlen(".ini")] = '\0';
                if (!name_problem(name) && words_find(&roles, name) < 0)
                        words_add(&roles, name);
        }
        free_entries(entries, count);
        return roles;
}

static Setting *find_role_setting(SectionList list) {
        Setting *last = NULL;

        for (const Section *section = list.first; section; section = section->next) {
                Setting *setting = section->kind == SECTION_DAEMON ? section_find(section, "role") : NULL;

                if (setting)
                        last = setting;
        }
        return last;
}

/* In place of a role that does not exist, the likeliest one is read: without any, each section that
 * tunes one of its rules would be an error too. */
static void read_named_role(Sources *sources, const Setting *setting, char role[CONFIG_NAME_MAX],
                            SectionList *list) {
        char name[VALUE_BYTES_MAX + 1];
        const char *stand_in = NULL;

        snprintf(name, sizeof(name), "%s", setting ? setting->value : DEFAULT_ROLE);
        /* What is not even a name is refused where the key is parsed. */
        if (!name_problem(text_fold(name))) {
                memcpy(role, name, strlen(name) + 1);
                if (read_role(sources, name, list) || !setting)
                        return;

                Words roles = known_roles(sources);
                error_at(sources->messages, setting->origin, "role: unknown role '%s'; %s", name,
                         words_hint(&roles, name).text);
                stand_in = words_nearest(&roles, name);
        }
        read_role(sources, stand_in ? stand_in : DEFAULT_ROLE, list);
}

SectionList read_sources(const ConfigSource *source, char ret_role[CONFIG_NAME_MAX], Messages *messages) {
        Sources sources = { .main_path = source->path, .messages = messages };
        SectionList role = { 0 }, own = { 0 };

        if (source->merged) {
                read_sections(source->merged, strlen(source->merged),
                              (Origin){ .file = source->path, .rank = RANK_MAIN, .shipped = true }, &own,
                              messages);
                const Setting *setting = find_role_setting(own);
                snprintf(ret_role, CONFIG_NAME_MAX, "%s", setting ? setting->value : DEFAULT_ROLE);
                return own;
        }

        /* The role is merged first but read last, since these files name it. */
        if (!source->may_be_absent || !is_absent(source->path))
                read_file(&sources, source->path, RANK_MAIN, &own);
        read_drop_ins(&sources, &own);
        read_named_role(&sources, find_role_setting(own), ret_role, &role);

        const Setting *nested = find_role_setting(role);
        if (nested)
                error_at(messages, nested->origin, "role: a role cannot name a role");
        section_list_append(&role, own.first, own.last);
        return role;
}
