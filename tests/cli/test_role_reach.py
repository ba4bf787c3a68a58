"""An upgrade never widens what a shipped role may act on. released_reach.json is what was released."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

from test_check import reliefd

RELEASED = json.loads((Path(__file__).parent / "released_reach.json").read_text())


def merged_sections(folder, text):
    (folder / "reliefd.ini").write_text(text)
    sections = defaultdict(lambda: defaultdict(list))
    for line in reliefd("--check", "--config", folder / "reliefd.ini").stdout.splitlines():
        if line.startswith("["):
            section = sections[line.strip("[]")]
        elif "=" in line:
            key, values = line.split("=", 1)
            section[key.strip(" +")] += [value.strip() for value in values.split(",") if value.strip()]
    return sections


def reach(folder, role, more=""):
    """What may be done to whom for which cause, who is in those groups, and who is spared."""
    sections = merged_sections(folder, f"[daemon]\nrole = {role}\n{more}")
    acts, spares = set(), set()
    for name, keys in sections.items():
        if name.startswith("rule ") and keys["mode"] == ["enforce"]:
            for target in keys["targets"]:
                acts |= {f"{step} {target} for {cause}" for step in keys["steps"] for cause in keys["cause"]}
        elif name.startswith("group "):
            members, excluded = (
                {f"{name} {key} {item}" for item in keys[key]} for key in ("cgroups", "exclude")
            )
            is_spared = name in ("group never", "group protected")
            acts |= excluded if is_spared else members
            spares |= members if is_spared else excluded
    return {"acts": sorted(acts), "spares": sorted(spares)}


def widenings(now, released):
    return set(now["acts"]) - set(released["acts"]) | set(released["spares"]) - set(now["spares"])


@pytest.mark.parametrize("role", RELEASED)
def test_role_reaches_no_further_than_it_did(tmp_path, role):
    assert not widenings(reach(tmp_path, role), RELEASED[role])


@pytest.mark.parametrize(
    "change",
    [
        "[rule io]\nsteps += kill",
        "[group batch]\ncgroups += a.service",
        "[group never]\ncgroups = init.scope",
    ],
)
def test_widening_is_noticed(tmp_path, change):
    assert widenings(reach(tmp_path, "server", change), RELEASED["server"])
