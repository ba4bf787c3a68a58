"""A guest that is the one node of a real cluster."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from .cluster import NODE, Cluster
from .guest import Guest
from .kubelet import STATIC_PODS, build_node_disk, start_kubelet
from .machine import BootOptions
from .placed_web import PlacedWeb
from .pods import GATE, PODS, TIMEOUT_SECONDS, Pod, pod_spec

T = TypeVar("T")

MEMORY_MB = 1536

# Under emulation, starting or stopping any pod keeps the kubelet and containerd waiting for the CPUs.
NO_CPU_RULE = "[rule cpu]\nmode = off"


class Node:
    def __init__(self, guest: Guest, cluster: Cluster) -> None:
        self.guest = guest
        self.cluster = cluster
        self._is_used = False

    def wait(self, predicate: Callable[[], T | None], what: str) -> T:
        return self.guest.wait_until(predicate, TIMEOUT_SECONDS, what)

    def install_reliefd(self, config: str = "") -> None:
        """Returns once the daemon has its gateway."""
        self.cluster.install_chart(mode="enforce", config=f"{NO_CPU_RULE}\n{config}")
        self.cluster.kubectl("-n", "reliefd", "rollout", "status", "daemonset/reliefd", "--timeout=180s")
        self.wait(lambda: bool(self.status().get("gateway") == "connected"), "the gateway")

    def status(self) -> Any:
        """reliefd's; empty if it does not answer."""
        return json.loads(self.guest.run("reliefctl status --json", check=False).stdout or "{}")

    def create_pod(self, name: str, spec: dict[str, Any]) -> Pod:
        self.cluster.call("POST", PODS, {"metadata": {"name": name}, "spec": spec})
        return Pod(self.guest, self.cluster, name)

    def create_static_pod(self, name: str, spec: dict[str, Any]) -> None:
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name, "namespace": "shop"},
            "spec": spec,
        }
        self.guest.write("/etc/kubernetes/new.json", json.dumps(pod))
        self.guest.run(["mv", "/etc/kubernetes/new.json", f"{STATIC_PODS}/{name}.json"])

    def create_owner(self, api: str, kind: str, name: str, pod: dict[str, Any], **spec: object) -> None:
        """A Deployment or a Job, whose pods have the label app=NAME."""
        template: Any = {"metadata": {"labels": {"app": name}}, "spec": pod}
        owner = {"metadata": {"name": name}, "spec": {"template": template, **spec}}
        self.cluster.call("POST", f"/apis/{api}/namespaces/shop/{kind}", owner)

    def pods_of(self, owner: str) -> list[Pod]:
        pods = self.cluster.call("GET", f"{PODS}?labelSelector=app={owner}")["items"]
        return [Pod(self.guest, self.cluster, pod["metadata"]["name"]) for pod in pods]

    def start_web(self, arguments: str, resources: dict[str, Any], **more: Any) -> PlacedWeb:
        spec = pod_spec(f"exec web {arguments}", resources, **more)
        # So it may lock its code, and sees the path of its cgroup, which its reports carry.
        spec["containers"][0]["securityContext"] = {"privileged": True}
        return PlacedWeb(self.guest, self.create_pod("web", spec).wait_container)

    def open_gate(self) -> float:
        self.guest.write(GATE, "")
        return self.guest.now()

    def kubelet_evictions(self) -> list[str]:
        events = self.cluster.call("GET", "/api/v1/namespaces/shop/events?fieldSelector=reason=Evicted")
        return [f"{event['involvedObject']['name']}: {event['message']}" for event in events["items"]]

    def wait_schedulable(self) -> None:
        def is_schedulable() -> bool:
            code, node = self.cluster.request("GET", f"/api/v1/nodes/{NODE}")
            return code == 200 and not node["spec"].get("taints")

        self.wait(is_schedulable, "the node to take pods")

    def reset(self) -> None:
        """Removes every pod, and reliefd with all that it remembers."""
        if self._is_used:
            with self.guest.fast_disks():
                self._remove_pods()
            self.guest.run(
                "rm -rf /run/reliefd /var/lib/reliefd /var/log/pods/reliefd_* /slow/scratch/*"
                " && for file in /slow/*.data; do dd if=$file iflag=nocache count=0 status=none; done"
            )
            self.cluster.call("DELETE", "/api/v1/namespaces/shop/events")
        self._is_used = True
        self.guest.forget_news()
        self.wait_schedulable()

    def _remove_pods(self) -> None:
        self.guest.run(f"rm -f {STATIC_PODS}/*")
        self.cluster.kubectl("-n", "shop", "delete", "deployments,jobs", "--all")
        self.cluster.kubectl("-n", "shop", "delete", "pods", "--all", "--now", "--wait=false")
        # First, since the gateway needs its account to lift a taint.
        self.cluster.kubectl("-n", "reliefd", "delete", "daemonsets", "--all", "--cascade=foreground")
        self.cluster.helm("uninstall", "reliefd", "--ignore-not-found")
        self.wait(lambda: not self.cluster.call("GET", "/api/v1/pods")["items"], "every pod to go")

    def reliefd_log(self) -> str:
        return self.guest.run("cat /var/log/pods/reliefd_*/*/*.log", check=False).stdout

    def logs(self, at_length: bool) -> list[tuple[str, str]]:
        """With their titles."""
        logs = [("reliefd's pod", self.reliefd_log())]
        if at_length:
            journal = self.guest.run("journalctl --unit=kubelet --lines=40 --output=cat", check=False)
            logs += [
                ("pods and events", self.cluster.kubectl("get", "pods,events", "--all-namespaces")),
                ("the kubelet", journal.stdout),
            ]
        return logs


@contextmanager
def running_node(cluster: Cluster, kubelet_settings: dict[str, Any]) -> Iterator[Node]:
    disk = str(build_node_disk(cluster.folder))
    with cluster.running_controllers():
        guest = Guest(
            BootOptions(flavour="fleet", memory_mb=MEMORY_MB, extra_disk=disk, api_port=cluster.port)
        )
        try:
            # Or the node would be closed to BestEffort pods for five minutes after a shortage.
            start_kubelet(guest, cluster, {"evictionPressureTransitionPeriod": "1s"} | kubelet_settings)
            yield Node(guest, cluster)
        finally:
            guest.stop()
