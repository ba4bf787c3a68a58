"""An upgrade widens what a shipped role may act on only if the changelog says so.

released_reach.json is what was released, with the widenings that the changelog has told of since.
"""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from test_check import reliefd

RELEASED = json.loads((Path(__file__).parent / "released_reach.json").read_text())

ENDINGS = {"terminate", "kill", "evict"}
HOLDS_AND_ENDINGS = {"throttle", "reclaim", "freeze", *ENDINGS}
SECONDS = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400}


def merged_sections(folder, text):
    (folder / "reliefd.ini").write_text(text)
    result = reliefd("--check", "--config", folder / "reliefd.ini")
    assert result.returncode == 0, result.stderr
    sections = defaultdict(lambda: defaultdict(list))
    for line in result.stdout.splitlines():
        if line.startswith("["):
            section = sections[line.strip("[]")]
        elif "=" in line:
            key, values = line.split("=", 1)
            section[key.strip(" +")] += [value.strip() for value in values.split(",") if value.strip()]
    return sections


def count_and_seconds(kill_limit):
    count, time = kill_limit.split("/")
    parts = re.findall(r"(\d+)([a-z]+)", time)
    return [int(count), sum(int(number) * SECONDS[unit] for number, unit in parts)]


def reach(folder, role, more=""):
    """What may be done to whom for which cause, who is spared what, and how often each rule may end one."""
    sections = merged_sections(folder, f"[daemon]\nrole = {role}\n{more}")
    types = {
        name.split()[1]: keys["type"][0] for name, keys in sections.items() if name.startswith("action ")
    }
    acts, spares, kill_limits = set(), set(), {}
    for name, keys in sections.items():
        if name.startswith("rule ") and keys["mode"] == ["enforce"]:
            steps = {types[step] for step in keys["steps"]}
            for target in keys["targets"]:
                acts |= {f"{step} {target} for {cause}" for step in steps for cause in keys["cause"]}
            if steps & ENDINGS:
                kill_limits[name] = count_and_seconds(*keys["kill-limit"])
        elif name.startswith("group "):
            members, excluded = (
                {f"{name} {key} {item}" for item in keys[key]} for key in ("cgroups", "exclude")
            )
            is_spared = name in ("group never", "group protected")
            acts |= excluded if is_spared else members
            spares |= members if is_spared else excluded
            if "allow" in keys:
                forbidden = HOLDS_AND_ENDINGS - {types.get(action, action) for action in keys["allow"]}
                spares |= {f"{name} forbids {action}" for action in forbidden}
        elif name.startswith("action "):
            acts |= {f"{name} force"} if keys["force"] == ["yes"] else set()
            acts |= {f"{name} scope cgroup"} if keys["scope"] == ["cgroup"] else set()
            spares |= {f"{name} scope {scope}" for scope in keys["scope"] if scope in ("main", "largest")}
        elif name == "kubernetes" and keys["protect-critical"] == ["yes"]:
            spares.add("critical pods")
    return {"acts": sorted(acts), "spares": sorted(spares), "kill-limits": kill_limits}


def widenings(now, released):
    found = set(now["acts"]) - set(released["acts"]) | set(released["spares"]) - set(now["spares"])
    for rule, (count, seconds) in now["kill-limits"].items():
        released_count, released_seconds = released["kill-limits"].get(rule, (0, 1))
        if count > released_count or count / seconds > released_count / released_seconds:
            found.add(f"{rule} kill-limit")
    return found


@pytest.mark.parametrize("role", RELEASED)
def test_role_reaches_no_further_than_it_did(tmp_path, role):
    assert widenings(reach(tmp_path, role), RELEASED[role]) == set()


@pytest.mark.parametrize(
    "role, change, widening",
    [
        ("server", "[rule io]\nsteps += kill", "kill @batch for io"),
        ("server", "[group batch]\ncgroups += a.service", "group batch cgroups a.service"),
        ("server", "[group never]\ncgroups = init.scope", "group never cgroups ssh.service"),
        ("server", "[rule memory]\nkill-limit = 6/1h", "rule memory kill-limit"),
        ("server", "[rule lock-up]\nkill-limit = 5/9min", "rule lock-up kill-limit"),
        ("server", "[rule logins]\ncause = memory\nsteps += kill", "rule logins kill-limit"),
        ("server", "[action freeze]\nforce = yes", "action freeze force"),
        ("desktop", "[action kill]\nscope = auto", "action kill scope largest"),
        ("kubernetes", "[kubernetes]\nprotect-critical = no", "critical pods"),
    ],
)
def test_widening_is_noticed(tmp_path, role, change, widening):
    assert widening in widenings(reach(tmp_path, role, change), RELEASED[role])


@pytest.mark.parametrize("change", ["", "[group batch]\nallow = throttle, freeze, kill"])
def test_wider_allow_is_noticed(tmp_path, change):
    narrow = reach(tmp_path, "server", "[group batch]\nallow = throttle, freeze")

    assert "group batch forbids kill" in widenings(reach(tmp_path, "server", change), narrow)


def test_narrowing_is_free(tmp_path):
    change = "[group batch]\nallow = throttle\n[rule memory]\nkill-limit = 2/1h 30min"

    assert widenings(reach(tmp_path, "server", change), RELEASED["server"]) == set()
