"""Each role, on the cgroups of such a host: the trouble without reliefd, then the outcome with it.

test_kubelet.py has the kubernetes role.
"""

import pytest

from harness.incidents import INCIDENTS
from harness.layouts import Desktop, pids, role_config, start_container, start_login, start_scope
from harness.placed_web import PlacedWeb
from harness.postgres import Postgres, client
from harness.web import Web

# One flavour for all, so that they share a boot.
pytestmark = [pytest.mark.slow, pytest.mark.boot(flavour="full")]

ENDING = ("terminate", "kill")
LEAK = ["grow", "--mb-per-second", "30"]


def targets(reliefd, **wanted):
    return {target for action in reliefd.events(event="action", **wanted) for target in action.targets}


def wait_oom_kill(guest):
    return guest.wait_until(guest.oom_kills, 180, "the kernel's OOM killer")[0]


def assert_only_throttled(guest, reliefd, culprit):
    assert targets(reliefd) == {culprit.cgroup}
    assert {action["action"] for action in reliefd.events(event="action")} == {"throttle"}
    assert not guest.oom_kills()
    culprit.wait_progress()


# server: a batch job takes the CPUs from someone who has logged in. Nothing is protected.


def log_in(guest):
    return PlacedWeb(guest, lambda: start_login(guest, 1, ["web", "--pages", "1", "--cpu-usec", "6000"]))


def test_server_login_is_unusable_without_reliefd(guest):
    login = log_in(guest)
    INCIDENTS["spin"].start_batch(guest)

    login.wait_bad(5)


def test_server_keeps_a_login_usable(guest, reliefd):
    login = log_in(guest)
    reliefd.start(role_config("server", "[group batch]\ncgroups += batch.slice/*\n"))
    job = INCIDENTS["spin"].start_batch(guest)

    reliefd.wait_event(event="action", rule="logins", cause="cpu", target=job.cgroup)
    login.wait_healthy(5)
    assert_only_throttled(guest, reliefd, job)


# database: a dump leaks, while the largest process on the host is a backend.

BACKEND_MB = 450
# Not in dollar quotes, which systemd would expand.
HOLD_MEMORY = f"""
    do 'declare held text[]; begin
        for i in 1..{BACKEND_MB} loop held[i] := repeat(repeat(chr(120), 4096), 256); end loop;
        perform pg_sleep(3600);
    end'
"""
SLEEPING_BACKEND = "select pid from pg_stat_activity where wait_event = 'PgSleep'"


def start_large_backend(guest):
    postgres = Postgres(guest)
    guest.start_unit("report.service", client("psql", "-c", HOLD_MEMORY))
    return postgres, guest.wait_until(lambda: postgres.query(SLEEPING_BACKEND), 120, "the backend to grow")


def start_dump(guest):
    return guest.start_unit("nightly-dump.service", LEAK)


def test_database_loses_a_backend_without_reliefd(guest):
    _, backend = start_large_backend(guest)
    start_dump(guest)

    assert f"process {backend} (postgres)" in wait_oom_kill(guest).text


def test_database_keeps_every_backend(guest, reliefd):
    postgres, backend = start_large_backend(guest)
    reliefd.start(role_config("database"))
    dump = start_dump(guest)

    dump.wait_ended(timeout=120)
    assert not guest.oom_kills()
    reliefd.wait_event(event="action", action=ENDING, target=dump.cgroup)
    assert postgres.query(SLEEPING_BACKEND) == backend
    assert targets(reliefd) == {dump.cgroup}


# build: four jobs, of which three fit in memory.

JOB_MB = 240


def start_build(guest):
    agent = guest.start_unit("gitlab-runner.service", ["sleep", "infinity"])
    step = ["peak", "--size-mb", str(JOB_MB), "--mb-per-second", "12", "--keep-seconds", "6"]
    return agent, [start_scope(guest, f"job{number}.scope", step, "build.slice") for number in range(4)]


def test_build_loses_a_job_without_reliefd(guest):
    start_build(guest)

    assert "(peak)" in wait_oom_kill(guest).text


def test_build_too_big_for_memory_completes(guest, reliefd):
    reliefd.start(role_config("build"))
    agent, jobs = start_build(guest)

    for job in jobs:
        job.wait_ended(timeout=240)
    assert not guest.oom_kills()
    assert not targets(reliefd, action=ENDING)
    guest.wait_until(lambda: all(job.progress() == JOB_MB for job in jobs), 30, "every job's last report")
    assert reliefd.wait_event(event="action", action="freeze")["target"] == jobs[-1].cgroup
    assert agent.cgroup not in targets(reliefd)


# container-host: one container floods the disk of a protected service; a larger one is idle.


def start_container_host(guest):
    service = Web(guest, ["--pages", "4"], {"MemoryMax": "300M"})
    return service, start_container(guest, "idle", ["grow", "--size-mb", "150"])


def start_flooding_container(guest):
    return start_container(guest, "flood", ["flood", "--processes", "32"])


def test_container_host_service_stalls_without_reliefd(guest):
    service, _ = start_container_host(guest)
    start_flooding_container(guest)

    service.wait_bad(5)


def test_container_host_throttles_the_container_to_blame(guest, reliefd):
    service, bystander = start_container_host(guest)
    reliefd.start(role_config("container-host", "[group protected]\ncgroups += web.service\n"))
    culprit = start_flooding_container(guest)

    reliefd.wait_event(event="action", cause="io", sufferer=service.unit.cgroup, target=culprit.cgroup)
    service.wait_healthy(5)
    assert bystander.is_running()
    assert_only_throttled(guest, reliefd, culprit)


# desktop: one tab of a browser leaks. web plays the compositor.

BROWSER = "grow --size-mb 40 & grow --size-mb 40 & " + " ".join(LEAK) + " & wait"


def start_desktop(guest):
    desktop = Desktop(guest)
    return desktop, PlacedWeb(guest, lambda: desktop.start("session.slice/compositor.service", ["web"]))


def start_browser(guest, desktop):
    browser = desktop.start("app.slice/app-browser.scope", ["sh", "-c", BROWSER])
    find_tab = ["pgrep", "--full", "--exact", " ".join(LEAK)]
    return browser, int(guest.wait_until(lambda: guest.run(find_tab, check=False).stdout, 30, "the tab"))


def test_desktop_stutters_without_reliefd(guest):
    desktop, compositor = start_desktop(guest)
    browser, tab = start_browser(guest, desktop)

    assert tab in pids(browser)
    compositor.wait_bad(5)


def test_desktop_ends_one_process_of_an_app(guest, reliefd):
    desktop, compositor = start_desktop(guest)
    reliefd.start(role_config("desktop"))
    browser, tab = start_browser(guest, desktop)
    others = pids(browser) - {tab}

    guest.wait_until(lambda: tab not in pids(browser), 120, "the tab to end")
    assert not guest.oom_kills()
    reliefd.wait_event(event="action", action=ENDING, target=browser.cgroup, pid=str(tab))
    compositor.wait_healthy(5)
    assert pids(browser) == others
    assert targets(reliefd) == {browser.cgroup}
