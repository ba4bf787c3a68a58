/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/doctor/webhooks.h"

#include <string.h>
#include <sys/stat.h>

/* The file itself, and every folder on the way to it. */
static bool all_may_read(const char *file) {
        _cleanup_free_ char *path = realpath(file, NULL);
        struct stat status;

        if (!path || stat(path, &status) < 0 || !(status.st_mode & S_IROTH))
                return false;
        for (char *slash; (slash = strrchr(path, '/')) != path;) {
                *slash = '\0';
                if (stat(path, &status) == 0 && !(status.st_mode & S_IXOTH))
                        return false;
        }
        return true;
}

static void check_place(json_t *checks, const UrlPlace *place) {
        if (!all_may_read(place->file))
                return;
        if (place->line == 0)
                note(checks, "webhooks", GRADE_WARNING,
                     FORMAT("Every user may read the URL in %s.", ESCAPED(place->file)),
                     "Give the file mode 600. If others may have read the URL, get a new one.");
        else
                note(checks, "webhooks", GRADE_WARNING,
                     FORMAT("Every user may read the URL at %s:%u.", ESCAPED(place->file), place->line),
                     "Move it to a file of mode 600, and name that with \"url-file\". If others may have read the URL, get a new one.");
}

void check_webhooks(json_t *checks, const Config *config) {
        size_t n_checks = json_array_size(checks);

        for (const Action *action = config->actions; action < config->actions + config->n_actions; action++)
                if (action->type == ACTION_WEBHOOK && !action_url(action))
                        note(checks, "webhooks", GRADE_FAILED,
                             FORMAT("[action %s] has no URL, since its url-file %s cannot be read.",
                                    action->name, ESCAPED(action->url_file.name)),
                             action->url_file.name[0] == '/'
                                     ? "Put the URL in that file, with mode 600, and reload reliefd."
                                     : "Give reliefd.service that credential with LoadCredential=, and restart it.");
        for (const UrlPlace *place = config->url_places; place; place = place->next)
                check_place(checks, place);
        if (config->url_places && json_array_size(checks) == n_checks)
                note(checks, "webhooks", GRADE_OK, "No URL is in a file that every user may read.", NULL);
}
