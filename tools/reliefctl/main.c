/* SPDX-License-Identifier: MIT */
#include <err.h>
#include <getopt.h>
#include <string.h>
#include <sysexits.h>

#include "common/base/text.h"
#include "config/quantity.h"
#include "config/words.h"
#include "record/format.h"
#include "tools/reliefctl/commands.h"

static const char usage[] =
        "Usage: reliefctl [--json] COMMAND\n"
        "\n"
        "Getting started\n"
        "  setup                        Propose a configuration, and write it if told to\n"
        "    [--yes] [--enforce] [--prevent] [--role NAME]\n"
        "    [--protect UNIT]... [--batch PATTERN]...\n"
        "  run -- COMMAND               Run a command as batch work\n"
        "\n"
        "What is wrong now\n"
        "  diagnose                     Check CPUs, disks, memory and network, in 2 s\n"
        "  top                          Watch each cgroup's stalls and use of resources\n"
        "  trace [--for TIME]           Which processes stall, and on which files (5 s)\n"
        "  sizes                        Each workload's memory, and the limits to give it\n"
        "\n"
        "What happened\n"
        "  incidents                    List the recorded incidents\n"
        "    [--summary] [--for TIME]   Sum up the last days (7), and say what to do\n"
        "  explain ID                   Tell one's story; ID may be a prefix, or \"last\"\n"
        "  replay ID [--config FILE]    Show where another configuration would differ\n"
        "\n"
        "The daemon\n"
        "  status                       What it watches, holds and cannot do (default)\n"
        "  doctor [--config FILE]       Prove that it can work on this host\n"
        "  release TARGET [--for TIME]  Let a cgroup go, and leave it alone (10 min)\n"
        "  pause [--for TIME]           Let everything go, and take no action\n"
        "  resume                       End a pause\n"
        "  reload                       Read the configuration again\n"
        "\n"
        "  --json                       Print JSON\n"
        "  --directory DIR              Read records from DIR, as copied from a host\n"
        "  --version, --help\n";

typedef struct Subcommand {
        const char *name;
        int (*run)(const Options *options);
        const char *options;  /* the letters of those that it takes besides --json */
        const char *argument; /* what it needs, if anything */
} Subcommand;

#define ID_WANTED "an incident's ID, or \"last\""

static const Subcommand subcommands[] = {
        { "setup", command_setup, "yePrpb", NULL },
        { "run", command_run_as_batch, "", "a command, as in: reliefctl run -- make -j8" },
        { "status", command_status, "", NULL },
        { "top", command_top, "", NULL },
        { "sizes", command_sizes, "", NULL },
        { "incidents", command_incidents, "dsf", NULL },
        { "explain", command_explain, "d", ID_WANTED },
        { "replay", command_replay, "cd", ID_WANTED },
        { "trace", command_trace, "f", NULL },
        { "diagnose", command_diagnose, "", NULL },
        { "doctor", command_doctor, "c", NULL },
        { "release", command_request, "f", "a unit's name or a cgroup's path" },
        { "pause", command_request, "f", NULL },
        { "resume", command_request, "", NULL },
        { "reload", command_request, "", NULL },
};

static const struct option known_options[] = {
        { "for", required_argument, NULL, 'f' },
        { "config", required_argument, NULL, 'c' },
        { "directory", required_argument, NULL, 'd' },
        { "summary", no_argument, NULL, 's' },
        { "yes", no_argument, NULL, 'y' },
        { "enforce", no_argument, NULL, 'e' },
        { "prevent", no_argument, NULL, 'P' },
        { "role", required_argument, NULL, 'r' },
        { "protect", required_argument, NULL, 'p' },
        { "batch", required_argument, NULL, 'b' },
        { "json", no_argument, NULL, 'j' },
        { "version", no_argument, NULL, 'V' },
        { "help", no_argument, NULL, 'h' },
        { 0 },
};

static uint64_t parse_for(const char *text) {
        uint64_t usec = 0;
        const char *problem = time_parse(text, &usec);

        if (problem || usec == 0)
                errx(EX_USAGE, "--for: '%s' %s", ESCAPED(text), problem ?: "must be more than 0");
        return usec;
}

static const Subcommand *find_subcommand(const char *name) {
        for (size_t i = 0; i < ELEMENTSOF(subcommands); i++)
                if (strcmp(subcommands[i].name, name) == 0)
                        return &subcommands[i];
        errx(EX_USAGE, "There is no command \"%s\". Try \"reliefctl --help\".", ESCAPED(name));
}

/* It becomes one value of an ini file. */
static const char *parse_name(const char *option, const char *text) {
        if (!text[0] || strpbrk(text, " ,;#") || strcmp(ESCAPED(text), text) != 0)
                errx(EX_USAGE, "--%s: '%s' is not one name. Give the option once for each.", option,
                     ESCAPED(text));
        return text;
}

static void take_option(Options *options, const struct option *option, const char *value) {
        switch (option->val) {
        case 'f':
                options->for_usec = parse_for(value);
                break;
        case 'c':
                options->config_path = value;
                break;
        case 'd':
                options->records_folder = value;
                break;
        case 'r':
                options->role = text_fold((char *)parse_name(option->name, value));
                break;
        case 'p':
        case 'b':
                json_array_append_new(option->val == 'p' ? options->protected_units : options->batch_patterns,
                                      json_string(parse_name(option->name, value)));
                break;
        default:
                options->as_json |= option->val == 'j';
                options->is_summary |= option->val == 's';
                options->assumes_yes |= option->val == 'y';
                options->enforces |= option->val == 'e';
                options->prevents |= option->val == 'P';
        }
}

int main(int argc, char *argv[]) {
        json_auto_t *protected_units = json_array(), *batch_patterns = json_array();
        Options options = { .records_folder = RECORDS_DIR,
                            .protected_units = protected_units,
                            .batch_patterns = batch_patterns };
        /* Whatever follows the name of the command to be run is that command's own. */
        bool runs = argc > 2 && strcmp(argv[1], "run") == 0;
        unsigned given = 0;

        for (int option, index = 0; (option = getopt_long(argc - runs, argv + runs, runs ? "+h" : "h",
                                                          known_options, &index)) >= 0;) {
                if (option == 'h' || option == 'V')
                        return fputs(option == 'h' ? usage : "reliefctl " RELIEFD_VERSION "\n", stdout) < 0;
                if (option == '?')
                        errx(EX_USAGE, "Try \"reliefctl --help\".");
                take_option(&options, &known_options[index], optarg);
                given |= option == 'j' ? 0 : BIT(index);
        }

        options.command = runs ? "run" : optind < argc ? argv[optind] : "status";
        optind += runs || optind < argc;
        const Subcommand *subcommand = find_subcommand(options.command);
        for (unsigned i = 0; known_options[i].name; i++)
                if ((given & BIT(i)) && !strchr(subcommand->options, known_options[i].val))
                        errx(EX_USAGE, "%s takes no --%s.", options.command, known_options[i].name);
        if (runs ? optind == argc : argc - optind != (subcommand->argument != NULL))
                errx(EX_USAGE, "%s takes %s.", options.command, subcommand->argument ?: "no argument");
        options.argument = argv[optind];
        options.words = argv + optind;

        int status = subcommand->run(&options);
        return fflush(stdout) == 0 ? status : EXIT_FAILURE;
}
