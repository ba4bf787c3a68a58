"""Pods that a real kubelet runs, in the namespace shop."""

from typing import Any

from .cluster import Cluster
from .guest import Guest
from .oci import WORKLOAD_IMAGE
from .unit import Unit

PODS = "/api/v1/namespaces/shop/pods"
TIMEOUT_SECONDS = 120

GATE = "/slow/scratch/gate"


def gated(script: str) -> str:
    """Waits for Node.open_gate(), so that what is measured is not the start of a container."""
    return f"until [ -e {GATE} ]; do sleep 1; done; {script}"


def polite(command: str) -> str:
    """Exits with 0 on SIGTERM."""
    return f"trap 'exit 0' TERM; {command} & wait $!"


def pod_spec(script: str, resources: dict[str, Any] | None = None, **more: object) -> dict[str, Any]:
    """Of one container, which is called app."""
    container = {
        "name": "app",
        "image": WORKLOAD_IMAGE,
        "command": ["sh", "-c", script.replace("$", "$$")],
        "resources": resources or {},
        "volumeMounts": [{"name": "slow", "mountPath": "/slow"}],
    }
    return {
        "hostNetwork": True,  # the workloads report to an abstract socket
        "containers": [container],
        "volumes": [{"name": "slow", "hostPath": {"path": "/slow"}}],
        **more,
    }


class Pod:
    def __init__(self, guest: Guest, cluster: Cluster, name: str) -> None:
        self.guest = guest
        self.name = name
        self._cluster = cluster

    def status(self) -> Any:
        """Empty once it has been deleted."""
        code, pod = self._cluster.request("GET", f"{PODS}/{self.name}")
        return pod["status"] if code == 200 else {}

    def container_status(self) -> Any:
        return self.status().get("containerStatuses", [{}])[0]

    def wait_container(self, restarts: int = 0) -> Unit:
        """Waits until it runs, after at least so many restarts."""

        def running_id() -> str:
            status = self.container_status()
            is_running = "running" in status.get("state", {}) and status["restartCount"] >= restarts
            return str(status["containerID"]).partition("://")[2] if is_running else ""

        container_id = self.guest.wait_until(running_id, TIMEOUT_SECONDS, f"{self.name} to run")
        root = self.guest.cgroup_root
        patterns = " ".join(f"{root}/kubepods*/{levels}/*{container_id}*" for levels in ("*", "*/*"))
        unit = Unit(self.guest, self.name, "kubepods.slice")
        (path,) = (path for path in self.guest.run(f"echo {patterns}").stdout.split() if "*" not in path)
        unit.cgroup = path.removeprefix(root)
        return unit

    def events(self) -> dict[str, str]:
        """Their messages, by reason."""
        path = f"/api/v1/namespaces/shop/events?fieldSelector=involvedObject.name={self.name}"
        return {event["reason"]: event["message"] for event in self._cluster.call("GET", path)["items"]}

    def steps(self) -> set[str]:
        """The reasons of reliefd's Events."""
        return {reason for reason in self.events() if reason.startswith("Relief")}

    def wait_event(self, *reasons: str) -> str:
        """Returns the message of one with any of these reasons."""
        return self.guest.wait_until(
            lambda: [message for reason, message in self.events().items() if reason in reasons],
            TIMEOUT_SECONDS,
            f"{' or '.join(reasons)} on {self.name}",
        )[0]
