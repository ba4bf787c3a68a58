"""The DaemonSet's containers under Podman, from a stall in the guest to the eviction in a real API server."""

import json

import pytest

from harness.cache import REPOSITORY
from harness.cluster import NODE
from harness.containers import make_root, podman_equivalent, run_container, start_named_pod
from harness.contest import SPINNERS, wait_starved
from harness.machine import HOST_FROM_GUEST

# The throttle is kept too mild to cure the stall.
TUNING = "[action throttle]\nfloor = 80%\n[rule cpu]\nwhen = cpu some 10%/1s\nrelease-after = 2s\n"
PROGRAMS = ["/usr/sbin/reliefd", "/usr/sbin/relief-gateway", "/usr/bin/reliefctl", "/bin/sh"]


def start_daemonset(guest, cluster):
    """As the API server has stored it."""
    daemonset = cluster.call("GET", "/apis/apps/v1/namespaces/reliefd/daemonsets/reliefd")
    pod = daemonset["spec"]["template"]["spec"]
    (config_map,) = (volume["configMap"]["name"] for volume in pod["volumes"] if "configMap" in volume)
    config = cluster.call("GET", f"/api/v1/namespaces/reliefd/configmaps/{config_map}")["data"]["reliefd.ini"]
    folders = {"config": "/run/pod/config", "account": "/run/pod/account"}

    guest.reusable = False
    host_paths = [volume["hostPath"]["path"] for volume in pod["volumes"] if "hostPath" in volume]
    guest.run(["mkdir", "-p", *folders.values(), *host_paths])
    guest.write("/run/pod/config/reliefd.ini", config.replace("mode = observe", "mode = enforce") + TUNING)
    guest.write("/run/pod/account/token", cluster.new_token())
    guest.write("/run/pod/account/ca.crt", cluster.certificate.read_text())
    make_root(guest, "/srv/root", PROGRAMS)
    guest.write("/srv/root/usr/sbin/run-reliefd", (REPOSITORY / "deploy/kubernetes/run-reliefd").read_text())
    guest.run("modprobe overlay && chmod 755 /srv/root/usr/sbin/run-reliefd && chmod -R a+rX /run/pod")
    environment = {
        "KUBERNETES_SERVICE_HOST": HOST_FROM_GUEST,
        "KUBERNETES_SERVICE_PORT": "443",
        "NODE_NAME": NODE,
    }
    for container in pod["containers"]:
        run_container(guest, podman_equivalent(pod, container, "/srv/root", folders, environment))


@pytest.mark.slow
@pytest.mark.boot(flavour="fleet")
def test_stall_leads_to_an_eviction(guest, reliefd, cluster, api_port):
    def wait(predicate, what):
        try:
            return guest.wait_until(predicate, 120, what)
        except TimeoutError as error:
            error.add_note(guest.run("podman logs reliefd 2>&1; podman logs gateway 2>&1").stdout)
            raise

    def status():
        return json.loads(guest.run("reliefctl status --json", check=False).stdout or "{}")

    start_daemonset(guest, cluster)  # first: Podman enables cpuset, which unpins what is running
    # Both are BestEffort: only its priority protects the one.
    dns_uid = cluster.start_pod("dns", priorityClassName="system-cluster-critical")
    dns = start_named_pod(
        guest, "dns", dns_uid, "besteffort", "taskset --cpu-list 0 spin --threads 1".split()
    )
    wait(
        lambda: dns_uid.replace("-", "_") in str(status().get("watched")), "the critical pod to be protected"
    )
    assert status()["probes"] and status()["limitations"] == {}

    job = start_named_pod(guest, "job", cluster.start_pod("job"), "besteffort", SPINNERS.split())
    wait_starved(dns)

    wait(lambda: cluster.is_leaving("job"), "the eviction")
    assert cluster.taints() == ["reliefd/pressure=reliefd:PreferNoSchedule"]
    described = wait(
        lambda: "ReliefEvict" in (text := cluster.kubectl("-n", "shop", "describe", "pod", "job")) and text,
        "the Event",
    )
    assert "ReliefThrottle" in described and "pod:shop/dns waits for the CPUs" in described
    assert "cpu.max" in job.holds() and not dns.holds() and not cluster.is_leaving("dns")

    guest.run(f"kill -KILL {status()['pid']}")
    wait(lambda: not job.holds() and not cluster.taints(), "the killed daemon's holds to be undone")
