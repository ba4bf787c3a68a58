"""Real containers, under Debian's Podman and Docker."""

import pytest

from harness.containers import IMAGE, run_container, start_runtime
from harness.contest import wait_starved
from harness.examples import examples

SPIN = "/usr/bin/taskset --cpu-list 0 /usr/local/bin/spin --threads"


@pytest.mark.slow
@pytest.mark.boot(flavour="fleet", command_line="apparmor=0")  # the guest has no profiles
@pytest.mark.parametrize("runtime", ["podman", "docker"])
def test_container_that_starves_another_is_held_by_name(guest, reliefd, reliefctl, runtime):
    start_runtime(guest, runtime)
    (labelled,) = (
        line for line in examples("containers.md", "sh")[0].splitlines() if line.startswith(runtime)
    )
    web = run_container(guest, labelled.replace("IMAGE", f"--name=front {IMAGE} {SPIN} 1"))
    hog = run_container(guest, f"{runtime} run --name=hog {IMAGE} {SPIN} 4")
    wait_starved(web)

    reliefd.start(examples("containers.md", "ini")[0])

    step = reliefd.wait_event(event="action", action="throttle", sufferer=web.cgroup)
    assert (step["target"], step["container"]) == (hog.cgroup, "hog") and "cpu.max" in hog.holds()
    assert "container:front waits" in reliefctl.words(f"explain {step['incident']}")
    shop = run_container(guest, f"{runtime} run --name=shop-1 {IMAGE} {SPIN} 0")
    guest.wait_until(
        lambda: shop.cgroup in str(reliefd.status()["watched"]),
        60,
        "a new container to be protected by its name",
    )
