"""Plays real applications beside everyday jobs: with no daemon, with reliefd, and with an oracle.

With none of the options that choose cases, it plays a plan that covers each kernel, file system, role and
job. With any, it plays every combination of those given; the others are as in: %s.
"""

import argparse
import itertools
import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, fields
from pathlib import Path

from tabulate import tabulate

from app_cases import DEFAULT_PLAN, FLOOD, KERNELS, ORACLE_MB_PER_SECOND, Case, Run, judge, median_of
from harness.agent import GuestLost
from harness.applications import APPLICATIONS
from harness.cache import REPOSITORY, BuildError
from harness.file_systems import FILE_SYSTEMS
from harness.guest import CommandFailed, Guest, SharedGuest
from harness.jobs import JOBS
from harness.machine import BootOptions
from harness.reliefd import Reliefd
from harness.trial import ROLES, Trial

Steps = Callable[[], list[str]]  # those that a contestant has taken so far
Results = dict[Case, dict[str, list[Run]]]


def start_nothing(trial: Trial, case: Case, arguments: argparse.Namespace) -> Steps:
    return list


def start_reliefd(trial: Trial, case: Case, arguments: argparse.Namespace) -> Steps:
    trial.start_reliefd(case.role)
    return lambda: [entry["action"] for entry in Reliefd(trial.guest).events(event="action")]


def start_oracle(trial: Trial, case: Case, arguments: argparse.Namespace) -> Steps:
    mb_per_second = arguments.oracle_limit or ORACLE_MB_PER_SECOND
    oracle = trial.start_oracle(mb_per_second * 1_000_000)
    return lambda: ["throttle" for report in oracle.reports() if report.values["acted_usec"]]


CONTESTANTS = {"none": start_nothing, "reliefd": start_reliefd, "oracle": start_oracle}

CHOICES = {
    "kernel": list(KERNELS),
    "file_system": list(FILE_SYSTEMS),
    "role": list(ROLES),
    "application": list(APPLICATIONS),
    "job": list(JOBS),
    "contestant": list(CONTESTANTS),
}


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench apps", description=__doc__ % Case())
    for name, choices in CHOICES.items():
        parser.add_argument(f"--{name.replace('_', '-')}", nargs="+", action="extend", choices=choices)
    parser.add_argument("--seconds", type=positive, help="of each run (30 beside dd, else 20)")
    parser.add_argument("--runs", type=positive, default=3, help="of each contestant (3)")
    parser.add_argument("--oracle-limit", type=positive, metavar="MB", help="a second, in place of its own")
    parser.add_argument("--verbose", action="store_true", help="show reliefd's journal, and each second")
    parser.add_argument(
        "--results",
        type=Path,
        default=REPOSITORY / "build/bench/apps.jsonl",
        metavar="FILE",
        help="each run is appended to it, as a line of JSON",
    )
    return parser.parse_args()


def chosen_cases(arguments: argparse.Namespace) -> list[Case]:
    """Those of one kernel come together, to share a boot."""
    if not any(getattr(arguments, field.name) for field in fields(Case)):
        return sorted(DEFAULT_PLAN, key=lambda case: case.kernel)
    axes = (dict.fromkeys(getattr(arguments, field.name) or [str(field.default)]) for field in fields(Case))
    cases = (Case(*values) for values in itertools.product(*axes))
    return [case for case in cases if JOBS[case.job].only_beside in ("", case.application)]


def chosen_contestants(arguments: argparse.Namespace, case: Case, number: int) -> list[str]:
    names = dict.fromkeys(arguments.contestant or case.contestants(number))
    return [name for name in names if name != "oracle" or case.job == FLOOD]


def play(guest: Guest, case: Case, contestant: str, arguments: argparse.Namespace) -> Run:
    seconds = arguments.seconds or case.seconds
    trial = Trial(guest, case.application, case.job, case.file_system)
    steps = CONTESTANTS[contestant](trial, case, arguments)
    job = trial.start_job()
    figures = trial.measure(seconds)
    run = Run(figures.slow_percent, figures.p99_seconds, figures.work / seconds, steps())
    if not job.is_running() and not run.steps:
        raise CommandFailed(f"{case.job} has failed:\n{trial.output_of(job)}")

    print(
        f"  {contestant:8} slow {run.slow_percent:5.1f}%  p99 {run.p99_seconds:5.2f} s"
        f"  {run.work_per_second:5.1f} {trial.job.work_unit}/s  {' '.join(run.steps) or 'no step'}",
        flush=True,
    )
    if arguments.verbose:
        print("    slow, by second:", *figures.slow_by_second)
        for entry in Reliefd(guest).journal():
            print(f"    {entry.time - trial.start_time:6.2f} s  {entry!r}", flush=True)
    line = {"time": round(time.time()), **asdict(case), "contestant": contestant, "seconds": seconds}
    with open(arguments.results, "a") as file:
        print(json.dumps(line | asdict(run) | {"slow_by_second": figures.slow_by_second}), file=file)
    return run


def measure(guests: SharedGuest, cases: list[Case], arguments: argparse.Namespace, results: Results) -> None:
    arguments.results.parent.mkdir(parents=True, exist_ok=True)
    for case, number in itertools.product(cases, range(arguments.runs)):
        print(f"{case}: run {number + 1} of {arguments.runs}", flush=True)
        guest = guests.acquire(BootOptions(system=case.kernel, flavour="full"))
        for turn, contestant in enumerate(chosen_contestants(arguments, case, number)):
            if turn > 0:
                guest.reset()  # not acquire(), which may boot anew: rivals share a boot
            run = play(guest, case, contestant, arguments)
            results[case].setdefault(contestant, []).append(run)


def show(results: Results) -> None:
    rows = [
        [
            str(case) if index == 0 else "",
            contestant,
            f"{median_of(runs, lambda run: run.slow_percent):.1f}%",
            f"{median_of(runs, lambda run: run.p99_seconds):.2f} s",
            f"{median_of(runs, lambda run: run.work_per_second):.1f} {JOBS[case.job].work_unit}/s",
            f"{sum(bool(run.steps) for run in runs)} of {len(runs)}",
        ]
        for case, contestants in results.items()
        for index, (contestant, runs) in enumerate(sorted(contestants.items()))
    ]
    headers = ["Medians", "", "Slower than 250 ms", "99th percentile", "The job", "Runs with a step"]
    print("", tabulate(rows, headers, tablefmt="github", disable_numparse=True), "", sep="\n")
    for case, contestants in results.items():
        verdicts = judge(case, contestants)
        for verdict in verdicts:
            print(f"{'met' if verdict.met else 'MISSED':7}{case}: {verdict.claim}")
        if not verdicts:
            print(f"{'-':7}{case}: no target, as reliefd took no step or had no rival")


def main() -> None:
    arguments = parse_arguments()
    cases = chosen_cases(arguments)
    if not any(chosen_contestants(arguments, case, 0) for case in cases):
        sys.exit("bench: nothing to play: the pg_ jobs need postgres, and the oracle needs dd")
    guests = SharedGuest()
    results: Results = defaultdict(dict)
    try:
        measure(guests, cases, arguments, results)
    except (BuildError, CommandFailed, GuestLost, OSError) as error:
        sys.exit("\n".join([f"bench: {error}", *getattr(error, "__notes__", [])]))
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        guests.stop()
        if results:
            show(results)


if __name__ == "__main__":
    main()
