"""Counts the instructions of one decision. It runs on this host, on made-up frames and its own children."""

import re
import tempfile
from pathlib import Path

from harness.cache import run_tool
from harness.disks import PRODUCT_BUILD
from harness.reliefd import SHORT_CONFIG

SIZES = (100, 1000)

# What tests/bench/decision.c is asked to do, and the function whose instructions count.
SUBJECTS = {"idle cgroups": "policy_step", "stalled cgroups": "policy_step", "processes": "survey_take"}


def _count_instructions(subject: str, size: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        profile, config = Path(folder) / "profile", Path(folder) / "reliefd.ini"
        config.write_text(SHORT_CONFIG)
        options = [
            "--tool=callgrind",
            f"--callgrind-out-file={profile}",
            f"--toggle-collect={SUBJECTS[subject]}",
        ]
        program = PRODUCT_BUILD / "tests/bench/decision"
        run_tool("valgrind", *options, program, config, subject, str(size), cwd=Path(folder))
        return int(re.findall(r"^totals: (\d+)", profile.read_text(), re.MULTILINE)[0])


def count_instructions() -> dict[str, list[int]]:
    run_tool("meson", "compile", "-C", PRODUCT_BUILD, "decision")
    return {subject: [_count_instructions(subject, size) for size in SIZES] for subject in SUBJECTS}
