"""A damaged ledger crashes nothing. What can be read is undone, and the rest is reported."""

import re

import pytest

from harness.contest import contest_config, start_contest, start_contestant, start_rival
from harness.faults import LEDGER, LEDGER_DAMAGE
from harness.reliefd import CONFIG_PATH

each_damage = pytest.mark.parametrize("damage", LEDGER_DAMAGE)


def count_mends(reliefd):
    return sum("written anew" in entry.message for entry in reliefd.journal())


def test_running_daemon_writes_its_ledger_anew(guest, reliefd):
    _, job = start_contest(guest)
    reliefd.override("Restart=no")
    reliefd.start(contest_config("freeze"))
    guest.wait_until(job.is_frozen, 60, "the job to freeze")
    pid = reliefd.pid()

    for name, command in LEDGER_DAMAGE.items():
        before = count_mends(reliefd)
        guest.run(command)
        guest.wait_until(
            lambda: count_mends(reliefd) > before, 30, f"the ledger that was {name} to be mended"
        )
        assert reliefd.pid() == pid and job.is_frozen()

    # With the undo process killed too, only the file knows of the freeze.
    guest.write("/sys/fs/cgroup/system.slice/reliefd.service/cgroup.kill", "1")
    guest.wait_until(lambda: not job.holds(), 30, "the undo")


@pytest.mark.slow
@each_damage
def test_damage_just_before_a_crash_loses_nothing(guest, reliefd, damage):
    _, job = start_contest(guest)
    reliefd.override("Restart=no")
    reliefd.start(contest_config("freeze"))
    guest.wait_until(job.is_frozen, 60, "the job to freeze")
    pid = reliefd.pid()

    guest.run(f"kill -STOP {pid} && {LEDGER_DAMAGE[damage]} && kill -KILL {pid}")

    guest.wait_until(lambda: not job.holds(), 30, "the undo")


def leave_hold_behind(guest, job, step):
    guest.write(CONFIG_PATH, contest_config(step))
    bare = guest.start_unit("bare.service", ["reliefd"])
    guest.wait_until(lambda: job.is_frozen() or "cpu.max" in job.holds(), 60, "a hold")
    bare.write("cgroup.kill", "1")
    bare.wait_ended()
    assert job.holds()


@pytest.mark.slow
@pytest.mark.parametrize("step", ["freeze", "throttle"])
@each_damage
def test_lost_hold_is_reported_with_the_command_that_frees_it(guest, damage, step):
    start_contestant(guest)
    # Or systemd might end the throttle, by disabling the controller.
    job = start_rival(guest, properties={"CPUWeight": "100"})
    leave_hold_behind(guest, job, step)
    guest.run(LEDGER_DAMAGE[damage])

    undo = guest.run("reliefd --undo", check=False)

    assert undo.status == 1 and job.holds()
    for command in re.findall(r"To free it: (.*)", undo.stderr):
        guest.run(["bash", "-c", command])
    assert not job.holds()
    job.wait_progress()


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [f"truncate --size 4096 {LEDGER}", f"dd if=/dev/urandom of={LEDGER} bs=16 count=1 conv=notrunc"],
    ids=["cut after the entry", "header overwritten"],
)
def test_what_can_be_read_is_undone_at_the_next_start(guest, reliefd, damage):
    web, job = start_contest(guest)
    leave_hold_behind(guest, job, "freeze")
    web.stop()
    guest.run(damage)

    reliefd.start()

    assert not job.holds()
    guest.wait_until(lambda: any("was damaged" in entry.message for entry in reliefd.journal()), 30, "word")
