"""A real Kubernetes control plane on loopback. node.py adds a kubelet."""

import base64
import json
import ssl
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from .cache import BuildError, run_tool
from .chart import CHART, helm
from .conda import conda_programs
from .machine import HOST_FROM_GUEST, SERVICE_RANGE
from .servers import free_port, running, wait_until

PACKAGES = ["kubernetes-server=1.34", "kubernetes-client=1.34", "etcd"]
NODE = "node1"
ADMIN_TOKEN = "admin-of-the-test"
KUBELET_TOKEN = "kubelet-of-the-test"


def make_certificate(folder: Path, name: str) -> tuple[Path, Path]:
    """Returns a self-signed certificate, and its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    run_tool(
        *"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj".split(),
        *(f"/CN={name}", "-addext", f"subjectAltName=IP:127.0.0.1,IP:{HOST_FROM_GUEST}"),
        *("-out", certificate, "-keyout", key),
    )
    return certificate, key


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.programs = conda_programs("kubernetes", PACKAGES)
        self.folder = folder
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.certificate, self.key = make_certificate(folder, "apiserver")
        self.etcd_url = f"http://127.0.0.1:{free_port()}"
        self._kubeconfig = folder / "kubeconfig"
        self._kubeconfig.write_text(self.kubeconfig(self.url, ADMIN_TOKEN))
        self._api_server = ExitStack()

    def kubeconfig(self, url: str, token: str) -> str:
        authority = base64.b64encode(self.certificate.read_bytes()).decode()
        return json.dumps(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "clusters": [
                    {"name": "test", "cluster": {"server": url, "certificate-authority-data": authority}}
                ],
                "users": [{"name": "test", "user": {"token": token}}],
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                "current-context": "test",
            }
        )

    def start_api_server(self) -> None:
        tokens = self.folder / "tokens.csv"
        tokens.write_text(
            f"{ADMIN_TOKEN},admin,admin,system:masters\n"
            f"{KUBELET_TOKEN},system:node:{NODE},kubelet,system:nodes\n"
        )
        options = f"""
            --etcd-servers={self.etcd_url} --bind-address=127.0.0.1 --secure-port={self.port}
            --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
            --service-cluster-ip-range={SERVICE_RANGE}
            --tls-cert-file={self.certificate} --tls-private-key-file={self.key}
            --service-account-key-file={self.key} --service-account-signing-key-file={self.key}
            --service-account-issuer=https://kubernetes.default.svc --token-auth-file={tokens}
            --authorization-mode=Node,RBAC --enable-admission-plugins=NodeRestriction --allow-privileged
        """
        self._api_server.enter_context(self._running("kube-apiserver", options))
        wait_until(self._is_ready, "the API server", 180)

    def stop_api_server(self) -> None:
        self._api_server.close()

    def _is_ready(self) -> bool:
        try:
            return self.kubectl("get", "--raw=/readyz") == "ok"
        except BuildError:
            return False

    def _running(self, program: str, options: str) -> AbstractContextManager[object]:
        return running([self.programs / program, *options.split()], self.folder / f"{program}.log")

    @contextmanager
    def running_controllers(self) -> Iterator[None]:
        """The scheduler and the controller manager."""
        options = f"--kubeconfig={self._kubeconfig} --leader-elect=false --secure-port=0"
        manager = f"--root-ca-file={self.certificate} --flex-volume-plugin-dir={self.folder}/plugins"
        with (
            self._running("kube-scheduler", options),
            self._running("kube-controller-manager", f"{options} {manager}"),
        ):
            yield

    def helm(self, *arguments: str | Path, values: dict[str, Any] | None = None) -> str:
        return helm(f"--kubeconfig={self._kubeconfig}", "--namespace=reliefd", *arguments, values=values)

    def install_chart(self, **values: Any) -> None:
        self.helm("upgrade", "--install", "reliefd", CHART, values=values)

    def request(
        self, method: str, path: str, body: object = None, token: str = ADMIN_TOKEN
    ) -> tuple[int, Any]:
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = urllib.request.Request(
            self.url + path,
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {token}", "Content-Type": content_type},
            method=method,
        )
        try:
            context = ssl.create_default_context(cafile=self.certificate)
            with urllib.request.urlopen(request, timeout=60, context=context) as reply:
                return reply.status, json.load(reply)
        except urllib.error.HTTPError as refusal:
            return refusal.code, json.load(refusal)

    def call(self, method: str, path: str, body: object = None) -> Any:
        status, reply = self.request(method, path, body)
        assert status < 300, reply
        return reply

    def kubectl(self, *arguments: str | Path) -> str:
        private = [f"--kubeconfig={self._kubeconfig}", f"--cache-dir={self.folder / 'kubectl'}"]
        return run_tool(self.programs / "kubectl", *private, *arguments)

    def new_token(self, *options: str) -> str:
        return self.kubectl("--namespace=reliefd", "create", "token", "reliefd", *options).strip()

    def taints(self) -> list[str]:
        """Without the one that the API server gives a node that no kubelet has made ready."""
        taints = self.call("GET", f"/api/v1/nodes/{NODE}")["spec"].get("taints", [])
        return [
            f"{taint['key']}={taint.get('value', '')}:{taint['effect']}"
            for taint in taints
            if taint["key"] != "node.kubernetes.io/not-ready"
        ]

    def start_pod(self, name: str, labels: dict[str, str] | None = None, **spec: object) -> str:
        """In the namespace shop, and said to be running, for a cluster with no kubelet. Returns its UID."""
        spec.setdefault("nodeName", NODE)
        spec.setdefault("containers", [{"name": "app", "image": "none"}])
        pod = {
            "metadata": {"name": name, "labels": labels or {}},
            "spec": spec,
        }
        uid = self.call("POST", "/api/v1/namespaces/shop/pods", pod)["metadata"]["uid"]
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        self.call("PATCH", f"/api/v1/namespaces/shop/pods/{name}/status", {"status": status})
        return str(uid)

    def is_leaving(self, name: str) -> bool:
        return "deletionTimestamp" in self.call("GET", f"/api/v1/namespaces/shop/pods/{name}")["metadata"]


@contextmanager
def running_cluster(folder: Path) -> Iterator[Cluster]:
    cluster = Cluster(folder)
    clients, peers = cluster.etcd_url, f"http://127.0.0.1:{free_port()}"
    etcd = f"""
        --data-dir={folder}/etcd --listen-client-urls={clients} --advertise-client-urls={clients}
        --listen-peer-urls={peers} --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}
    """
    with running([cluster.programs / "etcd", *etcd.split()], folder / "etcd.log"):
        try:
            cluster.start_api_server()
            for namespace in ("reliefd", "shop"):
                cluster.kubectl("create", "namespace", namespace)
            cluster.kubectl("label", "namespace", "reliefd", "pod-security.kubernetes.io/enforce=privileged")
            account = {"metadata": {"name": "default"}, "automountServiceAccountToken": False}
            cluster.call("POST", "/api/v1/namespaces/shop/serviceaccounts", account)
            yield cluster
        finally:
            cluster.stop_api_server()
