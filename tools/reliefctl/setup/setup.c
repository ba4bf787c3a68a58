/* SPDX-License-Identifier: MIT */

/* The dialogue. Each run that changes anything adds a drop-in of its own, so no line is ever overwritten. */

#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tools/reliefctl/client.h"
#include "tools/reliefctl/config_in_force.h"
#include "tools/reliefctl/doctor/doctor.h"
#include "tools/reliefctl/output.h"
#include "tools/reliefctl/setup/proposal.h"

#define DROP_IN_DIR RELIEFD_CONFIG_DIR "/conf.d"
#define GATEWAY_WAIT_SECONDS 15
#define FILE_HEADER "# Written by \"reliefctl setup\". You may edit or remove it.\n"

static const ConfigSource files = { .path = DEFAULT_CONFIG_PATH, .may_be_absent = true };

static void print_members(const json_t *proposal, const char *group, const char *title) {
        const json_t *member;
        size_t i;

        json_array_foreach(json_object_get(proposal, "members"), i, member) {
                if (strcmp(string_at(member, "group"), group) != 0)
                        continue;
                if (title)
                        print_heading(title);
                title = NULL;
                print_wrapped("- ", FORMAT("%s, because %s.", string_at(member, "pattern"),
                                           string_at(member, "reason")));
        }
}

static void print_proposal(const json_t *proposal) {
        const json_t *note;
        size_t i;

        print_wrapped("", FORMAT("The role is %s, because %s.", string_at(proposal, "role"),
                                 string_at(proposal, "reason")));
        print_members(proposal, "protected", "This work is kept responsive:");
        print_members(proposal, "batch", "This work gives way, and is ended if nothing less helps:");
        print_members(proposal, "timers", "This work gives way, and is only ever slowed:");
        json_array_foreach(json_object_get(proposal, "notes"), i, note) {
                putchar('\n');
                print_wrapped("Note: ", json_string_value(note));
        }
}

/* The end of the input is a no. */
static bool ask(const char *explanation, const char *question) {
        char line[80];

        putchar('\n');
        if (explanation)
                print_wrapped("", explanation);
        for (;;) {
                printf("%s [y/N] ", question);
                fflush(stdout);
                char *word = fgets(line, sizeof(line), stdin) ? strtok(line, " \t\r\n") : NULL;

                if (!isatty(STDIN_FILENO) || feof(stdin))
                        putchar('\n');
                if (word && (strcasecmp(word, "y") == 0 || strcasecmp(word, "yes") == 0))
                        return true;
                if (!word || strcasecmp(word, "n") == 0 || strcasecmp(word, "no") == 0)
                        return false;
                puts("Please answer y or n.");
        }
}

/* It sorts after those of earlier runs. */
static void choose_path(char *path, size_t size) {
        unsigned number = 999;

        while (number > 0 && access(FORMAT(DROP_IN_DIR "/setup-%03u.ini", number), F_OK) < 0)
                number--;
        snprintf(path, size, DROP_IN_DIR "/setup-%03u.ini", (unsigned)min_u64(number + 1, 999));
}

/* Exits, with nothing changed, unless the whole configuration is then sound. */
static void write_file(const char *path, const char *text) {
        umask(022);
        mkdir(RELIEFD_CONFIG_DIR, 0755);
        mkdir(DROP_IN_DIR, 0755);
        FILE *file = fopen(path, "wxe");

        if (!file)
                err(EXIT_FAILURE, "Cannot create %s", path);
        bool is_written =
                fprintf(file, FILE_HEADER "%s", text) > 0 && fflush(file) == 0 && fsync(fileno(file)) == 0;
        if (!is_written)
                warn("Cannot write %s", path);
        fclose(file);

        _cleanup_(config_release) Config *config = is_written ? config_load(&files, stderr) : NULL;
        if (!config) {
                unlink(path);
                errx(EXIT_FAILURE, "Nothing was changed.");
        }
}

static bool systemctl(const char *verb, const char *unit) {
        char *const argv[] = { (char *)"systemctl", (char *)"--quiet", (char *)verb, (char *)unit, NULL };
        int status = -1;
        pid_t pid;

        fflush(stdout);
        return posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ) == 0 &&
               waitpid(pid, &status, 0) == pid && status == 0;
}

static bool start_service(const char *unit) {
        return systemctl("enable", unit) && systemctl("reload-or-restart", unit);
}

static bool lacks_gateway(void) {
        json_auto_t *status = client_ask("status", NULL);

        return strcmp(string_at(status, "gateway"), "missing") == 0;
}

/* If the gateway does not come, the doctor says so. */
static void start_services(void) {
        if (!start_service("reliefd.service"))
                errx(EXIT_FAILURE, "reliefd has not taken the configuration. See \"journalctl -u reliefd\".");
        if (lacks_gateway() && start_service("relief-gateway.service"))
                for (unsigned seconds = 0; seconds < GATEWAY_WAIT_SECONDS && lacks_gateway(); seconds++)
                        sleep(1);
}

static void print_conclusion(const json_t *report) {
        print_heading("The doctor's checks:");
        doctor_print(json_object_get(report, "doctor"));
        print_wrapped(
                "",
                strcmp(string_at(report, "mode"), "enforce") == 0
                        ? "It is enforcing. \"reliefctl incidents --summary\" will say what it has done."
                        : "It only observes. After the host's busiest hours, run \"reliefctl incidents --summary\".");
}

static int apply(json_t *report, const Options *options) {
        if (string_at(report, "text")[0])
                write_file(string_at(report, "file"), string_at(report, "text"));
        start_services();

        _cleanup_(config_release) Config *config = config_in_force();
        json_t *doctor = doctor_examine(NULL);
        bool is_ok = flag_at(doctor, "ok");

        json_object_update_new(report, json_pack("{sb ss? so}", "applied", true, "mode",
                                                 config ? mode_names[config->mode] : NULL, "doctor", doctor));
        print_report(report, options->as_json, print_conclusion);
        return is_ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void print_refusal(const json_t *report) {
        (void)report;
        puts("Nothing was changed. With --yes, it asks no questions.");
}

int command_setup(const Options *options) {
        _cleanup_(inventory_deinit) Inventory inventory = { 0 };
        bool asks = !options->assumes_yes && !options->as_json;
        char path[sizeof(DROP_IN_DIR) + 32];

        if (geteuid() != 0)
                errx(EXIT_FAILURE, "Only root can set reliefd up. Try it with sudo.");
        _cleanup_(config_release) Config *present = config_load(&files, stderr);
        if (!present)
                errx(EXIT_FAILURE, "Correct these mistakes first.");
        inventory_init(&inventory);
        json_t *report = proposal_build(&inventory, present, options);
        if (!options->as_json)
                print_proposal(report);

        bool enforces =
                options->enforces ||
                (asks && present->mode != MODE_ENFORCE &&
                 ask("When it enforces, reliefd slows or ends the work that causes a stall, and if memory runs out, it ends the unprotected process to blame. Otherwise it only records what it would do.",
                     "Enforce?"));
        bool prevents =
                options->prevents ||
                (asks && present->prevents == 0 &&
                 ask("When it prevents, it also keeps kernel settings that put protected work first, so that most stalls never start.",
                     "Prevent?"));
        _cleanup_free_ char *text = proposal_file_text(report, present, enforces, prevents);

        choose_path(path, sizeof(path));
        json_object_update_new(report, json_pack("{ss? ss sb}", "file", text[0] ? path : NULL, "text", text,
                                                 "applied", false));
        if (!options->as_json) {
                print_heading(text[0] ? FORMAT("The new file, %s:", path)
                                      : "The configuration says all of this already.");
                printf("%s%s", text[0] ? FILE_HEADER : "", text);
        }
        if (options->assumes_yes ||
            (asks && ask(NULL, text[0] ? "Write it, and reload reliefd?" : "Reload reliefd, and check it?")))
                return apply(report, options);
        print_report(report, options->as_json, print_refusal);
        return options->as_json ? EXIT_SUCCESS : EXIT_FAILURE;
}
