"""./dev on Debian 13, whose compilers and libraries are newer than those that CI has."""

import pytest

from harness.apt import Apt
from harness.cache import REPOSITORY, run_tool
from harness.contest import contest_config, start_contest
from harness.image import dev_packages
from harness.machine import BootOptions
from harness.reliefd import Reliefd
from harness.systems import SUPPORTED_HOST_SUITES

pytestmark = pytest.mark.soak


@pytest.mark.parametrize("suite", SUPPORTED_HOST_SUITES)
def test_apt_has_every_package_that_it_asks_for(tmp_path, suite):
    apt = Apt(tmp_path)
    apt.switch_to(suite)

    plan = apt.run("apt-get", "install", "--simulate", *dev_packages())

    assert len(dev_packages()) > 30
    assert [package for package in dev_packages() if f"Inst {package} " not in plan] == []


def test_install_builds_and_starts_the_service(shared_guest, tmp_path):
    source = tmp_path / "source.tar"
    run_tool("git", "archive", "--output", source, "HEAD", cwd=REPOSITORY)
    guest = shared_guest.acquire(BootOptions("debian-13", "build", memory_mb=2048, extra_disk=str(source)))
    guest.reusable = False
    guest.run("rm -r /usr/sbin/reliefd /usr/bin/reliefctl /usr/lib/systemd/system/relief* /etc/reliefd")
    guest.run("mkdir /source && tar -x -m -f /dev/vdd -C /source")

    said = guest.run("/source/dev install", timeout=3600).stderr

    assert "reliefctl setup" in said and "not Debian" not in said
    guest.run("systemctl is-enabled reliefd.service")
    reliefd = Reliefd(guest)
    assert (reliefd.status()["mode"], reliefd.status()["probes"]) == ("observe", True)
    _, job = start_contest(guest)
    reliefd.reload(contest_config("freeze"))
    guest.wait_until(job.is_frozen, 60, "the job to freeze")
