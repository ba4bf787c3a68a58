"""Memory runs out, and the obvious victim is the wrong one."""

import re

import pytest

from harness.outcomes import ENDING_ACTIONS, assert_no_action, assert_only_culprit_touched, stay_quiet

pytestmark = pytest.mark.portable

ENFORCE = "[daemon]\nmode = enforce\n"

LEAK = "grow --rush-until-available-mb 160 --mb-per-second 30"

# By default systemd stops a whole service after an OOM kill, which would hide the kernel's own choice.
SURVIVES_OOM = {"OOMPolicy": "continue"}


def wait_oom_victims(guest, count=1):
    """The PIDs that the kernel has killed, in order."""
    guest.wait_until(lambda: len(guest.oom_kills()) >= count, 120, "the kernel's OOM killer")
    return [int(re.search(r"Killed process (\d+)", kill.text)[1]) for kill in guest.oom_kills()]


def assert_dies_alone(guest, reliefd, unit):
    """Starts a leaker among the unit's processes."""
    bystanders = unit.pids()
    leaker = unit.spawn(LEAK.split())

    reliefd.wait_event(event="action", action=ENDING_ACTIONS, pid=str(leaker))
    guest.wait_until(lambda: leaker not in unit.pids(), 30, "the leaker to exit")
    stay_quiet(reliefd)
    assert unit.pids() == bystanders
    assert_only_culprit_touched(reliefd, unit)


def start_session(guest, oom_group=False):
    session = guest.start_unit("session.scope", ["sh", "-c", "sleepers --processes 50 & wait"], "user.slice")
    guest.wait_until(session.progress, 60, "the sleepers")
    session.write("memory.oom.group", str(int(oom_group)))
    return session


@pytest.mark.slow
def test_one_of_many_without_reliefd(guest):
    leaker = start_session(guest).spawn(LEAK.split())

    assert wait_oom_victims(guest)[0] == leaker


def test_one_of_many_dies_alone(guest, reliefd):
    session = start_session(guest)
    reliefd.start(ENFORCE)

    assert_dies_alone(guest, reliefd, session)


@pytest.mark.slow
def test_one_of_many_in_an_oom_group_without_reliefd(guest):
    session = start_session(guest, oom_group=True)
    session.spawn(LEAK.split())

    wait_oom_victims(guest, count=50)
    session.wait_ended()


@pytest.mark.slow
def test_one_of_many_takes_its_oom_group_along(guest, reliefd):
    neighbour = guest.start_unit("neighbour.scope", "grow --size-mb 20".split(), "user.slice")
    reliefd.start(ENFORCE)
    session = start_session(guest, oom_group=True)
    session.spawn(LEAK.split())

    session.wait_ended()
    reliefd.wait_event(event="action", action=ENDING_ACTIONS, target=session.cgroup)
    assert_only_culprit_touched(reliefd, session, neighbour)


def start_tiny_processes(guest):
    script = "for score in " + "1000 " * 10 + "-1000; do choom -n $score -- grow --size-mb 5 & done; wait"
    unit = guest.start_unit("app.service", ["sh", "-c", script.replace("$", "$$")], properties=SURVIVES_OOM)
    guest.wait_until(lambda: int(unit.read("memory.current")) > 55 << 20, 60, "the tiny processes")
    guest.wait_until(lambda: len(unit.pids()) == 12, 60, "all the tiny processes")
    return unit


@pytest.mark.slow
def test_tiny_high_score_without_reliefd(guest):
    app = start_tiny_processes(guest)
    tiny = app.pids()
    app.spawn(LEAK.split())

    assert wait_oom_victims(guest)[0] in tiny


@pytest.mark.slow
def test_tiny_high_score_is_spared(guest, reliefd):
    app = start_tiny_processes(guest)
    reliefd.start(ENFORCE)

    assert_dies_alone(guest, reliefd, app)


def start_forking_leaker(guest):
    return guest.start_unit("job.service", f"{LEAK} --forks-per-second 10".split(), "batch.slice")


@pytest.mark.slow
def test_failed_kill_without_reliefd(guest):
    job = start_forking_leaker(guest)
    seen = set()

    guest.wait_until(lambda: seen.update(job.pids()) or len(seen) > 3, 60, "short-lived children")
    assert wait_oom_victims(guest)


@pytest.mark.slow
def test_failed_kill_costs_no_bystander(guest, reliefd):
    bystanders = [
        guest.start_unit(f"bystander{number}.service", "grow --size-mb 10".split(), "batch.slice")
        for number in range(10)
    ]
    reliefd.override("SystemCallFilter=~pidfd_send_signal:EIO")
    reliefd.start(ENFORCE)
    job = start_forking_leaker(guest)

    failure = reliefd.wait_event(event="action", action=ENDING_ACTIONS, result="failed")
    assert failure["target"] == job.cgroup
    guest.wait_until(
        lambda: job.is_frozen() or not job.is_running(), 60, "the leak to be stopped another way"
    )
    reliefd.wait_event(event="action", result="ok", target=job.cgroup, since=failure.time)
    stay_quiet(reliefd)
    if job.is_running():
        job.write("cgroup.kill", "1")  # or the leak would go on when reliefd stops
    assert_only_culprit_touched(reliefd, job, *bystanders)


@pytest.fixture
def tmpfs_file(guest):
    """A path on a tmpfs that is bigger than memory."""
    folder = "/run/big"
    guest.run(f"mkdir -p {folder} && mount -t tmpfs -o size=4G tmpfs {folder}")
    yield f"{folder}/data"
    # Neither starts a process, for which there may be no memory.
    if "populated 1" in guest.read("/sys/fs/cgroup/batch.slice/cgroup.events"):
        guest.write("/sys/fs/cgroup/batch.slice/cgroup.kill", "1")
    guest.write(f"{folder}/data", "")
    guest.run(["umount", "--lazy", folder])


def start_biggest_process(guest):
    unit = guest.start_unit("innocent.service", "grow --size-mb 120".split(), "batch.slice")
    guest.wait_until(lambda: int(unit.read("memory.current")) > 120 << 20, 60, "the innocent process")
    return unit


def start_writer(guest, path, arguments=""):
    return guest.start_unit("writer.service", f"{LEAK} --file {path} {arguments}".split(), "batch.slice")


@pytest.mark.slow
def test_tmpfs_without_reliefd(guest, tmpfs_file):
    innocent = start_biggest_process(guest).pids()
    start_writer(guest, tmpfs_file)

    assert wait_oom_victims(guest)[0] in innocent


@pytest.mark.slow
def test_tmpfs_writer_is_stopped(guest, reliefd, tmpfs_file):
    innocent = start_biggest_process(guest)
    reliefd.start(ENFORCE)
    writer = start_writer(guest, tmpfs_file)

    guest.wait_until(lambda: writer.is_frozen() or not writer.is_running(), 60, "the writer to be stopped")
    reliefd.wait_event(event="action", target=writer.cgroup)
    stay_quiet(reliefd)
    if writer.is_running():
        writer.write("cgroup.kill", "1")  # or it would write on when reliefd stops
    guest.write(tmpfs_file, "")
    assert_only_culprit_touched(reliefd, writer, innocent)


@pytest.mark.slow
def test_tmpfs_whose_writer_has_exited_is_named(guest, reliefd, tmpfs_file):
    innocent = start_biggest_process(guest)
    writer = start_writer(guest, tmpfs_file, "--until-available-mb 120")
    guest.wait_until(lambda: guest.meminfo_mb()["MemAvailable"] <= 130, 60, "the tmpfs to fill")
    writer.stop()
    assert guest.available_share() < 0.15
    assert guest.meminfo_mb()["Shmem"] > guest.options.memory_mb / 2

    # A higher threshold leaves reliefd the memory to start in.
    reliefd.start(ENFORCE + "[rule last-resort]\nwhen = headroom < 20%\n")

    reliefd.wait_event(event="incident", result="shared-memory", timeout=30)
    assert_no_action(reliefd, innocent)


def start_restart_loop(guest):
    """Returns the supervisor's unit, the PID of a sandbox process in it, and its own."""
    pod = guest.start_unit("pod.service", ["sleep", "infinity"], "batch.slice", SURVIVES_OOM)
    (sandbox,) = pod.pids()
    guest.write(f"/proc/{sandbox}/oom_score_adj", "-998")
    supervisor = pod.spawn(["sh", "-c", f"while :; do {LEAK}; done"])
    return pod, sandbox, supervisor


@pytest.mark.slow
def test_restart_loop_without_reliefd(guest):
    pod, sandbox, supervisor = start_restart_loop(guest)

    wait_oom_victims(guest, count=2)
    assert {sandbox, supervisor} <= pod.pids()


@pytest.mark.slow
def test_restart_loop_is_held_at_the_kill_limit(guest, reliefd):
    reliefd.start(ENFORCE + "[rule last-resort]\nkill-limit = 2/10min\n")
    pod, sandbox, supervisor = start_restart_loop(guest)

    reliefd.wait_event(event="exhausted", timeout=120)
    guest.wait_until(pod.is_frozen, 30, "the loop to be frozen")
    stay_quiet(reliefd)
    assert pod.is_frozen()
    assert {sandbox, supervisor} <= pod.pids()
    assert len({action["pid"] for action in reliefd.events(event="action", action=ENDING_ACTIONS)}) == 2

    # The unit stays, to show that it is thawed, but the loop must not go on.
    guest.run(["kill", "-KILL", *(str(pid) for pid in pod.pids() - {sandbox})])
    assert_only_culprit_touched(reliefd, pod)


@pytest.mark.slow
def test_node_critical_pod_is_not_ended_though_no_api_server_has_told_of_it(guest, reliefd):
    reliefd.start("[daemon]\nrole = kubernetes\nmode = enforce\n")
    pod = "kubepods-burstable-pod12345678_1234_1234_1234_123456789abc.slice"

    critical = guest.start_unit(f"cri-containerd-{'a' * 64}.scope", f"choom -n -997 -- {LEAK}".split(), pod)

    refusal = reliefd.wait_event(event="skipped", result="refused", target=critical.cgroup)
    assert "oom_score_adj" in refusal.message
    wait_oom_victims(guest)
    assert not reliefd.events(event="action", action=ENDING_ACTIONS, target=critical.cgroup)
