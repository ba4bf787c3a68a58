"""The first hour: setup, run, and the summary that leads from observing to enforcing."""

import json
import re

import pytest

from harness.contest import start_contestant
from harness.layouts import role_config, start_container
from harness.postgres import Postgres
from harness.reliefd import CONFIG_PATH
from harness.terminal import Terminal

DROP_IN = "/etc/reliefd/conf.d/setup-001.ini"
LISTEN = "import socket, time; server = socket.create_server(('', 8080)); print(flush=True); time.sleep(1e6)"
SLEEP = ["sleep", "infinity"]


def start_timer(guest, name):
    guest.run(f"systemd-run --quiet --unit={name} --on-active=1d true")


def start_listener(guest):
    guest.start_unit("shop.service", ["python3", "-Sc", LISTEN])
    guest.wait_until(lambda: ":1F90 " in guest.read("/proc/net/tcp"), 60, "the port")


def say_yes_to_all(guest):
    terminal = Terminal(guest, "reliefctl setup")
    terminal.answer("Enforce?", "perhaps")
    terminal.answer("Please answer y or n.\nEnforce?", "y")
    terminal.answer("Prevent?", "YES")
    terminal.answer("Write it, and reload reliefd?", "y")
    screen = terminal.wait_for("exit status")
    print(screen)
    assert "exit status 0" in screen and "reliefd can work on this host" in screen
    assert max(len(line.rstrip()) for line in screen.splitlines()) <= 80
    return " ".join(screen.split())


@pytest.mark.parametrize(
    "role, start, reason",
    [
        ("server", start_listener, "shop.service, because it serves on TCP port 8080"),
        *(
            pytest.param(role, start, reason, marks=pytest.mark.slow)
            for role, start, reason in (
                (
                    "kubernetes",
                    lambda guest: guest.start_unit("kubelet.service", SLEEP),
                    "kubelet.service is",
                ),
                ("desktop", lambda guest: guest.start_unit("gdm.service", SLEEP), "gdm.service is running"),
                ("build", lambda guest: guest.start_unit("gitlab-runner.service", SLEEP), "gitlab-runner"),
                ("container-host", lambda guest: start_container(guest, "a" * 64, SLEEP), "a container is"),
            )
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and " " not in value else "",
)
def test_setup_on_a_terminal(guest, reliefd, role, start, reason):
    start(guest)
    start_timer(guest, "report")

    screen = say_yes_to_all(guest)

    assert f"The role is {role}, because" in screen and reason in screen
    assert "report.service, because report.timer starts it" in screen or role == "container-host"
    assert "report.service matches no" not in screen + guest.run("reliefctl doctor", check=False).stdout
    guest.run("systemctl is-enabled reliefd.service")
    status = reliefd.status()
    assert (status["role"], status["mode"], len(status["prevent"])) == (role, "enforce", 3)


@pytest.mark.slow
@pytest.mark.boot(flavour="full")
def test_database_and_its_backup_need_only_yes(guest, reliefd):
    database = Postgres(guest)
    start_timer(guest, "nightly-backup")

    screen = say_yes_to_all(guest)

    assert "The role is database, because postgresql@15-main.service is running" in screen
    assert "nightly-backup.service, because nightly-backup.timer starts it" in screen
    guest.run("systemctl stop nightly-backup.timer")
    backup = guest.start_unit("nightly-backup.service", SLEEP)
    guest.wait_until(lambda: backup.read("cpu.idle") == "1" if backup.holds() else False, 30, "it to yield")
    assert int(database.unit.read("memory.low")) > 0


def test_setup_unattended_observes_and_overwrites_nothing(guest, reliefd, reliefctl):
    own = "[group protected]\nexclude += shop.service ; mine\n"
    guest.write(CONFIG_PATH, own)
    start_listener(guest)
    assert "Nothing was changed" in reliefctl.refusal("setup < /dev/null")
    assert "unknown role" in reliefctl.refusal("setup --yes --role databse")
    assert "Only root" in reliefctl.refusal("setup --yes", user="nobody")
    assert not guest.run("ls /etc/reliefd/conf.d", check=False).stdout

    report = reliefctl.json("setup --yes --protect web --batch 'etl-*.service'")

    assert (report["applied"], report["mode"], report["file"]) == (True, "observe", DROP_IN)
    assert "cgroups += web.service\n" in report["text"] and "shop" not in report["text"]
    edited = guest.read(DROP_IN) + "allow = throttle\n"
    guest.write(DROP_IN, edited)

    again = reliefctl.json("setup --yes --enforce --protect web")

    assert again["text"] == "\n[daemon]\nmode = enforce\n" and reliefd.status()["mode"] == "enforce"
    assert (guest.read(CONFIG_PATH), guest.read(DROP_IN)) == (own, edited)


def test_run_keeps_the_terminal_and_the_exit_status(guest, reliefd):
    script = "test -t 0 && cat /proc/self/cgroup && read -r word && echo got $word $0 && exit 7"
    terminal = Terminal(guest, f"reliefctl run sh -c '{script}' '$HOME --help'")
    terminal.wait_for(r"0::/batch.slice/relief-run-sh-[\w-]+.scope")
    terminal.type("this")

    assert terminal.wait_for("exit status").endswith("got this $HOME --help\nexit status 7")
    missing = guest.run("reliefctl run -- no-such-program", check=False)
    assert missing.status == 127 and "no-such-program" in missing.stderr
    reliefd.start("[group batch]\ncgroups = other.service\n")
    assert "does not count this as batch work" in guest.run("reliefctl run -- true").stderr


def test_summary_leads_from_observing_to_enforcing(guest, reliefd, reliefctl):
    def follow_advice(expected):
        summary = reliefctl.json("incidents --summary")
        assert summary["next"]["command"] == expected
        assert expected in reliefctl.words("incidents --summary")
        guest.run(f"{expected} --yes", timeout=180)

    def wait_recorded(words):
        guest.wait_until(lambda: words in json.dumps(reliefctl.json("incidents --summary")), 60, words)

    reliefd.start(role_config("server").replace("enforce", "observe"))
    assert "No incident was recorded" in reliefctl.words("incidents --summary")
    web = start_contestant(guest)
    report = guest.start_unit("report.service", "taskset --cpu-list 0 spin --threads 1".split())
    report.spawn("taskset --cpu-list 0 spin --threads 6".split())
    wait_recorded("no rule may hold it")
    assert re.search(
        "add report.service to .group batch. and web.service to", reliefctl.words("explain last")
    )

    follow_advice("reliefctl setup --protect web.service --batch report.service")

    wait_recorded("would have taken the step throttle")
    assert "[group" not in reliefctl.words("explain last")
    follow_advice("reliefctl setup --enforce")
    reliefd.wait_event(
        event="action", action="throttle", result="ok", target=report.cgroup, sufferer=web.cgroup
    )
    wait_recorded("took the step throttle")
    explanation = reliefctl.words("explain last")
    assert "Throttled" in explanation and "mode = enforce" not in explanation
