"""The service as an operator meets it: starting, reloading, status and the control socket."""

import pytest

from harness.contest import contest_config, start_contest
from harness.guest import CommandFailed
from harness.outcomes import stay_quiet
from harness.reliefd import CONFIG_PATH, SHORT_CONFIG

CAP_SYS_ADMIN = 21

CLIENTS = """\
import json, socket

def connect():
    client = socket.socket(socket.AF_UNIX)
    client.connect("/run/reliefd/control")
    return client

silent = [connect() for _ in range(40)]
for request in (b"\\xff\\x00junk\\n", b"x" * 1024, b'{"version": 9, "command": "status"}\\n',
                b'{"version": 1, "command": "dance"}\\n', b'{"version": 1, "command": "status"}\\n'):
    client = connect()
    client.sendall(request)
    print(json.loads(client.makefile().readline())["ok"])
"""


def wait_message(reliefd, words):
    return reliefd.guest.wait_until(
        lambda: [entry for entry in reliefd.journal() if words in entry.message],
        30,
        f"a message with {words!r}",
    )


def test_daemon_takes_no_huge_pages(guest, reliefd):
    """The kernel would round each sparsely used table up to 2 MiB, all of it locked."""
    assert "[always]" in guest.read("/sys/kernel/mm/transparent_hugepage/enabled")
    reliefd.start()

    assert "THP_enabled:\t0" in guest.read(f"/proc/{reliefd.pid()}/status")


@pytest.mark.short
def test_fresh_install_is_protected_and_says_that_it_changes_nothing(guest, reliefd):
    assert "is not running" in guest.run("reliefctl status", check=False).stderr

    guest.run("systemctl start reliefd.service")

    status = reliefd.status()
    assert (status["role"], status["mode"], status["probes"]) == ("server", "observe", True)
    assert status["limitations"] == {} and status["unmatched_patterns"] == []
    # Only "explain" watches the host's CPUs, and it needs no trigger for that.
    assert {trigger["resource"] for trigger in status["triggers"]} == {"memory", "io"}
    assert "changes nothing" in guest.run("reliefctl status").stdout
    assert "Only root" in guest.run("setpriv --reuid nobody reliefctl status", check=False).stderr
    assert guest.read("/sys/fs/cgroup/cgroup.subtree_control").split() == ["memory", "pids"]

    assert guest.read(f"/proc/{status['pid']}/oom_score_adj").strip() == "-1000"
    assert "VmLck:\t       0 kB" not in guest.read(f"/proc/{status['pid']}/status")
    # arm64's unit grants it, for kprobes.
    threads = guest.run(
        "for pid in $(pgrep ^reliefd); do grep -h CapPrm /proc/$pid/task/*/status; done"
    ).stdout
    assert {int(line.split()[1], 16) >> CAP_SYS_ADMIN & 1 for line in threads.splitlines()} == {0}
    assert "running" in guest.run("reliefd --undo", check=False).stderr


def test_host_short_of_cpus_is_explained_without_a_trigger(guest, reliefd):
    guest.run("systemctl start reliefd.service")

    job = guest.start_unit("job.service", "spin --threads 16".split())
    guest.start_unit("starved.service", "spin --threads 1".split())

    assert job.cgroup in reliefd.wait_event(rule="explain").message


def test_bad_configuration_stops_a_start_and_fails_a_reload(guest, reliefd):
    mistaken = SHORT_CONFIG.replace("mode = enforce", "mode = observe\nrolle = server")
    with pytest.raises(CommandFailed):
        reliefd.start(mistaken)
    assert "role" in wait_message(reliefd, f"{CONFIG_PATH}:4:")[0].message
    assert guest.run("systemctl is-failed reliefd.service").stdout.strip() == "failed"

    reliefd.start()
    pid = reliefd.pid()
    with pytest.raises(CommandFailed):
        reliefd.reload(mistaken)
    assert reliefd.status()["mode"] == "enforce"

    reliefd.reload(SHORT_CONFIG.replace("enforce", "observe"))
    assert reliefd.status()["mode"] == "observe"
    assert reliefd.pid() == pid


def test_pattern_that_matches_nothing_is_told_once_and_shown(guest, reliefd):
    reliefd.start(SHORT_CONFIG.replace("web.service", "wbe.service"))

    assert f"{CONFIG_PATH}:6: wbe.service" in guest.run("reliefctl status").stdout
    guest.start_unit("wbe.service", ["sleep", "inf"])
    status = reliefd.status()
    assert "wbe.service" not in [entry["pattern"] for entry in status["unmatched_patterns"]]
    assert len(wait_message(reliefd, "wbe.service matches no")) == 1
    guest.wait_until(
        lambda: any(trigger["cgroup"].endswith("/wbe.service") for trigger in reliefd.status()["triggers"]),
        30,
        "triggers on the new cgroup",
    )


def test_dry_run_records_the_first_step_and_changes_nothing(guest, reliefd):
    _, job = start_contest(guest)
    guest.write(CONFIG_PATH, contest_config("freeze, kill"))

    guest.start_unit("dry.service", ["reliefd", "--dry-run"])

    step = reliefd.wait_event(event="action", target=job.cgroup)
    assert (step["action"], step["mode"], step["result"]) == ("freeze", "observe", "observed")
    stay_quiet(reliefd)
    assert len(reliefd.events(event="action")) == 1
    assert job.is_running() and not job.holds()


def test_stuck_and_garbled_clients_do_not_stop_the_others(guest, reliefd):
    reliefd.start()

    assert guest.run(["python3", "-c", CLIENTS]).stdout.split() == ["False"] * 4 + ["True"]


def test_hostile_names_stay_text(guest, reliefd):
    web, job = start_contest(guest)
    name = r"$(printf 'a\033[2J\042\377')"
    guest.run(f'cd /sys/fs/cgroup{job.cgroup} && mkdir "{name}" && cat cgroup.procs > "{name}/cgroup.procs"')

    reliefd.start(contest_config("freeze", batch="batch.slice/*/*"))

    shown = job.cgroup + r'/a\x1b[2J"\xff'
    assert shown in reliefd.wait_event(event="action", target=shown).message
    assert reliefd.status()["holds"][0]["target"] == shown
    assert "\x1b" not in guest.run("reliefctl status").stdout
    guest.wait_until(lambda: guest.stall_share("cpu", web, 0.5) < 0.3, 30, "the freeze to help")
