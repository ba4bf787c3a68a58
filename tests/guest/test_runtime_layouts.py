"""Workloads in the cgroups of Quadlet, Proxmox, BuildKit and a containerd that does not use systemd."""

import json
from pathlib import PurePosixPath

import pytest

from harness.containers import IMAGE, start_runtime
from harness.contest import SPINNERS, start_contestant, wait_starved
from harness.layouts import role_config
from harness.outcomes import ENDING_ACTIONS, targets_of
from harness.unit import Unit

pytestmark = pytest.mark.slow

LEAK = "/usr/local/bin/grow --mb-per-second 60"
ID = "a" * 64


@pytest.fixture
def start_in(guest):
    """Starts a command in a cgroup that systemd does not know, as a runtime would."""
    made = []

    def start(path, command):
        for level in [*reversed(PurePosixPath(path).parents), PurePosixPath(path)][1:]:
            folder = PurePosixPath(f"{guest.cgroup_root}{level}")
            if guest.run(["mkdir", str(folder)], check=False).status == 0:
                made.append(folder)
                guest.write(f"{folder.parent}/cgroup.subtree_control", "+memory")
        unit = Unit(guest, PurePosixPath(path).name, "system.slice")
        unit.cgroup = path
        unit.spawn(command.split())
        return unit

    yield start
    for folder in reversed(made):
        guest.write(f"{folder}/cgroup.kill", "1")
        guest.wait_until(lambda: "populated 0" in guest.read(f"{folder}/cgroup.events"), 60, "the end")
        guest.run(["rmdir", str(folder)])


def wait_left_to_the_kernel(guest, reliefd):
    assert "(grow)" in guest.wait_until(guest.oom_kills, 180, "the kernel's OOM killer")[0].text
    assert reliefd.events(event="incident", cause="memory")
    assert not targets_of(reliefd, *ENDING_ACTIONS)


@pytest.mark.boot(flavour="fleet", command_line="apparmor=0")  # the guest has no profiles
def test_quadlet_container_is_spared_by_name(guest, reliefd):
    def start_quadlet(name):
        command = f"podman run --name={name} --rm --cgroups=split --network=host {IMAGE} {LEAK}"
        return guest.start_unit(f"{name}.service", command.split(), properties={"Delegate": "yes"})

    start_runtime(guest, "podman")
    reliefd.start(role_config("server", "[group never]\ncgroups += container:vault\n"))

    vault = start_quadlet("vault")
    wait_left_to_the_kernel(guest, reliefd)
    vault.wait_ended()

    job = start_quadlet("job")
    ending = reliefd.wait_event(event="action", action=ENDING_ACTIONS, timeout=180)
    assert ending["container"] == "job" and ending["target"].startswith(f"{job.cgroup}/libpod-payload-")


def test_containers_outside_their_pods_are_classed_by_quality_of_service(guest, reliefd, start_in):
    def start_pod(name, digit, parent, command):
        uid, container_id = "-".join(digit * length for length in (8, 4, 4, 4, 12)), digit * 64
        guest.run(["mkdir", "-p", f"/var/log/pods/shop_{name}_{uid}", "/var/log/containers"])
        guest.write(f"/var/log/containers/{name}_shop_app-{container_id}.log", "")
        pod_slice = f"{parent}-pod{uid.replace('-', '_')}.slice"
        return start_in(f"/system.slice/{pod_slice}:cri-containerd:{container_id}", command)

    def runtime_warnings():
        report = json.loads(guest.run("reliefctl doctor --json", 120, check=False).stdout)  # no gateway runs
        return [check for check in report["checks"] if check["check"] == "runtime"]

    reliefd.start(role_config("kubernetes"))
    assert not runtime_warnings()
    web = start_pod("web", "7", "kubepods", "taskset --cpu-list 0 spin --threads 1")
    (warning,) = runtime_warnings()
    assert web.cgroup in warning["message"] and "SystemdCgroup = true" in warning["fix"]

    job = start_pod("job", "8", "kubepods-besteffort", SPINNERS)
    step = reliefd.wait_event(event="action", action="throttle", sufferer=web.cgroup)
    assert (step.targets, step["pod"], step["container"]) == ((job.cgroup,), "shop/job", "app")
    guest.wait_until(lambda: "cpu.max" in job.holds(), 30, "the quota")
    for unit in (web, job):
        unit.write("cgroup.kill", "1")

    start_pod("database", "9", "kubepods", LEAK)
    wait_left_to_the_kernel(guest, reliefd)


@pytest.mark.parametrize(
    "workload, inside, name",
    [
        ("/lxc/103", "/ns/system.slice/job.service", "103"),
        ("/lxc.payload.job", "/system.slice/job.service", "job"),
        (f"/libpod_parent/libpod-{ID}", "", None),
        ("/system.slice/system.slice:docker:v3ka0x9ozr1jbgwtn5e7mqy2d", "", None),
    ],
    ids=["proxmox", "lxc", "podman-without-systemd", "buildkit"],
)
def test_container_gives_way_as_a_whole(guest, reliefd, start_in, workload, inside, name):
    web = start_contestant(guest)
    start_in(workload + inside, SPINNERS)
    wait_starved(web)

    reliefd.start(role_config("container-host", "[group protected]\ncgroups += web.service\n"))

    step = reliefd.wait_event(event="action", action="throttle", sufferer=web.cgroup, result="ok")
    assert step.targets == (workload,) and step.fields.get("RELIEF_CONTAINER") == name
    assert not guest.read(f"{guest.cgroup_root}{workload}/cpu.max").startswith("max")
