/* SPDX-License-Identifier: MIT */
#include "sense/podman_database.h"

#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/protocol/json.h"

#define STORAGE "/var/lib/containers/storage"
#define BUSY_TIMEOUT_MSEC 10000

static json_t *read_sqlite(const char *root, const char *id) {
        char path[PATH_MAX];
        sqlite3 *database = NULL;
        sqlite3_stmt *query = NULL;
        json_t *config = NULL;

        snprintf(path, sizeof(path), "%s" STORAGE "/db.sql", root);
        if (access(path, F_OK) == 0 &&
            sqlite3_open_v2(path, &database, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
            sqlite3_busy_timeout(database, BUSY_TIMEOUT_MSEC) == SQLITE_OK &&
            sqlite3_prepare_v2(database, "SELECT JSON FROM ContainerConfig WHERE ID = ?", -1, &query, NULL) ==
                    SQLITE_OK &&
            sqlite3_bind_text(query, 1, id, -1, SQLITE_STATIC) == SQLITE_OK &&
            sqlite3_step(query) == SQLITE_ROW)
                config = json_loads((const char *)sqlite3_column_text(query, 0), RUNTIME_JSON_FLAGS, NULL);
        sqlite3_finalize(query);
        sqlite3_close(database);
        return config;
}

static json_t *find_config(const char *text, const char *id) {
        for (const char *start = text; (start = strstr(start, "{\"spec\":")); start++) {
                json_auto_t *config = json_loads(start, RUNTIME_JSON_FLAGS | JSON_DISABLE_EOF_CHECK, NULL);

                if (strcmp(string_at(config, "id"), id) == 0)
                        return json_incref(config);
        }
        return NULL;
}

/* Hosts that were set up before Podman 4.8 have BoltDB, for which C has no library. It stores each value in
 * one piece. Quotes inside a JSON string are escaped, so a container cannot plant a value there. */
static json_t *read_bolt(const char *root, const char *id) {
        _cleanup_free_ char *text = NULL;
        char path[PATH_MAX];
        json_t *config = NULL;
        size_t size = 0;

        snprintf(path, sizeof(path), "%s" STORAGE "/libpod/bolt_state.db", root);
        FILE *file = fopen(path, "re");
        if (!file)
                return NULL;
        while (!config && getdelim(&text, &size, '\0', file) > 0)
                config = strstr(text, id) ? find_config(text, id) : NULL;
        fclose(file);
        return config;
}

json_t *podman_database_read(const char *root, const char *id) {
        return read_sqlite(root, id) ?: read_bolt(root, id);
}
