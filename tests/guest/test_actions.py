"""The actions that a rule of one's own can take. All run under the shipped unit and its sandbox."""

import pytest

from harness.contest import contest_config, start_contest, start_contestant, start_rival, wait_starved
from harness.incidents import INCIDENTS
from harness.reliefd import SHORT_CONFIG

# A worker starts its load as it imports this.
BUSY_APPLICATION = """\
import threading

def work():
    while True:
        pass

threading.Thread(target=work, daemon=True).start()

def application(environ, start_response):
    start_response("200 OK", [])
    return []
"""

FEWER_WORKERS = """\
[action fewer-workers]
type = signal
signal = SIGTTOU
undo-signal = SIGTTIN
max-repeat = 2
"""

RECLAIM_ONLY = """\
[group batch]
allow = reclaim

[rule memory]
steps = reclaim

[action reclaim]
amount = 24M
"""


@pytest.fixture(autouse=True)
def never_restarted(guest):
    yield
    assert guest.run("systemctl show --value --property=NRestarts reliefd.service").stdout.strip() == "0"


def wait_workers(guest, server, count):
    guest.wait_until(lambda: len(server.pids()) == count + 1, 90, f"gunicorn to have {count} workers")


@pytest.mark.slow
def test_gunicorn_drops_workers_and_regains_them(guest, reliefd):
    guest.write("/run/busy.py", BUSY_APPLICATION)
    command = "gunicorn --pythonpath /run --bind unix:/run/gunicorn/socket --workers 3 --timeout 600 busy"
    server = start_rival(
        guest, command.split(), {"CPUAffinity": "0", "User": "nobody", "RuntimeDirectory": "gunicorn"}
    )
    wait_workers(guest, server, 3)
    master = int(guest.run("systemctl show --value --property=MainPID job.service").stdout)
    web = start_contestant(guest)
    wait_starved(web)

    reliefd.start(contest_config("fewer-workers", "release-after = 2s", FEWER_WORKERS))

    wait_workers(guest, server, 1)
    reliefd.wait_event(event="exhausted", rule="contest")
    assert [signal["pid"] for signal in reliefd.events(event="action", action="signal")] == [str(master)] * 2
    web.stop()
    reliefd.wait_event(event="resolved", rule="contest")
    wait_workers(guest, server, 3)
    assert len(reliefd.events(event="released", action="signal")) == 2


@pytest.mark.parametrize("step", ["terminate", "kill"])
def test_ending(guest, reliefd, step):
    web, job = start_contest(guest)

    reliefd.start(contest_config(step))

    reliefd.wait_event(event="action", action=step, target=job.cgroup, result="ok")
    job.wait_ended()
    assert web.is_running()


def test_command_is_told_the_incident_and_undone_once(guest, reliefd):
    _, job = start_contest(guest)
    guest.run("rm -f /run/told")
    guest.write(
        "/run/tell", '#!/bin/sh\necho "$1" $# $RELIEF_EVENT $RELIEF_TARGET $RELIEF_INCIDENT >> /run/told\n'
    )
    action = (
        f"[action tell]\ntype = exec\ncommand = /bin/sh /run/tell $HOME{' x' * 2000}\n"
        f"undo-command = /bin/sh /run/tell undo{' x' * 1000}"
    )
    reliefd.start(contest_config("tell", sections=action))
    incident = reliefd.wait_event(event="action", action="exec", result="ok")["incident"]

    reliefd.stop()
    guest.run("reliefd --undo")

    assert guest.read("/run/told").splitlines() == [
        f"$HOME 2001 action {job.cgroup} {incident}",
        f"undo 1001 released {job.cgroup} {incident}",
    ]


def test_bad_commands_cost_one_record_each(guest, reliefd):
    commands = {"hangs": "/bin/sleep 999", "floods": "/usr/bin/yes", "fails": "/bin/ls /nowhere"}
    actions = "".join(
        f"[action {name}]\ntype = exec\ncommand = {line}\ntimeout = 2s\n" for name, line in commands.items()
    )
    _, job = start_contest(guest)

    reliefd.start(contest_config(", ".join([*commands, "freeze"]), sections=actions))

    reliefd.wait_event(event="action", action="freeze", target=job.cgroup)
    hangs, floods, fails = reliefd.events(action="exec")
    assert {hangs["result"], floods["result"], fails["result"]} == {"failed"}
    assert "timed out" in hangs.message and "timed out" in floods.message
    assert "exit status 2" in fails.message and "/nowhere" in fails.message
    assert guest.run("pgrep --exact 'sleep|yes'", check=False).status == 1
    assert len(reliefd.journal()) < 30


def test_unit_is_stopped_through_systemd_unless_it_is_untouchable(guest, reliefd):
    units = {"no-bus": "unit = dbus", "alias": "unit = dbus-org.freedesktop.hostname1.service", "stop-it": ""}
    actions = "".join(f"[action {name}]\ntype = unit\nverb = stop\n{unit}\n" for name, unit in units.items())
    _, job = start_contest(guest)

    reliefd.start(contest_config(", ".join(units), sections=actions))

    reliefd.wait_event(event="action", step="stop-it", result="ok")
    assert not job.is_running()
    assert reliefd.events(event="skipped", step="no-bus", result="refused")
    assert "write systemd-hostnamed.service" in reliefd.events(step="alias")[0].message
    guest.run("systemctl is-active dbus.service")


@pytest.mark.slow
def test_reclaim_takes_the_culprits_cache(guest, reliefd):
    scan = INCIDENTS["scan"]
    scan.start_web(guest)
    reliefd.start(SHORT_CONFIG + RECLAIM_ONLY)
    job = scan.start_batch(guest)

    action = reliefd.wait_event(event="action", target=job.cgroup)

    assert (action["action"], action["result"]) == ("reclaim", "ok")
    assert "at least 24 MiB" in action.message
    assert job.is_running() and not job.holds()
