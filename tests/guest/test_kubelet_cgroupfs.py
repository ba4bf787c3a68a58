"""A real kubelet with the cgroupfs driver, which keeps nearly half of the memory from the pods."""

import pytest

from harness.node_troubles import ENDINGS, assert_flood_is_throttled_by_name, blunt_endings, start_at_gate
from harness.pods import polite

KUBELET = {"cgroupDriver": "cgroupfs", "kubeReserved": {"memory": "700Mi"}}

pytestmark = pytest.mark.slow


def test_flood_is_throttled_by_name(node):
    assert_flood_is_throttled_by_name(node)


def leak_until_ended(node):
    pod, leak = start_at_gate(node, "leak", polite("grow --mb-per-second 60"))
    node.open_gate()
    leak.wait_ended(timeout=180)
    return pod


def test_leak_reaches_the_limit_of_all_pods_without_reliefd(node):
    leak_until_ended(node)

    print(node.wait(lambda: blunt_endings(node), "the kernel or the kubelet to tell"))
    assert all("Memory cgroup out of memory" in kill.text for kill in node.guest.oom_kills())


def test_leak_is_ended_below_the_limit_of_all_pods(node):
    node.install_reliefd()

    leak_until_ended(node).wait_event(*ENDINGS)

    assert not blunt_endings(node)
