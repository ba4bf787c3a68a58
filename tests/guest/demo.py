"""Plays one incident in the guest, without reliefd and then with it."""

import argparse
import sys
import time
from dataclasses import dataclass

import demo_postgres
from harness.agent import GuestLost
from harness.cache import BuildError, progress
from harness.disks import build_slow_disk
from harness.guest import POLL_SECONDS, CommandFailed, Guest
from harness.image import build_image
from harness.incidents import INCIDENTS, Incident
from harness.machine import BootOptions
from harness.programs import build_programs
from harness.reliefd import Reliefd
from harness.screen import BOLD, health_line, paint, remark
from harness.web import GOOD_PERCENT, Second


@dataclass(frozen=True)
class Result:
    bad_seconds: int
    seconds: int
    batch_fate: str


def play(guest: Guest, incident: Incident, with_reliefd: bool) -> Result:
    reliefd = Reliefd(guest)
    with progress("Starting web and reliefd" if with_reliefd else "Starting web"):
        guest.reset()
        web = incident.start_web(guest)
        if with_reliefd:
            reliefd.start()
            web.wait_healthy(2)
    batch = incident.start_batch(guest)
    print(remark("batch", f"starts: {incident.batch_command}"))

    shown: set[tuple[float, str]] = set()
    seconds: list[Second] = []
    deadline = time.monotonic() + incident.demo_seconds + 60
    while len(seconds) < incident.demo_seconds:
        if time.monotonic() > deadline:
            raise TimeoutError("web has stopped reporting")
        time.sleep(POLL_SECONDS)
        seconds = web.seconds(since=batch.start_time)[: incident.demo_seconds]
        lines = {(second.end_time, health_line(second, number)) for number, second in enumerate(seconds, 1)}
        lines |= {(entry.time, remark("reliefd", entry.message)) for entry in reliefd.events()}
        lines |= {
            (kill.time, remark("kernel", kill.text.split(" total-vm")[0])) for kill in guest.oom_kills()
        }
        for _, line in sorted(lines - shown):
            print(line, flush=True)
        shown |= lines

    if not batch.is_running():
        fate = "killed by the kernel" if guest.oom_kills() else "ended"
    else:
        fate = "held back, still alive" if batch.holds() else "running freely"
    return Result(sum(second.bad for second in seconds), len(seconds), fate)


def boot(options: BootOptions) -> Guest:
    # Built before the boot's own progress line begins.
    build_image(options.system, options.flavour)
    build_slow_disk()
    build_programs()
    with progress("Booting the guest (emulated; this host is not touched)"):
        return Guest(options)


def demonstrate(guest: Guest, incident: Incident) -> None:
    print(f"\n{paint(incident.name, BOLD)}: {incident.story}.")
    print(
        f"Each bar is a second's share of web's requests answered within 50 ms; under {GOOD_PERCENT}% is bad."
    )
    results = {}
    for title, with_reliefd in (("Without reliefd", False), ("With reliefd", True)):
        print(f"\n{paint(title, BOLD)}", flush=True)
        results[title] = play(guest, incident, with_reliefd)

    print(paint(f"\n{'':18}{'web, bad seconds':19}batch", BOLD))
    for title, result in results.items():
        print(f"{title:18}{f'{result.bad_seconds} of {result.seconds}':19}{result.batch_fate}")


def run(name: str) -> None:
    guest = boot(BootOptions(flavour="base" if name in INCIDENTS else "full"))
    try:
        if name in INCIDENTS:
            demonstrate(guest, INCIDENTS[name])
        else:
            demo_postgres.demonstrate(guest)
    finally:
        guest.stop()


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("name", nargs="?", default="flood", choices=[*INCIDENTS, "postgres"])
    try:
        run(parser.parse_args().name)
    except (BuildError, CommandFailed, GuestLost, TimeoutError) as error:
        sys.exit("\n".join([f"demo: {error}", *getattr(error, "__notes__", [])]))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
