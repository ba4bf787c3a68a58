"""Plays the incidents against reliefd, its peers, an expert and an oracle, and measures reliefd's costs.

It resumes where it stopped. A run is played again only if its daemon's build, its settings or the
host's CPU have changed.
"""

import argparse
import sys
from pathlib import Path

import costs
import gateway_costs
import large_hosts
import report
from daemons import DAEMONS
from harness.agent import GuestLost
from harness.cache import REPOSITORY, BuildError, progress
from harness.guest import CommandFailed
from results import Results, cpu_model
from scaling import count_instructions
from scenarios import NAMES, SEVEN, SUSTAINED
from schedule import FINAL_SEEDS, OURS, Entry, Runner, finals, heat

TUNING_SEED = 1

GUEST_COSTS = {
    "idle": (costs.CROWDED_HOST, costs.measure_idle),
    "large-hosts": (large_hosts.HOST, large_hosts.measure),
    "reactions": (costs.REACTION_HOST, costs.measure_reactions_msec),
    "tools": (costs.REACTION_HOST, costs.measure_tools),
    "probes": (costs.PROBE_HOST, costs.measure_probe_percents),
    "overload": (gateway_costs.SHOP_HOST, gateway_costs.measure_overload),
}
HOST_COSTS = {"scaling": count_instructions, "scrapes": gateway_costs.measure_scrapes}
COSTS = [*GUEST_COSTS, *HOST_COSTS]


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "--incident", action="append", choices=NAMES + SUSTAINED, help="only this one; may be repeated"
    )
    parser.add_argument("--daemon", action="append", choices=DAEMONS, help="only this one; may be repeated")
    part = parser.add_mutually_exclusive_group()
    part.add_argument(
        "--quick", action="store_true", help="reliefd alone in the first seven incidents, on a tuning seed"
    )
    part.add_argument("--costs", nargs="*", choices=COSTS, help="only these costs, or all of them")
    part.add_argument("--report", action="store_true", help="measure nothing, and show what there is")
    parser.add_argument("--seed", type=int, help=f"for --quick, in place of {TUNING_SEED}")
    parser.add_argument(
        "--results", type=Path, default=REPOSITORY / "build/bench/results.json", metavar="FILE"
    )
    arguments = parser.parse_args(words)
    if arguments.seed is not None and not arguments.quick:
        parser.error("--seed goes with --quick")
    if arguments.seed in FINAL_SEEDS:
        parser.error(f"seed {arguments.seed} is reported on, so tune on another")
    if arguments.seed is None:
        arguments.seed = TUNING_SEED
    return arguments


def measure_costs(runner: Runner, names: list[str]) -> None:
    for name in names:
        if runner.results.cost(name):
            continue
        if name in GUEST_COSTS:
            runner.results.add_cost(name, runner.in_guest(f"Costs: {name}", *GUEST_COSTS[name]))
        else:
            with progress(f"Costs: {name}"):
                runner.results.add_cost(name, HOST_COSTS[name]())


def measure(runner: Runner, arguments: argparse.Namespace) -> None:
    incidents = arguments.incident or (SEVEN if arguments.quick else NAMES + SUSTAINED)
    daemons = arguments.daemon or list(OURS if arguments.quick else DAEMONS)

    if arguments.costs is not None:
        measure_costs(runner, arguments.costs or COSTS)
    elif arguments.quick:
        seed = arguments.seed
        runner.play_missing("Run", [Entry(name, seed, daemon) for name in incidents for daemon in daemons])
        runner.find_missing_limits(arguments.incident or [], [seed])
    else:
        runner.play_missing("Heat", [entry for entry in heat(incidents) if entry.daemon in daemons])
        runner.play_missing(
            "Final", [entry for entry in finals(runner.results, incidents) if entry.daemon in daemons]
        )
        runner.find_missing_limits(incidents, FINAL_SEEDS)
        if not (arguments.incident or arguments.daemon):
            measure_costs(runner, COSTS)


def show(results: Results, arguments: argparse.Namespace) -> None:
    if arguments.costs is not None:
        print(report.target_table(results))
        return
    seeds = [arguments.seed] if arguments.quick else list(FINAL_SEEDS)
    if arguments.quick:
        print(report.detail_table(results, seeds))
    else:
        tables = (
            report.summary_table(results),
            report.heat_table(results),
            report.detail_table(results, FINAL_SEEDS),
            report.target_table(results),
        )
        print(*tables, sep="\n\n")
    results.path.parent.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        report.plot_health(results, seed, results.path.with_name(f"health-{seed}.png"))
    print(f"\nFigures: {results.path}\nPlots: {results.path.with_name('health-SEED.png')}", file=sys.stderr)


def main() -> None:
    arguments = parse_arguments(sys.argv[1:])
    cpu = None if arguments.report else cpu_model(Path("/proc/cpuinfo").read_text())
    try:
        results = Results(arguments.results, cpu)
    except ValueError as error:
        sys.exit(f"bench: {arguments.results}: {error}")
    if arguments.report and len(cpus := sorted(results.cpus())) > 1:
        print("The figures are of several CPUs, and only those of one compare:", *cpus, sep="\n  ")
    runner = Runner(results)
    try:
        if not arguments.report:
            measure(runner, arguments)
    except (BuildError, CommandFailed, GuestLost, RuntimeError, TimeoutError) as error:
        sys.exit("\n".join([f"bench: {error}", *getattr(error, "__notes__", []), "Run it again to go on."]))
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        runner.guests.stop()
    show(results, arguments)


if __name__ == "__main__":
    main()
