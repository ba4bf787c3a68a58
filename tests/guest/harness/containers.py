"""Containers in the guest: pods as a kubelet lays them out, and real ones under Podman and Docker."""

import hashlib
import json
import uuid
from collections.abc import Sequence
from typing import Any

from .guest import Guest
from .layouts import start_scope
from .unit import Unit

IMAGE = "localhost/workload"
RUNTIME_TIMEOUT_SECONDS = 240


def start_named_pod(guest: Guest, name: str, uid: str, qos: str, argv: Sequence[str]) -> Unit:
    """Returns its container, which is called app. The namespace is shop."""
    uid = str(uuid.UUID(uid))  # without dashes it would be a static pod's
    container_id = hashlib.sha256(uid.encode()).hexdigest()
    parent = "kubepods" if qos == "guaranteed" else f"kubepods-{qos}"
    guest.run(["mkdir", "-p", f"/var/log/pods/shop_{name}_{uid}", "/var/log/containers"])
    unit = start_scope(
        guest, f"cri-containerd-{container_id}.scope", argv, f"{parent}-pod{uid.replace('-', '_')}.slice"
    )
    guest.write(f"/var/log/containers/{name}_shop_app-{container_id}.log", "")
    return unit


def make_root(guest: Guest, folder: str, programs: Sequence[str]) -> None:
    """A root file system with these programs and their libraries."""
    files = " ".join(programs)
    guest.run(
        f"mkdir -p {folder} && "
        f"cp --parents --dereference {files} $(ldd {files} | grep -o '/[^ :]* ' | sort -u) {folder}",
        timeout=RUNTIME_TIMEOUT_SECONDS,
    )


def start_runtime(guest: Guest, runtime: str, programs: Sequence[str] = ()) -> None:
    """Also makes IMAGE, which has the workloads and these programs."""
    guest.reusable = False
    guest.run("modprobe overlay")
    if runtime == "docker":
        # As the packages' scripts would have it.
        guest.run("mkdir -p /etc/docker && echo docker:x:999: >> /etc/group")
        guest.run("rm -rf /var/run && ln -s /run /var/run")
        guest.write("/etc/docker/daemon.json", '{"iptables": false, "bridge": "none"}')
        guest.run("systemctl start containerd docker", timeout=RUNTIME_TIMEOUT_SECONDS)
    workloads = [f"/usr/local/bin/{name}" for name in ("spin", "grow", "web", "flood")]
    make_root(guest, "/run/image", [*workloads, "/usr/bin/taskset", "/bin/sh", *programs])
    path = "--change 'ENV PATH=/usr/local/bin:/usr/bin:/bin'"
    guest.run(
        f"tar -c -C /run/image . | {runtime} import {path} - {IMAGE} && rm -r /run/image",
        timeout=RUNTIME_TIMEOUT_SECONDS,
    )


def inspect(guest: Guest, runtime: str, name: str) -> Any:
    return json.loads(guest.run([runtime, "inspect", name], timeout=RUNTIME_TIMEOUT_SECONDS).stdout)[0]


def run_container(guest: Guest, command: str) -> Unit:
    """Takes "podman run …" or "docker run …". In the host's namespaces, a workload can report."""
    runtime, _, rest = command.partition(" run ")
    container_id = guest.run(
        f"{runtime} run --detach --network=host --cgroupns=host {rest}", timeout=RUNTIME_TIMEOUT_SECONDS
    ).stdout.strip()
    if runtime == "docker":
        return Unit(guest, f"docker-{container_id}.scope", "system.slice")
    return Unit(guest, f"libpod-{container_id}.scope", "machine.slice")
