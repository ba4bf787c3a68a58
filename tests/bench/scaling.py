"""Counts the instructions of one decision. It runs on this host, on made-up frames and its own children."""

import re
import tempfile
from pathlib import Path

from harness.cache import run_tool
from harness.disks import PRODUCT_BUILD
from harness.reliefd import SHORT_CONFIG

SIZES = (100, 1000)

# What there are more of, and the function whose instructions count.
SUBJECTS = {
    "idle cgroups": "policy_step",
    "stalled cgroups": "policy_step",
    "processes": "survey_take",
    "patterns": "config_load",
}


def _count_instructions(subject: str, size: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        profile, config = Path(folder) / "profile", Path(folder) / "reliefd.ini"
        patterns = range(size if subject == "patterns" else 0)
        config.write_text(
            SHORT_CONFIG + "".join(f"cgroups += job-{number}-*.service\n" for number in patterns)
        )
        options = [
            "--tool=callgrind",
            f"--callgrind-out-file={profile}",
            f"--toggle-collect={SUBJECTS[subject]}",
        ]
        argv = [f"{PRODUCT_BUILD}/tests/bench/decision", str(config), subject, str(size)]
        if subject == "patterns":
            argv = [f"{PRODUCT_BUILD}/daemon/reliefd", "--check", f"--config={config}"]
        run_tool("valgrind", *options, *argv, cwd=Path(folder))
        return int(re.findall(r"^totals: (\d+)", profile.read_text(), re.MULTILINE)[0])


def count_instructions() -> dict[str, list[int]]:
    run_tool("meson", "compile", "-C", PRODUCT_BUILD, "decision")
    return {subject: [_count_instructions(subject, size) for size in SIZES] for subject in SUBJECTS}
