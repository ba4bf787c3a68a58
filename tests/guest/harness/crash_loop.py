"""Runs in the guest: kills reliefd at random moments, and prints a line of JSON for each.

Usage: crash_loop.py FIRST_SEED COUNT
"""

import json
import os
import random
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

JOB = Path("/sys/fs/cgroup/batch.slice/job.service")


def knobs() -> list[str]:
    return [(JOB / name).read_text() for name in ("cpu.max", "cpu.weight", "cgroup.freeze")]


def crash(seed: int, damages: dict[str, str]) -> dict[str, object]:
    chance = random.Random(seed)
    config = chance.choice(["/run/throttle.ini"] * 3 + ["/run/freeze.ini"])
    killed = chance.choice(["the daemon", "every process"])
    damage = chance.choice([*damages, *["none"] * len(damages)])
    original = knobs()

    daemon = subprocess.Popen(["reliefd", "--config", config], stderr=subprocess.PIPE, text=True)
    assert daemon.stderr and any(line.startswith("Started") for line in daemon.stderr)
    children = Path(f"/proc/{daemon.pid}/task/{daemon.pid}/children").read_text().split()
    time.sleep(chance.uniform(0, 1.6))
    # Stopped first, so that it neither mends the damage nor answers its children's death.
    daemon.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.pid, os.WUNTRACED)
    held = knobs()
    subprocess.run(damages.get(damage, "true"), shell=True, check=True)
    for pid in children if killed == "every process" else []:
        os.kill(int(pid), signal.SIGKILL)
    daemon.kill()
    assert daemon.wait() == -signal.SIGKILL

    report = subprocess.run(["reliefd", "--undo"], capture_output=True, text=True).stderr
    lost = knobs() != original
    commands = [command for command in re.findall("To free it: (.*)", report) if str(JOB) in command]
    if lost:
        subprocess.run(["bash", "-ec", "\n".join(commands)], check=True)
    # The commands lift every limit: the job's own were lost with the ledger.
    left = [now for now, then, ours in zip(knobs(), original, held) if now == ours != then]
    left += knobs() if knobs() != original and not lost else []
    (JOB / "cpu.max").write_text(original[0])
    (JOB / "cpu.weight").write_text(original[1])
    may_lose = damage != "none" and killed == "every process"
    outcome = {"held": held != original, "lost": lost, "may_lose": may_lose, "left": left}
    return {"seed": seed, "killed": killed, "damage": damage, **outcome}


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for number in range(first, first + count):
        print(json.dumps(crash(number, json.loads(Path("/run/damages.json").read_text()))))
