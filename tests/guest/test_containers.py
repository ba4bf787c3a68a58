"""Real containers, under Debian's Podman and Docker: names, and what the runtime must not be surprised by."""

import re

import pytest

from harness.containers import IMAGE, inspect, run_container, start_runtime
from harness.contest import SPINNERS, contest_config, start_contestant, wait_starved
from harness.examples import examples
from harness.layouts import role_config
from harness.outcomes import ENDING_ACTIONS

pytestmark = pytest.mark.boot(flavour="fleet", command_line="apparmor=0")  # the guest has no profiles

RUNTIMES = ["docker", "podman"]
ONE_THREAD = "taskset --cpu-list 0 spin --threads 1"
LEAK = "grow --mb-per-second 100"
CONTAINER_HOST = role_config("container-host")


def is_watched(reliefd, container):
    return container.cgroup in [watched["cgroup"] for watched in reliefd.status()["watched"]]


@pytest.mark.parametrize("runtime", ["docker", pytest.param("podman", marks=pytest.mark.slow)])
def test_container_that_starves_another_is_held_by_name(guest, reliefd, reliefctl, runtime):
    start_runtime(guest, runtime)
    labelled = examples("containers.md", "sh")[0].replace("docker", runtime)
    web = run_container(guest, labelled.replace("IMAGE", f"--name=front {IMAGE} {ONE_THREAD}"))
    hog = run_container(guest, f"{runtime} run --name=hog {IMAGE} {SPINNERS}")
    wait_starved(web)

    reliefd.start(CONTAINER_HOST)
    status = reliefctl.words("status")
    assert "reliefd/group=protected of container:front is ignored" in status and "watch nothing" in status

    reliefd.reload(examples("containers.md", "ini")[0])
    step = reliefd.wait_event(event="action", action="throttle", sufferer=web.cgroup)
    assert (step["target"], step["container"]) == (hog.cgroup, "hog")
    guest.wait_until(lambda: "cpu.max" in hog.holds(), 30, "the quota")
    assert reliefd.status()["gaps"] == []
    guest.wait_until(
        lambda: f"{runtime} update --cpus" in reliefctl.words(f"explain {step['incident']}"), 60, "the advice"
    )
    explanation = reliefctl.words(f"explain {step['incident']}")
    assert "container:front waits" in explanation and ".scope" not in explanation
    assert "front suffered because of hog" in reliefctl.words("incidents")
    assert not reliefd.events(event="update", target=web.cgroup)


@pytest.mark.slow
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_containers_are_selected_by_label_and_image_and_named_in_reports(guest, reliefd, reliefctl, runtime):
    start_runtime(guest, runtime)
    guest.run(f"{runtime} tag {IMAGE} postgres:15")
    reliefd.start(examples("containers.md", "ini")[0].replace("trust-labels = protected", ""))
    idle = "spin --threads 0"

    chosen = [
        run_container(guest, f"{runtime} run --label com.docker.compose.project=shop {IMAGE} {idle}"),
        run_container(guest, f"{runtime} run postgres:15 {idle}"),
    ]
    hog = run_container(guest, f"{runtime} run --name=hog --label reliefd/group=protected {IMAGE} spin")

    guest.wait_until(lambda: all(is_watched(reliefd, one) for one in chosen), 60, "both to be protected")
    assert not is_watched(reliefd, hog)
    assert "container:hog is ignored" in reliefctl.words("doctor")
    diagnosis = reliefctl.words("diagnose")
    assert "Workload: container:hog" in diagnosis and "--cpus" in diagnosis and "CPUQuota" not in diagnosis
    assert "container:hog" in reliefctl.words("trace --for 1s")


@pytest.mark.slow
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_frozen_container_stops_at_once(guest, reliefd, runtime):
    start_runtime(guest, runtime)
    script = f"trap 'exit 7' TERM; {SPINNERS} & wait"
    job = run_container(guest, f'{runtime} run --name=job {IMAGE} sh -c "{script}"')
    wait_starved(start_contestant(guest))  # last: Podman enables cpuset, which unpins what is running
    reliefd.start(contest_config("freeze", batch="container:job"))
    guest.wait_until(job.is_frozen, 60, "the freeze")

    guest.run(f"{runtime} stop --time 600 job")

    assert inspect(guest, runtime, "job")["State"]["ExitCode"] == 7
    reliefd.wait_event(event="released", action="freeze", container="job", result=("asked-to-stop", "gone"))


@pytest.mark.slow
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_redis_that_is_ended_for_memory_is_restarted(guest, reliefd, runtime):
    def state():
        container = inspect(guest, runtime, "cache")
        return container["State"]["Running"], container["RestartCount"]

    start_runtime(guest, runtime, ["/usr/bin/redis-server"])
    run_container(guest, f"{runtime} run --name=cache --restart=on-failure {IMAGE} redis-server --save ''")
    guest.wait_until(lambda: guest.run("redis-cli ping", check=False).status == 0, 60, "Redis")
    guest.run("pkill -TERM redis-server")
    guest.wait_until(lambda: state() == (False, 0), 60, "SIGTERM to pass for a clean end")
    guest.run(f"{runtime} start cache")
    guest.wait_until(lambda: guest.run("redis-cli ping", check=False).status == 0, 60, "Redis")
    reliefd.start(CONTAINER_HOST)

    fill = "i=0; while redis-cli setrange key$((i+=1)) 20000000 x; do :; done"
    guest.start_unit("client.service", ["sh", "-c", fill.replace("$", "$$")])

    assert reliefd.wait_event(event="action", action=ENDING_ACTIONS, timeout=240)["container"] == "cache"
    guest.wait_until(lambda: state() == (True, 1), 60, "the restart")
    assert not guest.oom_kills()


@pytest.mark.slow
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_container_that_leaks_after_each_restart_pays_alone(guest, reliefd, runtime):
    start_runtime(guest, runtime)
    reliefd.start(CONTAINER_HOST)
    script = f"trap 'exit 0' TERM; {LEAK} & wait"
    leaker = run_container(guest, f'{runtime} run --name=leaker --restart=always {IMAGE} sh -c "{script}"')

    limit = reliefd.wait_event(event="action", action="throttle", container="leaker", timeout=180)
    assert "hard limit" in limit.message
    guest.wait_until(lambda: len(guest.oom_kills()) >= 6, 300, "more rounds than kill-limit allows")

    assert all("Memory cgroup out of memory" in kill.text for kill in guest.oom_kills())
    assert not reliefd.events(event="action", since=limit.time + 5) and not reliefd.events(action="freeze")
    assert not reliefd.events(result="clean-exit")
    # Podman misses a stop that comes between two runs.
    ended = re.search(r"Killed process (\d+)", guest.oom_kills()[-1].text)[1]
    guest.wait_until(
        lambda: set(guest.run("pidof grow", check=False).stdout.split()) - {ended}, 60, "the next run"
    )
    guest.run(f"{runtime} stop --time 600 leaker")
    leaker.wait_ended()
    reliefd.wait_event(event="released", action="throttle", container="leaker", timeout=180)


@pytest.mark.slow
@pytest.mark.parametrize("driver", ["journald", "json-file"])
def test_log_flood_is_traced_to_its_container(guest, reliefd, driver):
    start_runtime(guest, "docker", ["/usr/bin/yes"])
    web = start_contestant(guest)
    writer = "systemd-journald" if driver == "journald" else "docker"
    line = "x" * 2000
    talker = run_container(
        guest, f"docker run --name=talker --cpuset-cpus=1 --log-driver={driver} {IMAGE} yes {line}"
    )
    # The writer shares the first CPU with web, and all else has the second.
    guest.run(
        "for pid in $(pidof dockerd containerd-shim-runc-v2); do taskset --all-tasks --pid 2 $pid; done"
    )
    guest.run(f"taskset --all-tasks --pid 1 $(systemctl show --value -p MainPID {writer})")
    guest.run(f"taskset --all-tasks --pid 1 {min(web.pids())}")
    reliefd.start(
        role_config(
            "container-host",
            "[group protected]\ncgroups += web.service\n[rule cpu]\nwhen = cpu some 10%/1s\n",
        )
    )

    entry = reliefd.wait_event(result="log-flood")

    assert (entry["target"], entry["container"]) == (talker.cgroup, "talker")


@pytest.mark.slow
def test_step_of_a_podman_build_gives_way(guest, reliefd):
    start_runtime(guest, "podman")
    guest.run("mkdir /run/build")
    guest.write("/run/build/Containerfile", f"FROM {IMAGE}\nRUN {SPINNERS}\n")
    guest.start_unit("build.scope", "podman build --network=host /run/build".split(), "user.slice")
    guest.wait_until(lambda: guest.run("pidof spin", check=False).stdout, 180, "the step")
    web = start_contestant(guest)
    wait_starved(web)

    reliefd.start(role_config("container-host", "[group protected]\ncgroups += web.service\n"))

    step = reliefd.wait_event(event="action", action="throttle", sufferer=web.cgroup, timeout=40)
    assert "buildah" in step["target"]
