/* SPDX-License-Identifier: MIT */
#include "systemd/units.h"

#include <stdio.h>
#include <string.h>
#include <systemd/sd-bus.h>
#include <systemd/sd-login.h>

#include "common/base/cgroupfs.h"
#include "common/base/clock.h"
#include "common/base/log.h"

#define SYSTEMD "org.freedesktop.systemd1"
#define MANAGER SYSTEMD, "/org/freedesktop/systemd1", SYSTEMD ".Manager"

typedef struct Session {
        sd_bus *bus;
        sd_bus_error error;
        sd_bus_message *answer;
        uint64_t deadline_usec;
} Session;

static int session_open(Session *session, const HelperRequest *request) {
        *session = (Session){ .deadline_usec = clock_now_usec() + request->invocation.timeout_usec };
        int r = sd_bus_open_system(&session->bus);

        return r < 0 ? r : sd_bus_set_method_call_timeout(session->bus, request->invocation.timeout_usec);
}

static int session_close(Session *session, int result, HelperReply *reply) {
        if (result < 0 && !reply->detail[0])
                snprintf(reply->detail, sizeof(reply->detail), "%s",
                         session->error.message ?: error_text(result));
        sd_bus_error_free(&session->error);
        sd_bus_message_unref(session->answer);
        sd_bus_close_unref(session->bus);
        return result;
}

static const char *unit_of(const HelperRequest *request) {
        return request->unit[0] ? request->unit : path_unit_name(request->path);
}

typedef struct JobWait {
        const char *path;
        char result[32];
} JobWait;

static int on_job_removed(sd_bus_message *message, void *userdata, sd_bus_error *error) {
        JobWait *wait = userdata;
        const char *path, *result;

        (void)error;
        if (sd_bus_message_read(message, "uoss", NULL, &path, NULL, &result) >= 0 &&
            strcmp(path, wait->path) == 0)
                snprintf(wait->result, sizeof(wait->result), "%s", result);
        return 0;
}

/* Makes the call, and waits for the job that it starts. */
static int run_job(Session *session, sd_bus_message *call, JobWait *wait) {
        int r = sd_bus_match_signal(session->bus, NULL, MANAGER, "JobRemoved", on_job_removed, wait);

        if (r >= 0)
                r = sd_bus_call(session->bus, call, 0, &session->error, &session->answer);
        if (r >= 0)
                r = sd_bus_message_read(session->answer, "o", &wait->path);
        while (r >= 0 && !wait->result[0]) {
                uint64_t left_usec = less_by(session->deadline_usec, clock_now_usec());

                r = left_usec == 0 ? -ETIMEDOUT : sd_bus_process(session->bus, NULL);
                if (r == 0)
                        r = sd_bus_wait(session->bus, left_usec);
        }
        return r;
}

static int find_object(const HelperRequest *request, char **ret) {
        return sd_bus_path_encode("/org/freedesktop/systemd1/unit", unit_of(request), ret);
}

/* The guard has looked for a cgroup of this name, and the unit's cgroup has its real one. */
static int refuse_alias(Session *session, const HelperRequest *request, HelperReply *reply) {
        _cleanup_free_ char *object = NULL, *id = NULL;
        int r = find_object(request, &object);

        if (r >= 0)
                r = sd_bus_get_property_string(session->bus, SYSTEMD, object, SYSTEMD ".Unit", "Id",
                                               &session->error, &id);
        if (r < 0 || strcmp(id, request->unit) == 0)
                return r;
        snprintf(reply->detail, sizeof(reply->detail), "the name is an alias: write %.100s", id);
        return -EINVAL;
}

int unit_run_verb(const HelperRequest *request, HelperReply *reply) {
        static const char *const methods[UNIT_VERB_COUNT] = { "StopUnit", "StartUnit", "RestartUnit" };
        _cleanup_(sd_bus_message_unrefp) sd_bus_message *call = NULL;
        JobWait wait = { 0 };
        Session session;
        int r = session_open(&session, request);

        if (r >= 0 && request->unit[0] && request->verb != UNIT_START)
                r = refuse_alias(&session, request, reply);
        if (r >= 0)
                r = sd_bus_message_new_method_call(session.bus, &call, MANAGER, methods[request->verb]);
        if (r >= 0)
                r = sd_bus_message_append(call, "ss", unit_of(request), "replace");
        if (r >= 0)
                r = run_job(&session, call, &wait);
        if (r >= 0) {
                r = strcmp(wait.result, "done") == 0 ? 0 : -EPROTO;
                snprintf(reply->detail, sizeof(reply->detail), "%s %.100s: %s",
                         unit_verb_names[request->verb], unit_of(request), wait.result);
        }
        return session_close(&session, r, reply);
}

static int append_service(sd_bus_message *call, const char *user, const char *const argv[],
                          uint64_t timeout_usec) {
        char name[64];

        snprintf(name, sizeof(name), "reliefd-alert-%d.service", getpid());
        /* Only memory can fail here, and systemd then refuses the message. */
        sd_bus_message_append(call, "ss", name, "fail");
        sd_bus_message_open_container(call, 'a', "(sv)");
        sd_bus_message_append(call, "(sv)(sv)(sv)(sv)(sv)(sv)", "Description", "s",
                              "A notification from reliefd", "Type", "s", "oneshot", "User", "s", user,
                              "NoNewPrivileges", "b", true, "CollectMode", "s", "inactive-or-failed",
                              "TimeoutStartUSec", "t", timeout_usec);
        sd_bus_message_open_container(call, 'r', "sv");
        sd_bus_message_append(call, "s", "ExecStartEx");
        sd_bus_message_open_container(call, 'v', "a(sasas)");
        sd_bus_message_open_container(call, 'a', "(sasas)");
        sd_bus_message_open_container(call, 'r', "sasas");
        sd_bus_message_append(call, "s", argv[0]);
        sd_bus_message_append_strv(call, (char **)argv);
        sd_bus_message_append(call, "as", 1, "no-env-expand");
        for (int depth = 5; depth > 0; depth--)
                sd_bus_message_close_container(call);
        return sd_bus_message_append(call, "a(sa(sv))", 0);
}

int unit_run_as_user(const HelperRequest *request, const char *user, const char *const argv[],
                     HelperReply *reply) {
        _cleanup_(sd_bus_message_unrefp) sd_bus_message *call = NULL;
        JobWait wait = { 0 };
        Session session;
        int r = session_open(&session, request);

        if (r >= 0)
                r = sd_bus_message_new_method_call(session.bus, &call, MANAGER, "StartTransientUnit");
        if (r >= 0)
                r = append_service(call, user, argv, request->invocation.timeout_usec);
        if (r >= 0)
                r = run_job(&session, call, &wait);
        return session_close(&session, r < 0 ? r : strcmp(wait.result, "done") == 0 ? 0 : -EPROTO, reply);
}

int unit_has_watchdog(const HelperRequest *request, HelperReply *reply) {
        static sd_bus *bus;
        _cleanup_free_ char *object = NULL;
        uint64_t usec = 0;
        Session session = { 0 };
        int r = bus ? 0 : session_open(&session, request);

        bus = bus ?: session.bus;
        session.bus = NULL;
        if (r >= 0)
                r = find_object(request, &object);
        if (r >= 0)
                r = sd_bus_get_property_trivial(bus, SYSTEMD, object, SYSTEMD ".Service", "WatchdogUSec",
                                                &session.error, 't', &usec);
        return session_close(&session, r < 0 ? r : usec != 0 && usec != UINT64_MAX, reply);
}

int unit_start_anchor(const HelperRequest *request, const char *name, pid_t owner, HelperReply *reply) {
        _cleanup_free_ char *own_unit = NULL;
        Session session;
        int r = session_open(&session, request);

        if (r >= 0)
                r = sd_pid_get_unit(owner, &own_unit);
        /* In the mode "replace", this would cancel a stop of the owner. */
        if (r >= 0)
                r = sd_bus_call_method(session.bus, MANAGER, "StartTransientUnit", &session.error, NULL,
                                       "ssa(sv)a(sa(sv))", name, "fail", 3, "Description", "s",
                                       "Keeps the io controller enabled for reliefd", "IOAccounting", "b",
                                       true, "BindsTo", "as", 1, own_unit, 0);
        return session_close(&session, r < 0 && r != -EEXIST ? r : 0, reply);
}
