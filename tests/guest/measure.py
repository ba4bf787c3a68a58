"""Measures the idle daemon's memory, and how soon after each incident's stall the first action comes."""

import argparse
import statistics

from harness.agent import USEC_PER_SEC
from harness.guest import Guest
from harness.incidents import INCIDENTS, Incident, Outcome
from harness.reliefd import Reliefd


def resident_mib(guest: Guest, pid: int) -> float:
    return int(guest.read(f"/proc/{pid}/status").split("VmRSS:")[1].split()[0]) / 1024


def play(guest: Guest, incident: Incident) -> tuple[float, float, float]:
    """Returns the seconds from the stall's start and from the wake-up to the action, and the idle MiB."""
    guest.reset()
    web = incident.start_web(guest)
    reliefd = Reliefd(guest)
    reliefd.start()
    web.wait_healthy(3)
    idle_mib = resident_mib(guest, reliefd.pid())
    onset = guest.start_unit("onset.service", ["onset", "--cgroup", web.unit.cgroup])
    guest.wait_until(onset.reports, 30, "the observer")

    incident.start_batch(guest)

    action = reliefd.wait_event(event="action")
    starts = [report.values["stall_usec"] / USEC_PER_SEC for report in onset.reports()[1:]]
    reaction = int(action["reaction_usec"]) / USEC_PER_SEC
    # Whichever saw the stall first: the observer, or the kernel's trigger.
    observed = min((action.time - time for time in starts if time < action.time), default=reaction)
    return max(observed, reaction), reaction, idle_mib


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev measure", description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    guest = Guest()
    try:
        print("Median (range)   stall to action, s    wake-up to action, s   idle resident, MiB")
        for name, incident in INCIDENTS.items():
            if incident.outcome != Outcome.UNTOUCHED:
                columns = zip(*(play(guest, incident) for _ in range(runs)))
                cells = (f"{statistics.median(c):.2f} ({min(c):.2f} to {max(c):.2f})" for c in columns)
                print(f"{name:17}" + "   ".join(cells), flush=True)
    finally:
        guest.stop()


if __name__ == "__main__":
    main()
