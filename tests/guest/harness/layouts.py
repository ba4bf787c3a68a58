"""Puts workloads in the cgroups where logins, containers, pods and desktops keep theirs."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from .guest import Guest
from .unit import Unit

SANDBOX_OOM_SCORE = -998
POD_OOM_SCORES = {"guaranteed": -997, "burstable": 900, "besteffort": 1000}


def role_config(role: str, additions: str = "") -> str:
    return f"[daemon]\nrole = {role}\nmode = enforce\n{additions}"


def pids(unit: Unit) -> set[int]:
    return {int(pid) for pid in unit.read("cgroup.procs").split()}


def _detach(unit: Unit, argv: Sequence[str]) -> Unit:
    unit.guest.run(f"setsid --fork {shlex.join(argv)} < /dev/null > /dev/console 2>&1")
    unit.guest.wait_until(unit.is_running, 60, f"{unit.name} to start")
    return unit


def start_scope(
    guest: Guest, name: str, argv: Sequence[str], slice: str = "system.slice", options: Sequence[str] = ()
) -> Unit:
    run = ["systemd-run", "--quiet", "--scope", f"--unit={name}", f"--slice={slice}", *options, "--"]
    return _detach(Unit(guest, name, slice), [*run, *argv])


def start_instance(
    guest: Guest, name: str, argv: Sequence[str], slice: str, properties: Mapping[str, str]
) -> Unit:
    """Starts NAME@INSTANCE.service as a transient unit, which systemd refuses while it sees a template."""
    template = f"/usr/lib/systemd/system/{name.partition('@')[0]}@.service"
    guest.run(["mv", template, "/run/hidden-template"])
    try:
        return guest.start_unit(name, argv, slice, properties)
    finally:
        guest.run(["mv", "/run/hidden-template", template])


def start_login(guest: Guest, number: int, argv: Sequence[str]) -> Unit:
    # As logind has it. Otherwise systemd would stop the whole scope after one OOM kill.
    options = ["--property=OOMPolicy=continue"]
    return start_scope(guest, f"session-{number}.scope", argv, "user-1000.slice", options)


def start_container(guest: Guest, name: str, argv: Sequence[str]) -> Unit:
    return start_scope(guest, f"docker-{name}.scope", argv)


class Pod:
    """A sandbox and one container, as containerd and the kubelet's systemd driver lay them out."""

    def __init__(self, guest: Guest, name: str, qos: str) -> None:
        self._guest = guest
        self._name = name
        self._qos = qos
        self.sandbox = self._start(f"{name}0", ["sleep", "infinity"], SANDBOX_OOM_SCORE)

    def start_container(self, argv: Sequence[str]) -> Unit:
        return self._start(f"{self._name}1", argv, POD_OOM_SCORES[self._qos])

    def _start(self, container_id: str, argv: Sequence[str], oom_score: int) -> Unit:
        parent = "kubepods" if self._qos == "guaranteed" else f"kubepods-{self._qos}"
        return start_scope(
            self._guest,
            f"cri-containerd-{container_id}.scope",
            ["choom", "-n", str(oom_score), "--", *argv],
            f"{parent}-pod{self._name}.slice",
        )


class Desktop:
    """The tree of a user's service manager, without the manager: the guest has no PAM to start it."""

    def __init__(self, guest: Guest) -> None:
        self._guest = guest
        self.manager = start_instance(
            guest, "user@1000.service", ["sleep", "infinity"], "user-1000.slice", {"Delegate": "yes"}
        )
        guest.wait_until(self.manager.is_running, 60, "the user's manager to start")
        guest.run(
            f"cd /sys/fs/cgroup{self.manager.cgroup} && mkdir init.scope session.slice app.slice"
            " background.slice && cat cgroup.procs > init.scope/cgroup.procs"
            " && for tree in . *.slice; do echo +memory +pids > $tree/cgroup.subtree_control; done"
        )

    def start(self, path: str, argv: Sequence[str]) -> Unit:
        """PATH is below the manager, as in "app.slice/app-editor.scope"."""
        unit = Unit(self._guest, PurePosixPath(path).name, "user-1000.slice")
        unit.cgroup = f"{self.manager.cgroup}/{path}"
        enter = 'mkdir "$0" && echo $$ > "$0/cgroup.procs" && exec "$@"'
        return _detach(unit, ["sh", "-c", enter, f"/sys/fs/cgroup{unit.cgroup}", *argv])
