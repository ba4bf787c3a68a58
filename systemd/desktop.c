/* SPDX-License-Identifier: MIT */

/* A session's bus admits only its user, and root should not read what a user's socket says. So systemd runs
 * its own busctl as that user. */

#include "systemd/desktop.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/model/runtime_layout.h"
#include "systemd/units.h"

#define NOTIFICATIONS "org.freedesktop.Notifications"

int desktop_notify(const HelperRequest *request, HelperReply *reply) {
        const char *summary = request->invocation.words, *body = summary + strlen(summary) + 1;
        char user[24], address[80];

        snprintf(user, sizeof(user), "%" PRId64, path_user_id(request->path));
        snprintf(address, sizeof(address), "--address=unix:path=/run/user/%s/bus", user);
        if (access(strchr(address, '/'), F_OK) < 0) {
                snprintf(reply->detail, sizeof(reply->detail), "user %s has no session bus", user);
                return -ENOENT;
        }
        /* clang-format off */
        const char *const argv[] = {
                "busctl", "--quiet", address, "--", "call", NOTIFICATIONS, "/org/freedesktop/Notifications", NOTIFICATIONS,
                "Notify", "susssasa{sv}i", "reliefd", "0", "dialog-warning", summary, body, "0", "0", "-1", NULL,
        };
        /* clang-format on */
        int r = unit_run_as_user(request, user, argv, reply);
        if (r == -EPROTO)
                snprintf(reply->detail, sizeof(reply->detail), "no notification daemon of user %s answered",
                         user);
        return r;
}
