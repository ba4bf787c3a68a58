"""Under every role, a host that is busy but healthy sees no freeze and no kill."""

import time
from dataclasses import dataclass

import pytest

from harness.busy_work import Place, start_compile, start_copy, start_pgbench
from harness.layouts import Desktop, Pod, role_config, start_container, start_login, start_scope
from harness.postgres import Postgres, start_as_debian_does

pytestmark = [pytest.mark.soak, pytest.mark.boot(flavour="full")]

SECONDS = 300

PROTECTED = "[group protected]\ncgroups += postgresql*.service\n"
GROUPS = {"server": PROTECTED + "[group batch]\ncgroups += batch.slice/*\n", "container-host": PROTECTED}


@dataclass(frozen=True)
class Places:
    database: Place
    compile: Place
    copy: Place


def service(name, slice="system.slice"):
    return lambda guest, argv: guest.start_unit(name, argv, slice)


def scope(name, slice):
    return lambda guest, argv: start_scope(guest, name, argv, slice)


def login(number):
    return lambda guest, argv: start_login(guest, number, argv)


def container(name):
    return lambda guest, argv: start_container(guest, name, argv)


def pod(name, qos):
    return lambda guest, argv: Pod(guest, name, qos).start_container(argv)


def desktop_places(guest):
    desktop = Desktop(guest)
    return Places(
        start_as_debian_does,
        lambda _, argv: desktop.start("app.slice/app-terminal.scope", argv),
        lambda _, argv: desktop.start("background.slice/backup.service", argv),
    )


LAYOUTS = {
    "server": lambda _: Places(
        start_as_debian_does,
        service("compile.service", "batch.slice"),
        service("copy.service", "batch.slice"),
    ),
    "database": lambda _: Places(start_as_debian_does, login(2), service("nightly-backup.service")),
    "build": lambda _: Places(container("db"), scope("job.scope", "build.slice"), container("artifacts")),
    "container-host": lambda _: Places(start_as_debian_does, container("compile"), container("copy")),
    "kubernetes": lambda _: Places(pod("db", "guaranteed"), pod("cc", "burstable"), pod("cp", "besteffort")),
    "desktop": desktop_places,
}


@pytest.mark.parametrize("role", LAYOUTS)
def test_busy_host_is_not_harmed(guest, reliefd, role):
    places = LAYOUTS[role](guest)
    postgres = Postgres(guest, places.database)
    pgbench = start_pgbench(postgres, login(1))
    reliefd.start(role_config(role, GROUPS.get(role, "")))
    daemon = reliefd.pid()
    works = [pgbench, start_compile(guest, places.compile), start_copy(guest, places.copy)]

    time.sleep(SECONDS)

    def harm():
        return reliefd.events(event="action", action=("freeze", "terminate", "kill")) + guest.oom_kills()

    assert not harm()
    for work in works:
        assert work.unit.is_running()
        work.wait_progress()
    assert not harm()
    assert reliefd.pid() == daemon != 0
