/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/judge/properties.h"

#define DEFAULT_SEEDS 500

/* In a run of this many, a property that nothing put to the test is a failure of the model. */
#define SEEDS_TO_COVER_ALL 500

static Judgement play_seed(uint64_t seed, bool trace) {
        Scenario scenario = scenario_new(seed);

        scenario.sim->trace = trace;
        if (trace)
                scenario_print(&scenario);
        Judgement judgement = play_and_judge(&scenario, seed);

        for (Property p = 0; p < PROPERTY_COUNT; p++) {
                if (!(judgement.broken & BIT(p)))
                        continue;
                printf("seed %" PRIu64 " breaks %s at %.3f s: %s; ", seed, property_names[p],
                       (double)judgement.uptime_usec[p] / SEC(1), judgement.how[p]);
                scenario_print(&scenario);
        }
        scenario_free(&scenario);
        return judgement;
}

static bool play_seeds(uint64_t count, const char *program) {
        unsigned n_tested[PROPERTY_COUNT] = { 0 }, n_broken[PROPERTY_COUNT] = { 0 };
        bool passed = true;

        for (uint64_t seed = 1; seed <= 2 * count; seed++) {
                Judgement judgement = play_seed(seed <= count ? seed : PLAIN_SEEDS_MAX + seed - count, false);

                for (Property p = 0; p < PROPERTY_COUNT; p++) {
                        n_tested[p] += (judgement.tested >> p) & 1;
                        n_broken[p] += (judgement.broken >> p) & 1;
                }
        }
        for (Property p = 0; p < PROPERTY_COUNT; p++) {
                printf("%-20s tested in %5u scenarios, broken in %u\n", property_names[p], n_tested[p],
                       n_broken[p]);
                passed &= n_broken[p] == 0 && (n_tested[p] > 0 || count < SEEDS_TO_COVER_ALL);
        }
        if (!passed)
                printf("Replay one with: %s --seed N\n", program);
        return passed;
}

static bool parse_number(const char *text, uint64_t *ret) {
        char *end;

        *ret = strtoull(text, &end, 10);
        return *text >= '0' && *text <= '9' && *end == '\0';
}

int main(int argc, char **argv) {
        uint64_t number = DEFAULT_SEEDS;
        bool replay = argc == 3 && strcmp(argv[1], "--seed") == 0;

        if (argc != 1 &&
            (argc != 3 || (!replay && strcmp(argv[1], "--count") != 0) || !parse_number(argv[2], &number))) {
                fprintf(stderr,
                        "Usage: %s [--count N | --seed N]\n"
                        "  --count N   Play seeds 1 to N (default %d), without and then with prevention.\n"
                        "  --seed N    Play one with a trace. A workload shows heap+cache, and its stall in %% on\n"
                        "              memory/io/cpu. * is an event, . a minor one, = the claims and ! the orders.\n",
                        argv[0], DEFAULT_SEEDS);
                return 2;
        }

        /* Seeds that have failed must be on record even if a later one crashes. */
        setlinebuf(stdout);
        bool passed = replay ? play_seed(number, true).broken == 0 : play_seeds(number, argv[0]);
        scenario_free_configs();
        return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
