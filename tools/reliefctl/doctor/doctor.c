/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/doctor/doctor.h"

#include <err.h>
#include <string.h>

#include "config/load.h"
#include "sense/gaps.h"
#include "sense/naming.h"
#include "tools/reliefctl/client.h"
#include "tools/reliefctl/commands.h"
#include "tools/reliefctl/doctor/actions.h"
#include "tools/reliefctl/doctor/runtime.h"
#include "tools/reliefctl/doctor/trigger.h"
#include "tools/reliefctl/doctor/webhooks.h"
#include "tools/reliefctl/other_daemons.h"
#include "tools/reliefctl/timers.h"

static Config *check_config(json_t *checks, const char *path) {
        Config *config = config_load(
                &(ConfigSource){ .path = path ?: DEFAULT_CONFIG_PATH, .may_be_absent = !path }, stderr);

        if (!config)
                note(checks, "configuration", GRADE_FAILED, "It has mistakes.",
                     "Correct those that \"reliefd --check\" lists.");
        else if (config->mode != MODE_ENFORCE)
                note(checks, "configuration", GRADE_WARNING,
                     FORMAT("Role %s, in mode %s, which changes nothing.", config->role,
                            mode_names[config->mode]),
                     "Set \"mode = enforce\" once the journal shows decisions that you agree with.");
        else
                note(checks, "configuration", GRADE_OK, FORMAT("Role %s, in mode enforce.", config->role),
                     NULL);
        return config;
}

/* The service has a sandbox, and so may lack what works here. */
static void check_daemon(json_t *checks, const json_t *status) {
        const char *name;
        json_t *limitation;

        if (!status) {
                note(checks, "daemon", GRADE_WARNING, "It does not answer.", client_error());
                return;
        }
        if (flag_at(status, "paused"))
                note(checks, "daemon", GRADE_WARNING, "It is paused.", "Run \"reliefctl resume\".");
        else
                note(checks, "daemon", GRADE_OK,
                     FORMAT("reliefd %s is running.", string_at(status, "release")), NULL);
        if (strcmp(string_at(status, "gateway"), "missing") == 0)
                note(checks, "gateway", GRADE_FAILED, "The configuration needs it, and it is not connected.",
                     GATEWAY_FIX);
        else if (strcmp(string_at(status, "gateway"), "connected") == 0)
                note(checks, "gateway", GRADE_OK, "It is connected. Nothing was sent through it.", NULL);
        json_object_foreach(json_object_get(status, "limitations"), name, limitation)
                note(checks, "daemon", GRADE_WARNING, FORMAT("It reports a limitation: %s.", name),
                     json_string_value(limitation));
}

static void check_probes(json_t *checks) {
        Probes *probes;
        int r = probes_load(&probes);

        if (r < 0) {
                note(checks, "probes", GRADE_FAILED,
                     FORMAT("They do not load (%s), so counters alone would confirm stalls.", strerror(-r)),
                     "They need " BPF_NEEDS ".");
                return;
        }
        note(checks, "probes", GRADE_OK, "They load and attach.", NULL);
        probes_free(probes);
}

static void note_gaps(json_t *checks, const json_t *gaps) {
        const json_t *gap;
        size_t i;

        json_array_foreach(gaps, i, gap)
                note(checks, "protection", GRADE_WARNING, string_at(gap, "message"), string_at(gap, "fix"));
}

static void check_patterns(json_t *checks, const Cgroupfs *fs, const Config *config, const json_t *status) {
        static Tree tree;
        json_auto_t *timers = json_object();

        /* What a timer starts has no cgroup between its runs, which is no mistake. */
        timers_find(timers);
        if (tree_init(&tree, fs, config) == 0) {
                tree_look_up_names(&tree);
                check_runtime(checks, &tree);
                /* Only the daemon knows what the API server says of pods. */
                json_auto_t *gaps = json_incref(json_object_get(status, "gaps")) ?: gaps_json(&tree);
                note_gaps(checks, gaps);
                for (const Pattern *pattern = config->patterns;
                     pattern < config->patterns + config->n_patterns; pattern++) {
                        if (!pattern_is_unmatched(&tree, pattern) || json_object_get(timers, pattern->text))
                                continue;
                        note(checks, "patterns", GRADE_WARNING,
                             FORMAT("%s:%u: %s matches no cgroup at present.", ESCAPED(pattern->file),
                                    pattern->line, ESCAPED(pattern->text)),
                             "If it should, compare it with the names in \"systemd-cgls\".");
                }
        }
        tree_deinit(&tree);
}

static void check_peers(json_t *checks) {
        json_auto_t *names = other_daemons_find();
        const json_t *name;
        size_t i;

        json_array_foreach(names, i, name)
                note(checks, "other daemons", GRADE_WARNING,
                     FORMAT(OTHER_DAEMON_PROBLEM, json_string_value(name)),
                     FORMAT(OTHER_DAEMON_FIX, json_string_value(name)));
        if (json_array_size(names) == 0)
                note(checks, "other daemons", GRADE_OK, "No other OOM daemon is running.", NULL);
}

static void check_host(json_t *checks, const Config *config, const json_t *status) {
        Scratch scratch = { 0 };
        int r = cgroupfs_open(&scratch.fs);

        if (r < 0) {
                note(checks, "cgroups", GRADE_FAILED, "There is no cgroup v2.",
                     "Boot with systemd.unified_cgroup_hierarchy=1.");
                return;
        }
        if (config)
                check_patterns(checks, &scratch.fs, config, status);
        r = scratch_init(&scratch);
        if (r < 0) {
                note(checks, "cgroups", GRADE_FAILED,
                     FORMAT("Cannot make a scratch cgroup: %s.", strerror(-r)),
                     FORMAT("Mount %s writable.", scratch.fs.mount));
                return;
        }
        check_trigger(checks, &scratch);
        if (config)
                check_actions(checks, &scratch, config);
        scratch_deinit(&scratch);
}

void doctor_print(const json_t *report) {
        static const Style styles[] = { STYLE_GOOD, STYLE_WARNING, STYLE_BAD };
        const json_t *check;
        size_t i;

        json_array_foreach(json_object_get(report, "checks"), i, check) {
                const char *lead =
                        FORMAT("%-8s %-17s  ", string_at(check, "result"), string_at(check, "check"));

                print_styled(styles[grade_of(check)], lead, string_at(check, "message"));
                if (grade_of(check) != GRADE_OK)
                        print_wrapped(FORMAT("%*s", (int)strlen(lead), "Fix: "), string_at(check, "fix"));
        }
        printf("\n%s\n", flag_at(report, "ok")
                                 ? "reliefd can work on this host."
                                 : "reliefd cannot do all that it is configured to do on this host.");
}

json_t *doctor_examine(const char *config_path) {
        json_t *checks = json_array(), *check;
        bool is_ok = true;
        size_t i;

        Config *config = check_config(checks, config_path);
        if (config)
                check_webhooks(checks, config);
        json_auto_t *status = client_ask("status", NULL);
        check_daemon(checks, status);
        check_peers(checks);
        check_probes(checks);
        check_host(checks, config, config_path ? NULL : status);
        config_free(config);

        json_array_foreach(checks, i, check)
                is_ok &= grade_of(check) != GRADE_FAILED;
        return json_pack("{sb so}", "ok", is_ok, "checks", checks);
}

int command_doctor(const Options *options) {
        if (geteuid() != 0)
                errx(EXIT_FAILURE, "Only root can try reliefd's actions. Try it with sudo.");
        json_t *report = doctor_examine(options->config_path);
        bool is_ok = flag_at(report, "ok");

        print_report(report, options->as_json, doctor_print);
        return is_ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
