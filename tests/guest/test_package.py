"""The life of the Debian packages, under the real dpkg."""

import base64

import pytest

from harness.cache import REPOSITORY, run_tool
from harness.contest import contest_config, start_contest
from harness.gateway import wait_connected
from harness.reliefd import CONFIG_PATH

pytestmark = [pytest.mark.slow, pytest.mark.boot(flavour="dpkg")]

PACKAGES = ("reliefd", "relief-gateway")


@pytest.fixture(scope="module")
def debs():
    run_tool(REPOSITORY / "dev", "package")
    return {name: next(REPOSITORY.glob(f"build/package/{name}_*.deb")) for name in PACKAGES}


def upload(guest, source, path):
    text = base64.b64encode(source.read_bytes()).decode()
    for start in range(0, len(text), 3000):
        guest.write(f"/tmp/piece-{start:09}", text[start:][:3000])
    guest.run(f"cat /tmp/piece-* | base64 --decode > {path} && rm /tmp/piece-*")


def dpkg(guest, arguments):
    return guest.run(f"dpkg {arguments}", timeout=300).stdout


def test_only_the_gateway_needs_network_libraries(debs):
    depends = {name: run_tool("dpkg-deb", "--field", deb, "Depends") for name, deb in debs.items()}

    for library in ("libcurl", "libmicrohttpd"):
        assert library in depends["relief-gateway"] and library not in depends["reliefd"]


def test_install_upgrade_remove_and_purge(debs, guest, reliefd):
    guest.reusable = False
    guest.run(
        "rm -r /etc/reliefd /usr/*bin/relief* /usr/lib/systemd/system/relief* && systemctl daemon-reload"
    )
    for name, deb in debs.items():
        upload(guest, deb, f"/tmp/{name}.deb")
    guest.run(
        "cd /tmp && dpkg-deb --raw-extract reliefd.deb next"
        " && sed -i 's/^Version: .*/&+1/' next/DEBIAN/control"
        " && dpkg-deb -Znone --build next next.deb"
    )

    dpkg(guest, "--install /tmp/reliefd.deb /tmp/relief-gateway.deb")
    assert reliefd.status()["mode"] == "observe" and reliefd.status()["probes"]
    guest.run("systemctl is-enabled reliefd.service")
    wait_connected(guest, 0)
    dpkg(guest, "--purge relief-gateway")

    _, job = start_contest(guest)
    edited = contest_config("freeze")
    reliefd.reload(edited)
    first = reliefd.wait_event(event="action", action="freeze")
    guest.run("journalctl --update-catalog")  # systemd's own trigger, which this guest lacks
    assert f"reliefctl explain {first['incident']}" in guest.run("journalctl -x -u reliefd").stdout

    dpkg(guest, "--install /tmp/next.deb")
    released = reliefd.wait_event(event="released", result="stopping", incident=first["incident"])
    reliefd.wait_event(since=released.time, event="action", action="freeze")
    guest.wait_until(job.is_frozen, 30, "the new daemon to freeze the job")
    assert guest.read(CONFIG_PATH) == edited
    assert first["incident"] in guest.run(f"reliefctl explain {first['incident']}").stdout

    dpkg(guest, "--remove reliefd")
    assert not job.holds() and reliefd.pid() == 0
    job.wait_progress()
    assert guest.read(CONFIG_PATH) == edited

    dpkg(guest, "--purge reliefd")
    assert (
        guest.run("find /etc /var/lib /run /usr/*bin -name 'relief*' -not -path '/run/systemd/*'").stdout
        == ""
    )
