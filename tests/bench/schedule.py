"""Which runs the benchmark is made of, and the playing of those that are missing."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from daemons import DAEMONS, EXPERTS, PEERS, Daemon
from harness.agent import GuestLost
from harness.cache import progress
from harness.guest import Guest, SharedGuest
from harness.machine import BootOptions
from limits import find_best_limit
from play import play
from results import Results
from scenarios import SEVEN, SUSTAINED, Scenario, scenario_of
from services import measure_quiet_p99_seconds

T = TypeVar("T")

# Tune on other seeds. The heat picks the rivals for the finals, and counts as one of their three runs.
FINAL_SEEDS = (22, 23, 21)
HEAT_SEED = FINAL_SEEDS[0]

OURS = ("reliefd", "reliefd-prevent")


@dataclass(frozen=True)
class Entry:
    incident: str
    seed: int
    daemon: str


def rivals(incident: str) -> list[Daemon]:
    """On their own, the peers play only the seven. Beyond those, the best two are the expert's killers."""
    return [*EXPERTS, *(PEERS if incident in SEVEN else ())]


def best_of(results: Results, incident: str, daemons: Sequence[Daemon]) -> str | None:
    """The first with the fewest bad seconds in the heat, by whatever means. None until all have played."""
    runs = {daemon.name: run for daemon in daemons if (run := results.run(incident, HEAT_SEED, daemon.name))}
    if len(runs) < len(daemons):
        return None
    return min(runs, key=lambda name: (runs[name].bad_seconds, not runs[name].is_right))


def best_expert(results: Results, incident: str) -> str | None:
    return best_of(results, incident, EXPERTS)


def best_rival(results: Results, incident: str) -> str | None:
    return best_of(results, incident, rivals(incident))


def heat(incidents: Sequence[str]) -> list[Entry]:
    return [
        Entry(incident, HEAT_SEED, daemon.name)
        for incident in incidents
        if incident not in SUSTAINED
        for daemon in (DAEMONS["none"], *rivals(incident))
    ]


def finalists(results: Results, incident: str) -> list[str]:
    if incident in SUSTAINED:
        return ["reliefd-prevent"]
    oracle = "oracle" if scenario_of(incident, HEAT_SEED).remedies else None
    names = (best_expert(results, incident), best_rival(results, incident), oracle, *OURS)
    return [name for name in dict.fromkeys(names) if name]


def finals(results: Results, incidents: Sequence[str]) -> list[Entry]:
    entries = []
    for turn, seed in enumerate(FINAL_SEEDS):
        for incident in incidents:
            # They take turns to go first, so a drift of the host favours none.
            names = finalists(results, incident)
            entries += [Entry(incident, seed, name) for name in names[turn:] + names[:turn]]
    return entries


class Runner:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.guests = SharedGuest()

    def in_guest(self, what: str, options: BootOptions, measure: Callable[[Guest], T]) -> T:
        guest = self.guests.acquire(options)
        try:
            with progress(what):
                return measure(guest)
        except GuestLost as error:
            error.add_note(f"Console:\n{guest.console_log()}")
            raise

    def quiet_p99_seconds(self, scenario: Scenario) -> float:
        """Measured once, so that every contestant has the same deadline. web has a fixed one."""
        application = scenario.service.application
        if application and not self.results.quiet_p99_seconds(application):
            seconds = self.in_guest(
                f"The quiet run: {application}",
                scenario.boot_options,
                lambda guest: measure_quiet_p99_seconds(guest, application),
            )
            self.results.add_quiet_p99_seconds(application, seconds)
        return self.results.quiet_p99_seconds(application)

    def play_missing(self, stage: str, entries: Sequence[Entry]) -> None:
        missing = [
            entry for entry in entries if not self.results.run(entry.incident, entry.seed, entry.daemon)
        ]
        for number, entry in enumerate(missing, len(entries) - len(missing) + 1):
            scenario = scenario_of(entry.incident, entry.seed)
            quiet_p99_seconds = self.quiet_p99_seconds(scenario)
            run = self.in_guest(
                f"{stage} {number} of {len(entries)}: {entry.incident}, seed {entry.seed}, {entry.daemon}",
                scenario.boot_options,
                lambda guest: play(guest, scenario, DAEMONS[entry.daemon], quiet_p99_seconds),
            )
            self.results.add_run(entry.incident, entry.seed, entry.daemon, run)
            outcome = "the right" if run.is_right else "a wrong"
            print(f"    {run.bad_seconds} bad seconds, {outcome} outcome", file=sys.stderr)

    def find_missing_limits(self, incidents: Sequence[str], seeds: Sequence[int]) -> None:
        for seed in seeds:
            for incident in incidents:
                scenario = scenario_of(incident, seed)
                if scenario.sweep and not self.results.limit(incident, seed):
                    what = f"The best fixed limit: {incident}, seed {seed}"
                    in_fresh_guest = partial(self.in_guest, what, scenario.boot_options)
                    limit = find_best_limit(in_fresh_guest, scenario, self.quiet_p99_seconds(scenario))
                    self.results.add_limit(incident, seed, limit)
