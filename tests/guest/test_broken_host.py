"""With its disks full, read-only or hung, the host is guarded and every hold ends."""

import pytest

from harness import faults
from harness.contest import contest_config, start_contest, start_contestant, start_rival, wait_starved
from harness.outcomes import stay_quiet
from harness.reliefd import CONFIG_PATH

# On a disk that none of these tests breaks.
CHANGING_CONFIG = "/slow/scratch/reliefd.ini"


def link_config(guest, step):
    guest.write(CHANGING_CONFIG, contest_config(step))
    guest.run(f"ln -sf {CHANGING_CONFIG} {CONFIG_PATH}")


def assert_reloads_restarts_and_stops(guest, reliefd, job):
    """Begins with the job frozen. Nobody but the undo can thaw it: the next daemon only throttles."""
    guest.write(CHANGING_CONFIG, contest_config("freeze", sections="[rule io]\nmode = observe"))
    reliefd.reload()
    assert {rule["name"]: rule["mode"] for rule in reliefd.status()["rules"]}["io"] == "observe"
    assert job.is_frozen()

    guest.write(CHANGING_CONFIG, contest_config("throttle"))
    first = reliefd.pid()
    guest.run("systemctl kill --signal=KILL reliefd.service")
    guest.wait_until(lambda: not job.is_frozen(), 30, "the undo")
    guest.wait_until(lambda: "cpu.max" in job.holds(), 60, "the next daemon's throttle")
    assert reliefd.pid() not in (0, first)

    reliefd.stop()
    assert not job.holds()


def wait_limitation(reliefd, name):
    reliefd.guest.wait_until(lambda: name in reliefd.status()["limitations"], 60, f"word of the {name}")


def test_root_that_fills_during_a_freeze(guest, reliefd):
    _, job = start_contest(guest)
    link_config(guest, "freeze")
    guest.run("systemctl start reliefd.service")
    guest.wait_until(job.is_frozen, 60, "the job to freeze")

    with faults.full(guest, "/"):
        assert guest.run("mkdir /tmp/x", check=False).status != 0

        assert_reloads_restarts_and_stops(guest, reliefd, job)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [faults.full, faults.read_only], ids=lambda fault: fault.__name__)
@pytest.mark.parametrize("folder", ["/", "/tmp", "/var"])
def test_start_on_a_broken_file_system(guest, reliefd, folder, fault):
    _, job = start_contest(guest)
    link_config(guest, "freeze")

    with faults.own_file_system(guest, folder), fault(guest, folder):
        guest.run("systemctl start reliefd.service")

        guest.wait_until(job.is_frozen, 60, "the job to freeze")
        if folder != "/tmp":
            wait_limitation(reliefd, "records")
        assert_reloads_restarts_and_stops(guest, reliefd, job)


@pytest.mark.slow
def test_start_with_var_lib_hung(guest, reliefd):
    _, job = start_contest(guest)
    link_config(guest, "freeze")

    with faults.hung(guest, "/var/lib"):
        guest.run("systemctl start reliefd.service")

        guest.wait_until(job.is_frozen, 60, "the job to freeze")
        wait_limitation(reliefd, "records")
        assert_reloads_restarts_and_stops(guest, reliefd, job)


@pytest.mark.slow
def test_run_that_fills_after_the_start(guest, reliefd):
    web = start_contestant(guest)
    job = start_rival(guest, ["sleep", "inf"])
    link_config(guest, "freeze")
    guest.run("systemctl start reliefd.service")

    with faults.full(guest, "/run"):
        job.spawn("taskset --cpu-list 0 spin --threads 4".split())

        guest.wait_until(job.is_frozen, 60, "the job to freeze")
        assert_reloads_restarts_and_stops(guest, reliefd, job)
    assert web.is_running()


@pytest.mark.slow
def test_no_step_needs_an_undo_while_the_ledger_has_no_room(guest, reliefd):
    web, job = start_contest(guest)
    link_config(guest, "throttle, freeze")

    with faults.full(guest, "/run"):
        guest.run("systemctl start reliefd.service")

        wait_limitation(reliefd, "ledger")
        stay_quiet(reliefd)
        assert not job.holds()
        wait_starved(web)

    guest.wait_until(job.holds, 120, "a hold, now that there is room")
    assert "ledger" not in reliefd.status()["limitations"]


@pytest.mark.slow
def test_ending_needs_no_room_in_run(guest, reliefd):
    web, job = start_contest(guest)
    link_config(guest, "kill")

    with faults.full(guest, "/run"):
        guest.run("systemctl start reliefd.service")

        job.wait_ended()
    assert web.is_running()


@pytest.mark.slow
def test_undo_needs_no_sandbox_configuration_or_journal(guest, reliefd):
    guest.reusable = False
    _, job = start_contest(guest)
    reliefd.start(contest_config("freeze"))
    guest.wait_until(job.is_frozen, 60, "the job to freeze")
    reliefd.override("ReadOnlyPaths=/nowhere")
    guest.write(CONFIG_PATH, "nonsense")
    guest.run("pkill -STOP systemd-journal")

    guest.run("systemctl kill --signal=KILL reliefd.service")

    guest.wait_until(lambda: not job.holds(), 30, "the undo")
    job.wait_progress()
    status = "systemctl show --value --property=ExecMainStatus reliefd.service"
    guest.wait_until(lambda: guest.run(status).stdout.strip() == "226", 60, "the sandbox to fail")
