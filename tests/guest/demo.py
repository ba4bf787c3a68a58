"""Plays one incident in the guest, without reliefd and then with it."""

import argparse
import sys
import textwrap
import time
from dataclasses import dataclass

from harness.agent import GuestLost
from harness.cache import BuildError, progress
from harness.disks import build_slow_disk
from harness.guest import POLL_SECONDS, CommandFailed, Guest
from harness.image import build_image
from harness.incidents import INCIDENTS, Incident
from harness.machine import BootOptions
from harness.programs import build_programs
from harness.reliefd import Reliefd
from harness.web import GOOD_PERCENT, Second

BAR_CELLS = 20
TEXT_COLUMNS = 100
GREEN, RED, CYAN, BOLD = 32, 31, 36, 1


@dataclass(frozen=True)
class Result:
    bad_seconds: int
    seconds: int
    batch_fate: str


def paint(text: str, colour: int) -> str:
    return f"\033[{colour}m{text}\033[0m" if sys.stdout.isatty() else text


def health_line(second: Second, number: int) -> str:
    bar = ("#" * (second.on_time_percent * BAR_CELLS // 100)).ljust(BAR_CELLS, ".")
    line = f"{number:4} s  {paint(bar, RED if second.bad else GREEN)} {second.on_time_percent:3}%"
    return f"{line}  bad" if second.bad else line


def remark(speaker: str, sentence: str) -> str:
    text = textwrap.fill(
        f"{speaker}: {sentence}", TEXT_COLUMNS, initial_indent=" " * 8, subsequent_indent=" " * 10
    )
    return paint(text, CYAN)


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


def demonstrate(incident: Incident) -> None:
    # Built before the boot's own progress line begins.
    options = BootOptions()
    build_image(options.kernel, options.flavour)
    build_slow_disk()
    build_programs()
    with progress("Booting the guest (emulated; this host is not touched)"):
        guest = Guest(options)

    print(f"\n{paint(incident.name, BOLD)}: {incident.story}.")
    print(
        f"Each bar is a second's share of web's requests answered within 50 ms; under {GOOD_PERCENT}% is bad."
    )
    results = {}
    try:
        for title, with_reliefd in (("Without reliefd", False), ("With reliefd", True)):
            print(f"\n{paint(title, BOLD)}", flush=True)
            results[title] = play(guest, incident, with_reliefd)
    finally:
        guest.stop()

    print(paint(f"\n{'':18}{'web, bad seconds':19}batch", BOLD))
    for title, result in results.items():
        print(f"{title:18}{f'{result.bad_seconds} of {result.seconds}':19}{result.batch_fate}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("name", nargs="?", default="flood", choices=INCIDENTS)
    try:
        demonstrate(INCIDENTS[parser.parse_args().name])
    except (BuildError, CommandFailed, GuestLost, TimeoutError) as error:
        sys.exit("\n".join([f"demo: {error}", *getattr(error, "__notes__", [])]))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
