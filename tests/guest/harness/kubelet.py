"""Starts containerd and the kubelet in a guest, as an installer would."""

import json
import shutil
from pathlib import Path
from typing import Any

from .cluster import KUBELET_TOKEN, NODE, Cluster
from .conda import conda_programs
from .guest import Guest
from .image import make_file_system
from .machine import HOST_FROM_GUEST
from .oci import WORKLOAD_IMAGE, build_product_image, build_workload_image

STATIC_PODS = "/etc/kubernetes/manifests"

CONTAINERD = """\
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{sandbox}"
disable_apparmor = true
cni.bin_dir = "/usr/lib/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = {is_systemd}
"""

# Within QEMU's network, so that with proxy ARP a pod reaches the host as the guest does.
POD_NETWORK = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "plugins": [
        {
            "type": "ptp",
            "ipam": {"type": "host-local", "subnet": "10.0.2.128/25", "routes": [{"dst": "0.0.0.0/0"}]},
        }
    ],
}

KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "staticPodPath": STATIC_PODS,
    "makeIPTablesUtilChains": False,
    "enableServer": False,
    "resolvConf": "",
}


def build_node_disk(folder: Path) -> Path:
    """The kubelet and the images."""
    tree = folder / "node"
    tree.mkdir()
    shutil.copy(conda_programs("kubelet", ["kubernetes-node=1.34"]) / "kubelet", tree)
    build_product_image(tree / "reliefd.tar")
    build_workload_image(tree / "workload.tar")
    make_file_system(tree, folder / "node.img", "256M")
    return folder / "node.img"


def start_kubelet(guest: Guest, cluster: Cluster, settings: dict[str, Any]) -> None:
    """`settings` are the kubelet's, and name its cgroupDriver."""
    guest.run(
        f"mkdir -p /opt/node /etc/containerd /etc/cni/net.d {STATIC_PODS} && mount -o ro /dev/vdd /opt/node"
        " && modprobe -a overlay veth"
    )
    is_systemd = json.dumps(settings["cgroupDriver"] == "systemd")
    files = {
        "/proc/sys/net/ipv4/conf/eth0/proxy_arp": "1",
        "/etc/resolv.conf": "",
        "/etc/containerd/config.toml": CONTAINERD.format(sandbox=WORKLOAD_IMAGE, is_systemd=is_systemd),
        "/etc/cni/net.d/00-pods.conflist": json.dumps(POD_NETWORK),
        "/etc/kubernetes/kubelet.json": json.dumps(KUBELET | settings),
        "/etc/kubernetes/kubeconfig": cluster.kubeconfig(f"https://{HOST_FROM_GUEST}", KUBELET_TOKEN),
    }
    for path, text in files.items():
        guest.write(path, text)

    # Under emulation, Go's idle threads would spend a third of a CPU on looking for work.
    guest.run("systemctl set-environment GOMAXPROCS=1 && systemctl start containerd.service")
    options = f"""
        --config=/etc/kubernetes/kubelet.json --kubeconfig=/etc/kubernetes/kubeconfig
        --hostname-override={NODE} --node-ip=10.0.2.15
    """
    guest.start_unit("kubelet.service", ["/opt/node/kubelet", *options.split()])
    for archive in ("workload.tar", "reliefd.tar"):
        guest.run(f"ctr --namespace k8s.io images import /opt/node/{archive}", timeout=240)
