"""Who gives way to whom on a Docker host, under the container-host role."""

import pytest

from harness.containers import IMAGE, inspect, run_container, start_runtime
from harness.layouts import role_config, start_login
from harness.outcomes import assert_no_action, stay_quiet, targets_of
from harness.placed_web import PlacedWeb

pytestmark = [
    pytest.mark.slow,
    pytest.mark.boot(flavour="fleet", memory_mb=1536, command_line="apparmor=0"),  # the guest has no profiles
]

CONFIG = role_config("container-host", "[group protected]\ncgroups += container:shop\n")
ON_DISK = f"--volume=/slow:/slow --cap-add=IPC_LOCK {IMAGE}"


@pytest.fixture(autouse=True)
def docker(guest):
    start_runtime(guest, "docker")


def serve_from_disk(guest, name):
    command = f"docker run --name={name} --memory=300m {ON_DISK} web --pages 4"
    return PlacedWeb(guest, lambda: run_container(guest, command))


def assert_rescued_by_a_throttle(reliefd, web, culprit):
    web.wait_bad(5)
    reliefd.start(CONFIG)
    reliefd.wait_event(event="action", action="throttle", sufferer=web.unit.cgroup, target=culprit)
    web.wait_healthy(5)
    assert {(step["action"], *step.targets) for step in reliefd.events(event="action")} == {
        ("throttle", culprit)
    }


def test_container_does_not_give_way_to_housekeeping(guest, reliefd):
    web = serve_from_disk(guest, "ordinary")
    reliefd.start(CONFIG)

    updatedb = guest.start_unit("updatedb.service", ["flood", "--processes", "1"], properties={"Nice": "19"})

    guest.wait_until(lambda: guest.stall_share("io", updatedb) > 0.3, 60, "updatedb to wait for the disk")
    stay_quiet(reliefd)
    web.wait_healthy(10)
    assert targets_of(reliefd, "throttle") <= {updatedb.cgroup}


@pytest.mark.parametrize("name, service", [("shop", "sync.service"), ("ordinary", "backup.service")])
def test_service_that_floods_a_containers_disk_is_throttled(guest, reliefd, name, service):
    web = serve_from_disk(guest, name)

    assert_rescued_by_a_throttle(reliefd, web, guest.start_unit(service, ["flood"]).cgroup)


def test_build_step_is_throttled(guest, reliefd):
    command = f"docker run --name=shop --cpu-shares=2 {ON_DISK} web --pages 1 --cpu-usec 6000"
    web = PlacedWeb(guest, lambda: run_container(guest, command))
    guest.run("mkdir /run/build")
    guest.write("/run/build/Dockerfile", f"FROM {IMAGE}\nRUN spin\n")

    build = "env DOCKER_BUILDKIT=1 docker build --network=host /run/build"
    guest.start_unit("build.scope", build.split(), "user.slice")

    find = "cat /proc/$(pidof -s spin)/cgroup"
    step = guest.wait_until(lambda: guest.run(find, check=False).stdout, 180, "the step").strip()[
        len("0::") :
    ]
    assert ":docker:" in step
    assert_rescued_by_a_throttle(reliefd, web, step)


def test_runtime_that_waits_now_and_then_costs_no_container_anything(guest, reliefd):
    def n_checks():
        return len(inspect(guest, "docker", "busy")["State"]["Health"]["Log"])

    reliefd.start(CONFIG)
    health = "--health-cmd=true --health-interval=1s"

    busy = run_container(guest, f"docker run --name=busy {health} {IMAGE} spin --threads 4")

    guest.wait_until(lambda: n_checks() >= 5, 180, "five health checks")
    waited_usec = guest.read("/sys/fs/cgroup/system.slice/containerd.service/cpu.pressure").split()[4]
    assert int(waited_usec.removeprefix("total=")) > 1_000_000
    assert_no_action(reliefd, busy)
    assert inspect(guest, "docker", "busy")["State"]["Health"]["Status"] == "healthy"


def test_container_gives_way_to_a_starved_login(guest, reliefd):
    login = start_login(guest, 1, ["flood", "--processes", "1"])
    hog = run_container(guest, f"docker run --name=hog {ON_DISK} flood")
    guest.wait_until(lambda: guest.stall_share("io", login) > 0.9, 60, "the login to starve")

    reliefd.start(CONFIG)

    reliefd.wait_event(event="action", action="throttle", sufferer=login.cgroup, target=hog.cgroup)
