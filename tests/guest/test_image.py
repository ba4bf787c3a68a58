"""The container image. test_kubelet.py runs it under containerd."""

import json
import re
import tarfile

import pytest

from harness.contest import contest_config, start_contest
from harness.guest import Guest
from harness.image import make_file_system
from harness.machine import BootOptions
from harness.oci import build_product_image


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return build_product_image(tmp_path_factory.mktemp("image") / "reliefd.tar")


def test_every_package_in_it_has_its_records(archive):
    with tarfile.open(archive) as layout:

        def blob(entry):
            return layout.extractfile("blobs/" + entry["digest"].replace(":", "/"))

        (manifest,) = json.load(layout.extractfile("index.json"))["manifests"]
        (layer,) = json.load(blob(manifest))["layers"]
        files = tarfile.open(fileobj=blob(layer)).getnames()

    packages = set(re.findall(r"var/lib/dpkg/status.d/(\S+)", " ".join(files)))
    assert packages >= {
        "libc6",
        "libcurl4",
        "libssl3",
        "libsystemd0",
        "dash",
        "util-linux",
        "ca-certificates",
    }
    assert set(re.findall(r"usr/share/doc/(\S+)/copyright", " ".join(files))) == packages | {"reliefd"}


@pytest.fixture
def podman_guest(archive, shared_guest, tmp_path):
    shared_guest.stop()
    make_file_system(archive.parent, tmp_path / "image.img", "64M")
    guest = Guest(BootOptions(flavour="fleet", extra_disk=str(tmp_path / "image.img")))
    yield guest
    guest.stop()


@pytest.mark.slow
def test_kills_from_a_private_cgroup_namespace(podman_guest):
    guest = podman_guest
    guest.run("modprobe overlay && mkdir /run/image && mount -o ro /dev/vdd /run/image")
    image = guest.run("podman load --quiet --input /run/image/reliefd.tar", timeout=240).stdout.split()[-1]
    guest.write("/etc/reliefd/reliefd.ini", contest_config("kill", sections="[action kill]\nscope = largest"))
    web, job = start_contest(guest)

    def run_until_told(name, command, pattern):
        guest.run(
            f"podman run --detach --name={name} --privileged --pid=host --cgroupns=private --network=none"
            " --volume=/sys/fs/cgroup:/sys/fs/cgroup --volume=/etc/reliefd:/etc/reliefd:ro"
            f" {image} {command}",
            timeout=240,
        )
        try:
            guest.wait_until(
                lambda: re.search(pattern, guest.run(f"podman logs {name} 2>&1").stdout), 40, pattern
            )
        finally:
            print(guest.run(f"podman logs {name} 2>&1; podman stop {name}").stdout)

    run_until_told("bare", "reliefd", "(Did not|Failed to) kill")
    assert job.is_running()

    run_until_told("as-shipped", "", "Killed process")
    job.wait_ended()
    assert web.is_running()
