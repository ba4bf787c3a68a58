"""The life of the Debian packages, under the real dpkg."""

import base64
import re

import pytest

from harness.cache import REPOSITORY, run_tool
from harness.contest import contest_config, start_contest, wait_starved
from harness.examples import blocks
from harness.gateway import wait_connected
from harness.release import DOCUMENTED, FIXTURES, released_tree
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


def remove_built_files(guest):
    guest.reusable = False
    guest.run(
        "rm -r /etc/reliefd /usr/*bin/relief* /usr/lib/systemd/system/relief* && systemctl daemon-reload"
    )


def dpkg(guest, arguments):
    """Off the first CPU, where it would hide from a check that freezing the job has helped."""
    command = f"taskset -p 2 1 && taskset 2 dpkg {arguments}; status=$?; taskset -p 3 1; exit $status"
    return guest.run(command, timeout=300).stdout


def test_only_the_gateway_needs_network_libraries(debs):
    depends = {name: run_tool("dpkg-deb", "--field", deb, "Depends") for name, deb in debs.items()}

    for library in ("libcurl", "libmicrohttpd"):
        assert library in depends["relief-gateway"] and library not in depends["reliefd"]


def test_gateway_demands_the_daemon_of_its_own_release(debs):
    version = run_tool("dpkg-deb", "--field", debs["reliefd"], "Version").strip()

    assert f"reliefd (= {version})" in run_tool("dpkg-deb", "--field", debs["relief-gateway"], "Depends")


def test_install_upgrade_remove_and_purge(debs, guest, reliefd):
    remove_built_files(guest)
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


def test_fixtures_are_the_examples_of_the_release():
    source = released_tree() / "source"
    examples = {
        f"{page.stem}-{number}.ini": block
        for page in [source / "README.md", *source.glob("docs/*.md")]
        for number, block in enumerate(blocks(page.read_text(), "ini"), start=1)
    }
    examples["installed.ini"] = (source / "config/reliefd.ini").read_text()
    examples["daemonset.ini"] = (source / "deploy/kubernetes/reliefd.ini").read_text()

    assert {path.name: path.read_text() for path in FIXTURES.glob("examples/*")} == examples


def test_fixtures_name_the_fields_and_metrics_of_the_release():
    manual = "".join(page.read_text() for page in (released_tree() / "source/docs").glob("*.md"))
    families = {re.sub("_(bucket|count|sum)$", "", name) for name in DOCUMENTED["metrics"]}

    assert set(re.findall(r"\bRELIEF_[A-Z_]+", manual)) == set(DOCUMENTED["fields"])
    assert set(re.findall(r"`(relief_[a-z_]+)", manual)) == families


def test_both_released_packages_are_upgraded_during_a_hold(debs, guest, reliefd, reliefctl):
    remove_built_files(guest)
    for name, deb in debs.items():
        upload(guest, next(released_tree().glob(f"{name}_*.deb")), f"/tmp/old-{name}.deb")
        upload(guest, deb, f"/tmp/new-{name}.deb")
    release = run_tool("dpkg-deb", "--field", debs["reliefd"], "Version").strip()
    shed = "[action shed]\nlisten = 127.0.0.1:9751\nmin-weight = 50"
    edited = contest_config("shed, freeze", sections=shed)

    def wait_weight(percent):
        ask = ["bash", "-c", "cat < /dev/tcp/127.0.0.1/9751"]
        guest.wait_until(
            lambda: re.findall(r"\d+", guest.run(ask, check=False).stdout) == [str(percent)],
            60,
            f"a weight of {percent}%",
        )

    dpkg(guest, "--install /tmp/old-reliefd.deb /tmp/old-relief-gateway.deb")
    reliefd.reload(edited)
    wait_weight(100)
    web, job = start_contest(guest)
    first = reliefd.wait_event(event="action", action="freeze", target=job.cgroup)
    guest.wait_until(job.is_frozen, 30, "the released daemon to freeze the job")
    wait_weight(50)
    assert reliefd.status()["release"] == "0.1.0"

    dpkg(guest, "--force-confold --install /tmp/new-reliefd.deb /tmp/new-relief-gateway.deb")

    released = reliefd.wait_event(event="released", action="freeze", incident=first["incident"])
    assert released["result"] == "stopping"
    reliefd.wait_event(since=released.time, event="action", action="freeze", target=job.cgroup)
    guest.wait_until(job.is_frozen, 30, "the new daemon to freeze the job")
    guest.wait_until(lambda: reliefd.status()["gateway"] == "connected", 60, "the gateway to connect")
    assert reliefd.status()["release"] == release
    running = guest.run("/proc/$(systemctl show --value -p MainPID relief-gateway)/exe --version").stdout
    assert running.split() == ["relief-gateway", release]
    assert guest.read(CONFIG_PATH) == edited
    assert f"Froze {job.cgroup}" in reliefctl.words(f"explain {first['incident']}")
    reliefctl.json(f"replay {first['incident']}")

    # What the new daemon takes for the job's own settings is not what the old one had set.
    reliefd.stop()
    assert not job.holds()
    wait_starved(web)
    wait_weight(100)
