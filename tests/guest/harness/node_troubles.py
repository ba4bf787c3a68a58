"""What the tests under each cgroup driver play on a node."""

from .node import Node
from .placed_web import PlacedWeb
from .pods import Pod, gated, pod_spec
from .unit import Unit

FLOOD = "flood --processes 32"
ENDINGS = ("ReliefEvict", "ReliefTerminate", "ReliefKill")


def start_reading_web(node: Node, is_guaranteed: bool = True, **more: object) -> PlacedWeb:
    """Its file of 64 MiB does not fit its limit, so it needs the disk."""
    limits = {"memory": "56Mi"} | ({"cpu": "1"} if is_guaranteed else {})
    return node.start_web("--file /slow/flood.data --pages 2", {"limits": limits}, **more)


def start_at_gate(
    node: Node, name: str, script: str, request_mb: int = 0, **more: object
) -> tuple[Pod, Unit]:
    """BestEffort, or with a request Burstable. Returns the pod and its container."""
    resources = {"requests": {"memory": f"{request_mb}Mi"}} if request_mb else None
    pod = node.create_pod(name, pod_spec(gated(script), resources, **more))
    return pod, pod.wait_container()


def bad_seconds_of_next(web: PlacedWeb, start_time: float, count: int) -> int:
    web.guest.wait_until(lambda: len(web.seconds(start_time)) >= count, count + 120, "web's reports")
    bad = sum(second.bad for second in web.seconds(start_time)[:count])
    print(f"web had {bad} bad seconds of {count}.")
    return bad


def blunt_endings(node: Node) -> list[str]:
    """The kernel's and the kubelet's."""
    return [kill.text for kill in node.guest.oom_kills()] + node.kubelet_evictions()


def assert_flood_is_throttled_by_name(node: Node) -> None:
    web = start_reading_web(node)
    _, flood = start_at_gate(node, "flood", FLOOD)
    node.open_gate()
    web.wait_bad(5)

    node.install_reliefd()

    # Not an Event: the step may come before the gateway has connected.
    node.wait(lambda: "Throttled container:app of pod:shop/flood" in node.reliefd_log(), "the throttle")
    assert "pod:shop/web waits for the disk" in node.reliefd_log()
    web.wait_healthy(5)
    assert "io.max" in flood.holds() and flood.is_running()
    assert "io.max" not in web.unit.holds()
