"""Which runs the benchmark is made of, and the playing of those that are missing."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from daemons import DAEMONS, PEERS
from harness.agent import GuestLost
from harness.cache import progress
from harness.guest import Guest, SharedGuest
from harness.machine import BootOptions
from limits import SWEEPS, find_best_limit
from play import play
from results import Results
from variants import variant_of

T = TypeVar("T")

# Every daemon plays the heat; the best peer, the oracle and reliefd play the finals. Tune on other seeds.
HEAT_SEED = 0
FINAL_SEEDS = (11, 12, 13)


@dataclass(frozen=True)
class Entry:
    incident: str
    seed: int
    daemon: str


def best_peer(results: Results, incident: str) -> str | None:
    """The one with the fewest bad seconds in the heat, by whatever means. None until all have played."""
    runs = {peer.name: run for peer in PEERS if (run := results.run(incident, HEAT_SEED, peer.name))}
    if len(runs) < len(PEERS):
        return None
    return min(
        runs, key=lambda name: (runs[name].bad_seconds, not runs[name].is_right, runs[name].late_requests)
    )


def heat(incidents: Sequence[str]) -> list[Entry]:
    return [Entry(incident, HEAT_SEED, daemon) for incident in incidents for daemon in DAEMONS]


def finals(results: Results, incidents: Sequence[str]) -> list[Entry]:
    entries = []
    for turn, seed in enumerate(FINAL_SEEDS):
        for incident in incidents:
            # Each goes first once, so a drift of the host favours none.
            names = [best_peer(results, incident), "oracle", "reliefd"]
            entries += [Entry(incident, seed, name) for name in names[turn:] + names[:turn] if name]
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

    def play_missing(self, stage: str, entries: Sequence[Entry]) -> None:
        missing = [
            entry for entry in entries if not self.results.run(entry.incident, entry.seed, entry.daemon)
        ]
        for number, entry in enumerate(missing, len(entries) - len(missing) + 1):
            variant = variant_of(entry.incident, entry.seed)
            run = self.in_guest(
                f"{stage} {number} of {len(entries)}: {entry.incident}, seed {entry.seed}, {entry.daemon}",
                variant.boot_options,
                lambda guest: play(guest, variant, DAEMONS[entry.daemon]),
            )
            self.results.add_run(entry.incident, entry.seed, entry.daemon, run)
            outcome = "the right" if run.is_right else "a wrong"
            print(f"    {run.bad_seconds} bad seconds, {outcome} outcome", file=sys.stderr)

    def find_missing_limits(self, incidents: Sequence[str], seeds: Sequence[int]) -> None:
        for seed in seeds:
            for incident in incidents:
                if incident in SWEEPS and not self.results.limit(incident, seed):
                    variant = variant_of(incident, seed)
                    limit = self.in_guest(
                        f"The best fixed limit: {incident}, seed {seed}",
                        variant.boot_options,
                        lambda guest: find_best_limit(guest, variant),
                    )
                    self.results.add_limit(incident, seed, limit)
