"""Measures "prevent = yes" beside an expert's static settings, and "trim = yes" beside oomd's senpai."""

import argparse
import sys
from collections.abc import Callable, Iterator

import trimming
from app_cases import Verdict
from batch import work_per_second
from daemons import DAEMONS
from harness.agent import GuestLost
from harness.cache import BuildError
from harness.guest import CommandFailed, Guest, SharedGuest
from harness.incidents import INCIDENTS
from harness.jobs import JOBS
from harness.file_systems import FILE_SYSTEMS
from harness.machine import BootOptions
from harness.prevention import PREVENT, PREVENTING_CONFIG, set_as_an_expert, show_saturation
from harness.reliefd import Reliefd
from harness.trial import Figures, Trial
from play import play
from scenarios import scenario_of

FULL = BootOptions(flavour="full")
SECONDS = 30
POINTS_ABOVE_EXPERT = 2
PERCENT_OF_EXPERTS_WORK = 80
PERCENT_OF_SPEED_ALONE = 90
BURST_SECONDS = 5
DD = f"while {JOBS['dd'].command}; do :; done"

Part = Callable[[SharedGuest, argparse.Namespace], Iterator[Verdict]]


def show_journal(guest: Guest, arguments: argparse.Namespace) -> None:
    for entry in Reliefd(guest).journal() if arguments.verbose else ():
        print(f"    {entry.time:7.2f} {entry.message}", flush=True)


def incident_part(name: str) -> Part:
    def part(guests: SharedGuest, arguments: argparse.Namespace) -> Iterator[Verdict]:
        scenario = scenario_of(name, arguments.seed)
        guest = guests.acquire(scenario.boot_options)
        ours = play(guest, scenario, DAEMONS["reliefd-prevent"])
        show_journal(guest, arguments)
        if arguments.verbose:
            print("    on time, by second:", *ours.on_time_percents)
        text = f"{ours.bad_seconds} bad seconds, {ours.work_per_second:.0f} work a second"
        if not arguments.alone:
            theirs = play(guests.acquire(scenario.boot_options), scenario, DAEMONS["expert-earlyoom"])
            text += f"; the expert {theirs.bad_seconds} and {theirs.work_per_second:.0f}"
        yield Verdict(text, ours.bad_seconds == 0 and ours.is_right)

    return part


def play_postgres(guest: Guest, is_expert: bool, speed: float, burst_seconds: int) -> Figures:
    """The disk changes its speed after both have got their numbers."""
    trial = Trial(guest, "postgres", "dd")
    guest.change_slow_disk(1, burst_seconds)
    if is_expert:
        set_as_an_expert(guest, trial.server.name)
    else:
        trial.start_reliefd("server", PREVENT)
        show_saturation(guest, DD)
    guest.change_slow_disk(speed, burst_seconds)  # which also fills the burst credit
    trial.start_job()
    return trial.measure(SECONDS)


def describe(figures: Figures) -> str:
    return f"{figures.slow_percent:.1f}% slow, p99 {figures.p99_seconds:.2f} s, {figures.work:.0f} MB"


def postgres_part(speed: float = 1, burst_seconds: int = 0) -> Part:
    def part(guests: SharedGuest, arguments: argparse.Namespace) -> Iterator[Verdict]:
        guest = guests.acquire(FULL)
        ours = play_postgres(guest, False, speed, burst_seconds)
        show_journal(guest, arguments)
        if arguments.verbose:
            print("    slow, by second:", *ours.slow_by_second)
            print("   ", *(claim["message"] for claim in Reliefd(guest).status()["claims"]), sep="\n    ")
        if arguments.alone:
            print(f"       {describe(ours)}")
            return
        theirs = play_postgres(guests.acquire(FULL), True, speed, burst_seconds)
        yield Verdict(
            f"{describe(ours)}; the expert {describe(theirs)}",
            ours.slow_percent <= theirs.slow_percent + POINTS_ABOVE_EXPERT
            and 100 * ours.work >= PERCENT_OF_EXPERTS_WORK * theirs.work,
        )

    return part


def speeds_alone(guest: Guest, has_reliefd: bool) -> dict[str, float]:
    """The protected service is there, and waits for requests."""
    guest.start_unit("web.service", ["sleep", "infinity"])
    if has_reliefd:
        Reliefd(guest).start(PREVENTING_CONFIG)
        show_saturation(guest, DD, 10)
    speeds = {}
    for name in ("spin", "flood"):
        job = INCIDENTS[name].start_batch(guest)
        guest.sleep_until(job.start_time + 12)
        speeds[name] = work_per_second(job, job.start_time + 2, job.start_time + 12)
        job.stop()
    job = guest.start_unit("job.service", ["sh", "-c", f"cd /slow/scratch; {DD}"], "batch.slice")
    guest.sleep_until(job.start_time + 3)
    for name, speed in (("dd", 1), ("dd, once the disk is twice as fast", 2)):
        guest.change_slow_disk(speed)
        start_time, start_mb = guest.now(), FILE_SYSTEMS["ext4"].written_mb(guest)
        guest.sleep_until(start_time + 10)
        speeds[name] = (FILE_SYSTEMS["ext4"].written_mb(guest) - start_mb) / (guest.now() - start_time)
    return speeds


def alone_part(guests: SharedGuest, arguments: argparse.Namespace) -> Iterator[Verdict]:
    guest = guests.acquire(FULL)
    ours = speeds_alone(guest, True)
    show_journal(guest, arguments)
    for name, speed in speeds_alone(guests.acquire(FULL), False).items():
        percent = 100 * ours[name] / speed
        yield Verdict(
            f"{name}: {percent:.0f}% of its speed with no daemon", percent >= PERCENT_OF_SPEED_ALONE
        )


def trim_part(server: str) -> Part:
    def part(guests: SharedGuest, arguments: argparse.Namespace) -> Iterator[Verdict]:
        guest = guests.acquire(trimming.HOST)
        ours = trimming.measure_reliefd(guest, server, arguments.verbose)
        show_journal(guest, arguments)
        yield from trimming.judge(
            ours, None if arguments.alone else trimming.measure_senpai(guests.acquire(FULL), server)
        )

    return part


PARTS: dict[str, Part] = {
    **{name: incident_part(name) for name in ("scan", "flood", "spin", "plateau", "leak")},
    "postgres": postgres_part(),
    "postgres-burst": postgres_part(burst_seconds=BURST_SECONDS),
    "postgres-halved": postgres_part(speed=0.5),
    "batch-alone": alone_part,
    **{f"trim-{server}": trim_part(server) for server in trimming.MINUTES},
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench prevention", description=__doc__)
    parser.add_argument("--part", nargs="+", action="extend", choices=PARTS, help="only these")
    parser.add_argument("--seed", type=int, default=0, help="varies the incidents and their host (0)")
    parser.add_argument("--alone", action="store_true", help="leave the rivals out")
    parser.add_argument("--verbose", action="store_true", help="show reliefd's journal")
    arguments = parser.parse_args()
    guests = SharedGuest()
    try:
        for name in arguments.part or PARTS:
            for verdict in PARTS[name](guests, arguments):
                print(f"{'met' if verdict.met else 'MISSED':7}{name}: {verdict.claim}", flush=True)
    except (BuildError, CommandFailed, GuestLost, OSError, RuntimeError) as error:
        sys.exit("\n".join([f"bench: {error}", *getattr(error, "__notes__", [])]))
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        guests.stop()


if __name__ == "__main__":
    main()
