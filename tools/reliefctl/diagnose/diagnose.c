/* SPDX-License-Identifier: MIT */
#include <err.h>

#include "common/protocol/sentence.h"
#include "config/load.h"
#include "tools/reliefctl/commands.h"
#include "tools/reliefctl/diagnose/findings.h"
#include "tools/reliefctl/diagnose/triage.h"

#define INTERVAL_USEC SEC(1)

static void print_overview(const json_t *report) {
        const json_t *tasks = json_object_get(report, "tasks"), *blocked = json_object_get(tasks, "blocked"),
                     *pressure = json_object_get(report, "pressure");
        const char *verdict = "";

        print_wrapped(
                "Tasks:    ",
                FORMAT("%lld running on %lld CPUs. Blocked: %lld on a disk, %lld on a network file system, %lld on a lock, %lld on memory%s.",
                       integer_at(tasks, "running"), integer_at(report, "cpus"), integer_at(blocked, "disk"),
                       integer_at(blocked, "network_fs"), integer_at(blocked, "lock"),
                       integer_at(blocked, "memory"),
                       integer_at(blocked, "hidden")
                               ? FORMAT(", and %lld on something that only root may see",
                                        integer_at(blocked, "hidden"))
                               : ""));
        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                if (strcmp(string_at(report, "short_of"), resource_names[resource]) == 0)
                        verdict = resource_words[resource];
        print_wrapped("Pressure: ",
                      !json_is_object(pressure)
                              ? "This kernel reports none. Boot with psi=1."
                              : FORMAT("memory %.0f%%, disk %.0f%%, CPU %.0f%%.%s",
                                       percent(real_at(pressure, "memory")), percent(real_at(pressure, "io")),
                                       percent(real_at(pressure, "cpu")),
                                       verdict[0] ? FORMAT(" Look first at %s.", verdict) : ""));
        if (flag_at(report, "container"))
                print_wrapped(
                        "Note:     ",
                        "This is a container. The figures for CPUs, disks and paging are the host's, whose other workloads "
                        "cannot be named from here. Tasks, limits, file systems and the network are the container's, and so is the pressure if it has cgroups of its own.");
        if (geteuid() != 0)
                print_wrapped("Note:     ", "Without root, some culprits cannot be named. Try it with sudo.");
}

static void print_finding(const json_t *finding, bool is_in_container) {
        const json_t *process = json_object_get(finding, "process");
        const char *workload = NAME_IN(json_object_get(finding, "workload_names"),
                                       string_at(finding, "workload")),
                   *severity = string_at(finding, "severity");
        bool is_hosts = is_in_container && strcmp(string_at(finding, "scope"), "host") == 0;
        json_int_t score = integer_at(finding, "score");

        putchar('\n');
        print_styled(score >= SCORE_CRITICAL  ? STYLE_BAD
                     : score >= SCORE_WARNING ? STYLE_WARNING
                                              : STYLE_BOLD,
                     FORMAT("%-12s", severity),
                     FORMAT("%s%s", string_at(finding, "title"), is_hosts ? " (the host's figures)" : ""));
        print_wrapped("  Evidence: ", string_at(finding, "evidence"));
        if (json_is_object(process))
                print_wrapped("  Workload: ",
                              FORMAT("%s%sprocess %lld (%s)", workload, workload[0] ? ", " : "",
                                     integer_at(process, "pid"), string_at(process, "name")));
        else if (workload[0])
                print_wrapped("  Workload: ", workload);
        if (string_at(finding, "sufferer")[0])
                print_wrapped("  Sufferer: ", NAME_IN(json_object_get(finding, "sufferer_names"),
                                                      string_at(finding, "sufferer")));
        print_wrapped("  Remedy:   ", string_at(finding, "remedy"));
}

static void print_diagnosis(const json_t *report) {
        const json_t *findings = json_object_get(report, "findings"), *finding;
        size_t i;

        print_overview(report);
        json_array_foreach(findings, i, finding)
                print_finding(finding, flag_at(report, "container"));
        if (integer_at(json_array_get(findings, 0), "score") >= SCORE_WARNING)
                return;
        putchar('\n');
        print_wrapped("", string_at(report, "short_of")[0]
                                  ? "Something waits, but nothing is full: \"reliefctl top\" shows who it is."
                                  : "The system bears no mark of the problem, so look in the application.");
}

int command_diagnose(const Options *options) {
        static Sensor sensor;
        static Cgroupfs fs = { .fd = -EBADF, .mount = "" };
        const Config *no_rules = config_load(&(ConfigSource){ .path = "diagnose", .merged = "" }, stderr);

        if (access("/proc/stat", R_OK) < 0)
                errx(EXIT_FAILURE, "Cannot read /proc/stat. Mount /proc.");
        /* Without cgroup v2 there are still the host's figures and its processes. */
        cgroupfs_open(&fs);
        int r = no_rules ? sensor_init(&sensor, &fs, no_rules, NULL) : -ENOMEM;
        /* Without inotify it misses only the cgroups that are made in the next second. */
        if (r < 0 && r != -EMFILE)
                errx(EXIT_FAILURE, "Cannot survey the host: %s", strerror(-r));

        _cleanup_(survey_deinit) Survey before, after;
        survey_init_first(&before, &sensor);
        usleep(INTERVAL_USEC);
        survey_init_second(&after, &sensor);

        print_report(triage_run(&before, &after), options->as_json, print_diagnosis);
        return EXIT_SUCCESS;
}
