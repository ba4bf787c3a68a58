"""A real kube-apiserver and etcd on loopback, with deploy/kubernetes/ applied. There is no kubelet."""

import json
import shutil
import ssl
import subprocess
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .cache import REPOSITORY, cached, progress, run_tool
from .machine import HOST_FROM_GUEST
from .servers import free_port, running, wait_until

PACKAGES = ["kubernetes-server=1.34", "kubernetes-client=1.34", "etcd"]
NODE = "node1"
ADMIN_TOKEN = "admin-of-the-test"


def why_no_cluster() -> str | None:
    if shutil.which("micromamba"):
        return None
    return "micromamba is not on the PATH, and is needed to get kube-apiserver and etcd from conda-forge"


def _install() -> Path:
    def build(folder: Path) -> None:
        with progress("Installing kube-apiserver and etcd from conda-forge"):
            run_tool(
                "micromamba",
                "create",
                "--yes",
                "--prefix",
                folder / "env",
                "--override-channels",
                "--channel",
                "conda-forge",
                *PACKAGES,
            )

    return cached("kubernetes", PACKAGES, build) / "env/bin"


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
        self.programs = _install()
        self.folder = folder
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.certificate, self.key = make_certificate(folder, "apiserver")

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
        access = [
            f"--server={self.url}",
            f"--certificate-authority={self.certificate}",
            f"--token={ADMIN_TOKEN}",
        ]
        private = ["--kubeconfig=/dev/null", f"--cache-dir={self.folder / 'kubectl'}"]
        return run_tool(self.programs / "kubectl", *access, *private, *arguments)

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
        """In the namespace shop, and running, as a kubelet would report it. Returns its UID."""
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
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    (folder / "tokens.csv").write_text(f"{ADMIN_TOKEN},admin,admin,system:masters\n")
    etcd = f"""
        --data-dir={folder}/etcd --listen-client-urls={clients} --advertise-client-urls={clients}
        --listen-peer-urls={peers} --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}
    """
    apiserver = f"""
        --etcd-servers={clients} --bind-address=127.0.0.1 --secure-port={cluster.port}
        --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24
        --tls-cert-file={cluster.certificate} --tls-private-key-file={cluster.key}
        --service-account-key-file={cluster.key} --service-account-signing-key-file={cluster.key}
        --service-account-issuer=https://kubernetes.default.svc --token-auth-file={folder}/tokens.csv
        --authorization-mode=RBAC --allow-privileged --disable-admission-plugins=ServiceAccount
    """
    with (
        running([cluster.programs / "etcd", *etcd.split()], folder / "etcd.log"),
        running([cluster.programs / "kube-apiserver", *apiserver.split()], folder / "apiserver.log"),
    ):
        ready = [f"{cluster.programs}/kubectl", f"--server={cluster.url}", f"--token={ADMIN_TOKEN}"]
        ready += [
            f"--certificate-authority={cluster.certificate}",
            "--kubeconfig=/dev/null",
            "get",
            "--raw=/readyz",
        ]
        wait_until(lambda: subprocess.run(ready, capture_output=True).returncode == 0, "the API server", 180)
        cluster.kubectl("apply", "--warnings-as-errors", "--kustomize", REPOSITORY / "deploy/kubernetes")
        cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": NODE}})
        cluster.call("POST", "/api/v1/namespaces", {"metadata": {"name": "shop"}})
        yield cluster
