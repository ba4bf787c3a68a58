"""From a stall to its outcome, under a real kubelet with the systemd driver and its default thresholds."""

import pytest

from harness.node_troubles import (
    ENDINGS,
    FLOOD,
    assert_flood_is_throttled_by_name,
    bad_seconds_of_next,
    blunt_endings,
    start_at_gate,
    start_reading_web,
)
from harness.pods import GATE, gated, pod_spec, polite

KUBELET = {"cgroupDriver": "systemd"}

slow = pytest.mark.slow
with_and_without = pytest.mark.parametrize("has_reliefd", [False, True], ids=["kubelet_alone", "reliefd"])


def available_mb(node):
    return node.guest.meminfo_mb()["MemAvailable"]


def test_flood_is_throttled_by_name(node):
    assert_flood_is_throttled_by_name(node)

    assert node.status()["probes"] and node.status()["limitations"] == {}


@slow
def test_bad_seconds_in_a_flood(node):
    web = start_reading_web(node)
    pod, flood = start_at_gate(node, "flood", FLOOD)
    assert bad_seconds_of_next(web, node.open_gate(), 30) >= 20

    flood.write("cgroup.freeze", "1")
    node.install_reliefd()
    web.wait_healthy(3)
    flood.write("cgroup.freeze", "0")

    assert bad_seconds_of_next(web, node.guest.now(), 30) <= 12
    assert "pod:shop/web waits for the disk" in pod.wait_event("ReliefThrottle")


@slow
@with_and_without
def test_bad_seconds_in_a_leak(node, has_reliefd):
    if has_reliefd:
        node.install_reliefd()
    web = node.start_web("", {"limits": {"cpu": "1", "memory": "450Mi"}})
    pod, leak = start_at_gate(node, "leak", polite("grow --mb-per-second 30"))

    bad_seconds_of_next(web, node.open_gate(), 60)

    leak.wait_ended(timeout=180)
    if has_reliefd:
        pod.wait_event("ReliefEvict")
        assert not blunt_endings(node)
    else:
        print(node.wait(lambda: blunt_endings(node), "the kernel or the kubelet to tell"))


@slow
@with_and_without
def test_spike_is_ended_first(node, has_reliefd):
    if has_reliefd:
        node.install_reliefd()
    pod, spike = start_at_gate(node, "spike", "exec grow")  # as PID 1, deaf to SIGTERM

    node.open_gate()

    spike.wait_ended(timeout=180)
    if has_reliefd:
        node.guest.run(f"rm {GATE}")
        pod.wait_event("ReliefKill")
        assert not blunt_endings(node)
    else:
        print(node.wait(lambda: blunt_endings(node), "the kernel or the kubelet to tell"))


@slow
def test_replacement_waits_until_the_taint_is_lifted(node):
    node.install_reliefd(
        "[action taint]\neffect = NoSchedule\n[rule io]\nsteps = taint, evict\nrelease-after = 20s"
    )
    # Burstable: only its priority protects it.
    web = start_reading_web(node, is_guaranteed=False, priorityClassName="system-cluster-critical")
    selector = {"matchLabels": {"app": "flood"}}
    node.create_owner("apps/v1", "deployments", "flood", pod_spec(gated(polite(FLOOD))), selector=selector)
    (first,) = node.wait(lambda: node.pods_of("flood"), "the Deployment's pod")
    first.wait_container()
    node.open_gate()

    first.wait_event("ReliefEvict")
    (second,) = node.wait(lambda: [pod for pod in node.pods_of("flood") if pod.name != first.name], "another")
    assert "untolerated taint" in second.wait_event("FailedScheduling")
    web.wait_healthy(3)
    assert second.status()["phase"] == "Pending"
    assert node.cluster.taints() == ["reliefd/pressure=reliefd:NoSchedule"]

    node.guest.run(f"rm {GATE}")
    second.wait_container()
    assert not node.cluster.taints()


@slow
def test_killed_daemon_leaves_no_hold_and_no_taint(node):
    node.install_reliefd("[rule io]\nsteps = taint, throttle\nrelease-after = 5min")
    start_reading_web(node)
    _, flood = start_at_gate(node, "flood", FLOOD)
    node.open_gate()
    node.wait(lambda: "io.max" in flood.holds() and node.cluster.taints(), "a throttle and a taint")
    flood.write("cgroup.freeze", "1")  # or the next daemon would hold it again

    node.guest.run(f"kill -KILL {node.status()['pid']}")

    node.wait(lambda: "io.max" not in flood.holds() and not node.cluster.taints(), "both to be undone")
    flood.write("cgroup.freeze", "0")


def start_job(node):
    """Returns its pod and its container. It never finishes its work."""
    spec = pod_spec(gated(polite("grow --mb-per-second 60")), restartPolicy="Never")
    node.create_owner("batch/v1", "jobs", "report", spec, backoffLimit=0)
    (pod,) = node.wait(lambda: node.pods_of("report"), "the Job's pod")
    return pod, pod.wait_container()


def job_outcome(node):
    def outcomes():
        status = node.cluster.call("GET", "/apis/batch/v1/namespaces/shop/jobs/report")["status"]
        return {condition["type"] for condition in status.get("conditions", [])} & {"Complete", "Failed"}

    return node.wait(outcomes, "the Job to end")


@slow
def test_sigterm_makes_a_job_pass_for_finished_without_reliefd(node):
    _, container = start_job(node)
    node.open_gate()
    node.wait(lambda: int(container.read("memory.current")) > 50 << 20, "the Job to be at work")

    node.guest.run(f"kill -TERM {min(container.pids())}")

    assert job_outcome(node) == {"Complete"}


@slow
def test_job_that_is_ended_does_not_pass_for_finished(node):
    node.install_reliefd()
    pod, _ = start_job(node)
    node.open_gate()

    assert job_outcome(node) == {"Failed"}
    pod.wait_event("ReliefKill")
    assert pod.container_status()["state"]["terminated"]["exitCode"] == 137
    assert not blunt_endings(node)


@slow
def test_throttle_follows_a_crash_looping_pod(node):
    node.install_reliefd("[rule io]\nrelease-after = 2min")
    web = start_reading_web(node)
    # Each run takes the gate away, so a hold on the next one cannot be for anything that it has done.
    pod, first = start_at_gate(node, "flood", f"{FLOOD} & while [ -e {GATE} ]; do sleep 1; done; exit 1")
    node.open_gate()
    node.wait(lambda: "io.max" in first.holds(), "the throttle")
    web.wait_healthy(3)

    for restarts in (1, 2):
        node.guest.run(f"rm {GATE}")
        again = pod.wait_container(restarts)
        node.wait(lambda: "io.max" in again.holds(), "the throttle to follow")
        assert bad_seconds_of_next(web, node.open_gate(), 10) <= 3


@slow
def test_pod_that_leaks_after_each_restart_pays_alone(node):
    node.install_reliefd("[rule memory]\nsteps = throttle, kill\n[rule last-resort]\nsteps = kill")
    pod, _ = start_at_gate(node, "leak", "exec grow --mb-per-second 60")
    node.open_gate()
    pod.wait_event("ReliefKill")

    node.wait(node.guest.oom_kills, "a run to reach its limit")

    assert all(
        "Memory cgroup out of memory" in kill.text and "(grow)" in kill.text
        for kill in node.guest.oom_kills()
    )
    assert not node.kubelet_evictions()


@slow
def test_steady_pod_within_its_request_is_spared(node):
    node.install_reliefd()
    room_mb = available_mb(node)
    steady_mb, greedy_mb, growing_mb = (int(share * room_mb) for share in (0.4, 0.3, 0.35))

    def start_holder(name, size_mb, request_mb):
        resources = {"requests": {"memory": f"{request_mb}Mi"}}
        pod = node.create_pod(name, pod_spec(polite(f"grow --size-mb {size_mb}"), resources))
        container = pod.wait_container()
        node.wait(lambda: int(container.read("memory.current")) >> 20 >= size_mb, f"{name} to fill")
        return pod, container

    steady, steady_container = start_holder("steady", steady_mb, steady_mb + 20)
    greedy, greedy_container = start_holder("greedy", greedy_mb, 16)
    script = polite(f"grow --mb-per-second 15 --size-mb {growing_mb}")
    growing, growing_container = start_at_gate(node, "growing", script, growing_mb + 20)
    node.open_gate()

    greedy_container.wait_ended(timeout=180)
    greedy.wait_event(*ENDINGS)
    node.wait(lambda: int(growing_container.read("memory.current")) >> 20 >= growing_mb, "the growth to end")
    assert steady_container.is_running() and not (steady.steps() | growing.steps()) & set(ENDINGS)
    assert not blunt_endings(node)


@slow
def test_lower_priority_goes_first(node):
    """Both are over their requests. By its class, its size and its pace, the other would be the first."""
    node.install_reliefd()
    node.cluster.kubectl("create", "priorityclass", "valued", "--value=1000")
    _, valued = start_at_gate(node, "valued", polite("grow --mb-per-second 20"), priorityClassName="valued")
    pod, ordinary = start_at_gate(node, "ordinary", polite("grow --mb-per-second 16"), request_mb=16)
    node.open_gate()

    node.wait(lambda: not (valued.is_running() and ordinary.is_running()), "one to be ended")

    assert valued.is_running()
    pod.wait_event(*ENDINGS)
    assert not blunt_endings(node)


@slow
def test_static_pod_is_safe_with_the_api_server_down(node):
    """By its class, its size and its pace, the static pod would be the first to go."""
    node.install_reliefd()
    _, leak = start_at_gate(node, "leak", "exec grow --mb-per-second 15", request_mb=16)
    size_mb = int(0.7 * available_mb(node))
    node.cluster.stop_api_server()
    try:
        node.create_static_pod("etcd", pod_spec(gated(f"exec grow --mb-per-second 30 --size-mb {size_mb}")))

        def static_pids():
            return node.guest.run(["pgrep", "--full", f"[-]-size-mb {size_mb}"], check=False).stdout.split()

        pid = node.wait(static_pids, "the static pod")[0]
        node.open_gate()

        leak.wait_ended(timeout=180)
        assert pid in static_pids() and not node.guest.oom_kills()
        node.wait(
            lambda: "Killed" in node.reliefd_log() or "Sent SIGTERM" in node.reliefd_log(), "reliefd to tell"
        )
    finally:
        node.cluster.start_api_server()


@slow
def test_priority_outlasts_a_restart_with_the_api_server_down(node):
    node.install_reliefd()
    # Burstable: only its priority protects it.
    start_reading_web(node, is_guaranteed=False, priorityClassName="system-cluster-critical")
    _, flood = start_at_gate(node, "flood", FLOOD)
    node.cluster.stop_api_server()
    try:
        node.guest.run("pkill -KILL --exact 'relief-gateway|reliefd'")
        node.open_gate()

        node.wait(lambda: "io.max" in flood.holds(), "the next daemon to throttle the flood")
    finally:
        node.cluster.start_api_server()
