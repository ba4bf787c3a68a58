"""What a user and systemd are told of a step, and a user's own batch work."""

import pytest

from harness.contest import SPINNERS, contest_config, start_contestant
from harness.layouts import role_config
from harness.outcomes import ENDING_ACTIONS
from harness.reliefd import SHORT_CONFIG
from harness.session import Session, start_display

DESKTOP = pytest.mark.boot(flavour="desktop")
ALICE, BOB = 1000, 1001


@pytest.mark.slow
@DESKTOP
def test_only_the_owner_is_warned_and_told(guest, reliefd):
    start_display(guest)
    alice, bob = Session(guest, ALICE), Session(guest, BOB)
    for session in (alice, bob):
        session.start_dunst()
    guest.run("ln -s /usr/local/bin/grow '/dev/shm/<b>$HOME&%n'")
    guest.write(
        "/dev/shm/leak", "exec '/dev/shm/<b>$HOME&%n' --mb-per-second 4 --rush-until-available-mb 150"
    )
    reliefd.start(role_config("desktop"))

    app = alice.start_app("app-editor.service", "sh /dev/shm/leak")

    warning = reliefd.wait_event(event="action", action="alert", result="ok", target=app.cgroup)
    ending = reliefd.wait_event(event="action", action=ENDING_ACTIONS, target=app.cgroup)
    guest.wait_until(lambda: "was ended" in alice.notifications(), 60, "the news")
    shown = alice.notifications()
    print(shown)
    assert warning.time < ending.time
    assert shown.index("app-editor.service is using up the memory") < shown.index("was ended")
    assert r"\x3cb\x3e$HOME\x26%n was ended" in shown and "Memory was short, and it held" in shown
    assert shown.count("appname") == 2 and "appname" not in bob.notifications()

    reliefd.reload(
        contest_config("alert, freeze", sections="[action alert]", batch="user.slice/**/app.slice/app-*")
    )
    start_contestant(guest)
    bob.start_app("app-game.service", SPINNERS)

    guest.wait_until(lambda: "app-game.service was frozen" in bob.notifications(), 90, "the news")
    assert "is slowing the computer down" in bob.notifications() and "app-game" not in alice.notifications()


@pytest.mark.slow
@DESKTOP
def test_user_runs_batch_work(guest, reliefd):
    alice = Session(guest, ALICE)
    reliefd.start(role_config("server", "[group protected]\ncgroups += web.service\n"))
    reply = guest.run(alice.command("reliefctl run -- sh -c 'id -u; exit 3'"), check=False)
    assert (reply.status, reply.stdout, reply.stderr) == (3, f"{ALICE}\n", "")
    start_contestant(guest)

    guest.run(f"({alice.command(f'reliefctl run -- {SPINNERS}')}) > /dev/null 2>&1 &")

    step = reliefd.wait_event(event="action", action="throttle", result="ok")
    assert step["target"].startswith(f"{alice.manager.cgroup}/batch.slice/relief-run-taskset-")


@pytest.mark.portable
@pytest.mark.parametrize("policy, result", [("stop", "oom-kill"), ("continue", "success")])
def test_unit_that_is_ended_for_memory_has_systemds_result(guest, reliefd, policy, result):
    # Early enough for SIGTERM, on which the job exits 0. Of this guest, 5% leaves too little time.
    reliefd.start(SHORT_CONFIG + "[rule last-resort]\nwhen = headroom < 15%\n")
    argv = "grow --mb-per-second 10 --rush-until-available-mb 190".split()
    job = guest.start_unit(
        "job.service", argv, "batch.slice", {"OOMPolicy": policy, "RemainAfterExit": "yes"}
    )

    job.wait_ended()

    assert reliefd.wait_event(event="action", action=ENDING_ACTIONS)["action"] == "terminate"
    guest.wait_until(
        lambda: guest.run("systemctl show --value -p MainPID -p Result job.service").stdout.split()
        == ["0", result],
        30,
        f"the result {result}",
    )
    assert not guest.oom_kills()
