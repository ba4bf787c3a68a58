"""Other ways to build it give a service that works."""

import re
import shutil

import pytest

from harness.builds import build
from harness.cache import REPOSITORY, run_tool
from harness.conda import conda_programs
from harness.contest import contest_config, start_contest
from harness.gateway import start_gateway
from harness.incidents import INCIDENTS
from harness.reliefd import SHORT_CONFIG

pytestmark = pytest.mark.slow

CLONE = REPOSITORY / "build/clone"
STRICT = ["-Dwerror=true", "--auto-features=enabled", "--fatal-meson-warnings"]


@pytest.fixture(scope="module")
def clone():
    """Of the last commit."""
    shutil.rmtree(CLONE, ignore_errors=True)
    run_tool("git", "clone", REPOSITORY.as_uri(), CLONE / "source")
    run_tool("meson", "setup", CLONE / "out", CLONE / "source")
    run_tool("meson", "compile", "-C", CLONE / "out")


@pytest.fixture(scope="module")
def least():
    return build("least")


@pytest.fixture(scope="module")
def threads():
    build("threads")


def assert_freezes_and_thaws(guest, reliefd):
    _, job = start_contest(guest)
    reliefd.start(contest_config("freeze"))
    guest.wait_until(job.is_frozen, 60, "the job to freeze")
    status = reliefd.status()
    reliefd.stop()
    assert not job.holds()
    return status


def test_clang_has_no_warning():
    assert (build("clang") / "daemon/reliefd").exists()


def test_it_builds_with_the_libcurl_of_rhel_9(micromamba, tmp_path):
    """meson warns of anything that is newer than the version that meson.build names, which is RHEL's."""
    programs = conda_programs("old-libcurl", ["libcurl=7.76.1"])
    (tmp_path / "libcurl.pc").symlink_to(programs.parent / "lib/pkgconfig/libcurl.pc")
    out = tmp_path / "out"

    log = run_tool("env", f"PKG_CONFIG_PATH={tmp_path}", "meson", "setup", out, REPOSITORY, *STRICT)
    run_tool("ninja", "-C", out, "tools/gateway/relief-gateway")

    assert "libcurl found: YES 7.76.1" in log


@pytest.mark.boot(product="build/clone/out")
def test_plain_meson_in_a_clone(clone, guest, reliefd):
    assert assert_freezes_and_thaws(guest, reliefd)["probes"]


@pytest.mark.boot(product="build/least")
def test_without_bpf_and_gateway(least, guest, reliefd):
    asked_for = run_tool("meson", "introspect", "--dependencies", least)
    assert not any(name in asked_for for name in ("libbpf", "libcurl", "libmicrohttpd"))

    status = assert_freezes_and_thaws(guest, reliefd)

    assert not status["probes"] and "-Dbpf=enabled" in status["limitations"]["probes"]


BUSY_THREADS = """\
allow += note, reclaim

[gateway]
metrics = 127.0.0.1:9750

[action note]
type = exec
command = /bin/true
undo-command = /bin/true

[action shed]
listen = 127.0.0.1:9751

[action page]
type = webhook
url = http://127.0.0.1:9750/

[rule memory]
steps = page, note, shed, reclaim, throttle, kill
step-after = 200ms
"""
# jansson reads a count plainly, to see if the value is immortal, before it changes it atomically.
SUPPRESSIONS = "race_top:json_incref\nrace_top:json_decref\n"
# gcc 12's TSan does not see pthread_clockjoin_np().
TSAN_OPTIONS = "suppressions=/run/suppressions report_thread_leaks=0"
SCRAPE = "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9750/metrics').read()"


def confuses_descriptor_tables(report):
    """A worker for the disk has a table of its own. TSan takes a number in both for one descriptor."""
    return "Location is file descriptor" in report and "worker_start_for_disk" in report


@pytest.mark.boot(product="build/threads")
def test_threads_have_no_race(threads, guest, reliefd):
    guest.reusable = False
    guest.write("/run/suppressions", SUPPRESSIONS)
    guest.run(["systemctl", "set-environment", f"TSAN_OPTIONS={TSAN_OPTIONS}"])
    guest.run("systemctl set-property --runtime relief-gateway.service MemoryMax=infinity")
    reliefd.override("WatchdogSec=0")
    INCIDENTS["scan"].start_web(guest)
    reliefd.start(SHORT_CONFIG + BUSY_THREADS)
    start_gateway(guest)
    assert "__tsan_init" in guest.run("grep -ao -m1 __tsan_init /usr/sbin/reliefd").stdout
    guest.run(f"mkdir /sys/fs/cgroup/system.slice/docker-{'a' * 64}.scope")

    job = INCIDENTS["scan"].start_batch(guest)
    reliefd.wait_event(event="action", action="throttle", timeout=180)
    guest.run(["python3", "-c", SCRAPE], timeout=180)
    reliefd.reload(SHORT_CONFIG + BUSY_THREADS + "release-after = 1s\n")
    reliefd.status()
    job.stop()
    guest.run("reliefctl pause && systemctl stop relief-gateway.service reliefd.service", timeout=180)

    journal = guest.run("journalctl --sync && journalctl --output cat --unit 'relief*'").stdout
    reports = re.findall(r"(?:WARNING|ERROR|FATAL): ThreadSanitizer.*?(?:SUMMARY|\Z)", journal, re.S)
    assert reports or "ThreadSanitizer" not in journal, journal
    assert all(map(confuses_descriptor_tables, reports)), journal
