"""Standing claims: that they are made, kept and removed, and that they prevent the stall.

test_incidents.py shows each of these troubles without reliefd.
"""

import json
import re

import pytest

from harness.gateway import scrape, start_gateway
from harness.guest import SLOW_DISK, SPARE_DISK
from harness.incidents import INCIDENTS
from harness.prevention import LEARNT_PATH, PREVENTING_CONFIG, claims, set_as_an_expert, show_saturation
from harness.reliefd import SHORT_CONFIG
from harness.systems import RELOAD_RESETS_KNOBS
from harness.web import Health, Web

slow = pytest.mark.slow
ENDINGS = ("terminate", "kill")
STOCK = {"web": "0", "system": "0", "cpu": "1000", "io": "default 100", "qos": False, "model": False}
SMALL_WEB = ["sh", "-c", "dd if=/slow/flood.data of=/dev/null bs=1M count=20 && sleep infinity"]


class Host:
    """A service, a job in a slice with a weight of its own, and a disk that an earlier run has measured."""

    def __init__(self, guest):
        self.guest = guest
        self.web = guest.start_unit("web.service", SMALL_WEB)
        guest.run("systemctl set-property --runtime batch.slice CPUWeight=1000 IOAccounting=yes")
        self.job = guest.start_unit("job.service", ["sleep", "infinity"], "batch.slice")
        rates = {"read_bytes": 0, "read_operations": 500, "write_bytes": 40_000_000, "write_operations": 0}
        disk = {"id": "vda"} | {f"{name}_per_sec": rate for name, rate in rates.items()}
        guest.run("mkdir -p /var/lib/reliefd")
        guest.write(LEARNT_PATH, json.dumps({"version": 1, "disks": [disk], "working_set_bytes": {}}))

    def read(self, path):
        return self.guest.read(f"/sys/fs/cgroup/{path}").strip()

    def knobs(self):
        return {
            "web": self.web.read("memory.low"),
            "system": self.read("system.slice/memory.low"),
            "cpu": "idle"
            if self.read("batch.slice/cpu.idle") == "1"
            else self.read("batch.slice/cpu.weight"),
            "io": self.read("batch.slice/io.weight"),
            "qos": "ctrl=user" in self.read("io.cost.qos") or "enable=1" in self.read("io.cost.qos"),
            "model": "ctrl=user" in self.read("io.cost.model"),
        }

    def wait_claimed(self):
        """Returns the knobs as they then were: systemd may rewrite one at any time, for a moment."""

        def claimed_knobs():
            knobs = self.knobs()
            return knobs if not knobs.items() & STOCK.items() and int(knobs["web"]) > 20 << 20 else None

        return self.guest.wait_until(claimed_knobs, 30, "every claim")

    def wait_stock(self):
        self.guest.wait_until(lambda: self.knobs() == STOCK, 30, "every claim to go")


@pytest.mark.short
def test_claims_are_kept_and_removed(guest, reliefd, reliefctl):
    host = Host(guest)
    reliefd.start(PREVENTING_CONFIG)
    knobs = host.wait_claimed()
    assert (knobs["cpu"], knobs["io"]) == ("idle", "default 1")
    status = reliefctl.words("status")
    assert "on /system.slice/web.service, which is protected" in status
    assert "Set cpu.idle on /batch.slice, which holds only batch work" in status
    assert "which did 500 reads or 38" in status and "has not been seen saturated" in status

    guest.run("systemctl daemon-reload")
    host.wait_claimed()
    reliefctl.text("pause")
    host.wait_stock()
    reliefctl.text("resume")
    host.wait_claimed()
    reliefd.stop()
    assert host.knobs() == STOCK


@slow
def test_crash_and_reload_remove_the_claims(guest, reliefd):
    host = Host(guest)
    reliefd.override("Restart=no")
    reliefd.start(PREVENTING_CONFIG)
    host.wait_claimed()
    reliefd.reload(SHORT_CONFIG)
    host.wait_stock()
    reliefd.reload(PREVENTING_CONFIG)
    host.wait_claimed()

    guest.run("systemctl kill --signal=KILL reliefd.service")

    host.wait_stock()


@slow
@pytest.mark.skipif(not RELOAD_RESETS_KNOBS, reason="it resets nothing here")
def test_daemon_reload_lifts_no_claim_for_long(guest, reliefd):
    host = Host(guest)
    reliefd.start(PREVENTING_CONFIG)
    host.wait_claimed()
    lifted_since, spans = {}, []
    guest.run("(for _ in 1 2 3 4 5; do systemctl daemon-reload; sleep 1; done; touch /dev/shm/done) >&2 &")
    files = {
        f"{host.web.cgroup}/memory.low": "0",
        "batch.slice/cpu.idle": "0",
        "batch.slice/io.weight": STOCK["io"],
    }

    while not is_done(guest):
        for path, stock in files.items():
            if host.read(path) == stock:
                lifted_since.setdefault(path, guest.now())
            elif path in lifted_since:
                spans.append(guest.now() - lifted_since.pop(path))

    print(f"Lifted {len(spans)} times, for at most {max(spans):.2f} s")
    assert not lifted_since and max(spans) < 2


def is_done(guest):
    try:
        return guest.read("/dev/shm/done") == ""
    except FileNotFoundError:
        return False


@slow
def test_observing_changes_nothing(guest, reliefd, reliefctl):
    host = Host(guest)
    reliefd.start(PREVENTING_CONFIG.replace("enforce", "observe") + "[group protected]\ntrim = yes\n")

    guest.wait_until(lambda: claims(guest, knob="io.cost", result="observed"), 30, "what it would set")
    guest.sleep_until(guest.now() + 6)

    assert "Would set cpu.idle on /batch.slice" in reliefctl.words("status")
    assert any("Would set memory.low" in entry.message for entry in reliefd.journal())
    assert host.knobs() == STOCK and "pgsteal 0\n" in host.web.read("memory.stat")


@slow
def test_operators_own_settings_win(guest, reliefd):
    host = Host(guest)
    set_as_an_expert(guest, "web.service")
    guest.run("systemctl set-property --runtime batch.slice CPUWeight=1000 IOWeight=50")
    before = host.knobs(), host.read("io.cost.model"), host.read("io.cost.qos")
    reliefd.start(PREVENTING_CONFIG)

    guest.wait_until(lambda: len(claims(guest, result="foreign")) == 4, 30, "four claims to give way")
    assert host.knobs() == before[0] | {"cpu": "idle"}
    guest.run("systemctl set-property --runtime batch.slice CPUWeight=700")
    guest.wait_until(lambda: host.knobs()["cpu"] == "idle", 30, "the new weight to be overridden")
    reliefd.stop()

    assert (host.knobs(), host.read("io.cost.model"), host.read("io.cost.qos")) == (
        before[0] | {"cpu": "700"},
        *before[1:],
    )


@slow
def test_model_that_an_operator_sets_later_stays(guest, reliefd):
    host = Host(guest)
    reliefd.start(PREVENTING_CONFIG)
    host.wait_claimed()

    set_as_an_expert(guest, "web.service")
    theirs = host.read("io.cost.model"), host.read("io.cost.qos")
    guest.wait_until(lambda: claims(guest, knob="io.cost", result="foreign"), 30, "the claim to give way")
    reliefd.stop()

    assert (host.read("io.cost.model"), host.read("io.cost.qos")) == theirs and "max=90" in theirs[1]


@slow
@pytest.mark.portable
@pytest.mark.parametrize("name", ["scan", "spin"])
def test_no_step_is_needed(guest, reliefd, name):
    web = INCIDENTS[name].start_web(guest)
    reliefd.start(PREVENTING_CONFIG + "[rule memory]\nmode = off\n[rule cpu]\nmode = off\n")
    web.wait_healthy(3)
    job = INCIDENTS[name].start_batch(guest)

    guest.sleep_until(job.start_time + 12)

    web.wait_healthy(10)
    job.wait_progress()
    assert not reliefd.events(event="action")


@slow
@pytest.mark.portable
def test_disk_is_learnt_and_remembered(guest, reliefd):
    flood = INCIDENTS["flood"]
    web = flood.start_web(guest)
    reliefd.start(PREVENTING_CONFIG)
    assert guest.slow_disk_number() in reliefd.status()["unclaimed_disks"]
    show_saturation(guest, flood.batch_command, 8)
    (disk,) = json.loads(guest.read(LEARNT_PATH))["disks"]
    assert 300 < disk["read_operations_per_sec"] < 700

    reliefd.stop()
    reliefd.start(PREVENTING_CONFIG + "[rule io]\nmode = observe\n")
    job = flood.start_batch(guest)

    guest.wait_until(lambda: claims(guest, knob="io.weight", result="ok"), 30, "the weight")
    web.wait_healthy(10)
    job.wait_progress()


@slow
def test_batch_gets_a_limit_of_its_own_beside_a_heavy_reader(guest, reliefd):
    host = Host(guest)
    host.web.stop()
    flood = INCIDENTS["flood"].batch_command.split()
    guest.start_unit("web.service", flood, properties={"IOReadIOPSMax": f"{SLOW_DISK} 300"})
    reliefd.start(PREVENTING_CONFIG + "[rule io]\nmode = observe\n")
    guest.start_unit("flood.service", flood, "batch.slice")

    guest.wait_until(lambda: claims(guest, knob="io.max", result="ok"), 60, "the claim")
    limit = guest.wait_until(lambda: re.search(r"riops=(\d+)", host.read("batch.slice/io.max")), 30, "io.max")
    assert 25 <= int(limit[1]) <= 200
    assert {"wbps=max", "wiops=max"} <= set(limit.string.split())
    reliefd.stop()
    assert host.read("batch.slice/io.max") == ""


@slow
@pytest.mark.portable
def test_leak_waits_for_the_test_and_is_then_ended(guest, reliefd):
    web = Web(guest)
    reliefd.start(PREVENTING_CONFIG)
    web.wait_healthy(3)
    job = INCIDENTS["leak"].start_batch(guest)

    freeze = reliefd.wait_event(event="action", action="freeze", target=job.cgroup)
    assert int(web.unit.read("memory.current")) > 330 << 20
    ending = reliefd.wait_event(event="action", action=ENDINGS, target=job.cgroup, timeout=480)

    assert freeze.time < reliefd.wait_event(event="released", result="tested").time <= ending.time
    assert not guest.oom_kills()
    web.wait_healthy(3)


def host_reclaimed_mb(guest):
    counters = dict(line.split() for line in guest.read("/proc/vmstat").splitlines())
    return (int(counters["pgsteal_kswapd"]) + int(counters["pgsteal_direct"])) // 256


def grow_into_swap(guest, job):
    """Returns what the host itself reclaimed while 100 MB more of the job went to swap."""

    def wait_swapped(size_mb):
        guest.wait_until(lambda: int(job.read("memory.swap.current")) > size_mb << 20, 120, "it to swap")

    wait_swapped(150)
    before_mb = host_reclaimed_mb(guest)
    wait_swapped(250)
    return host_reclaimed_mb(guest) - before_mb


@slow
def test_job_that_grows_into_swap_does_the_swapping_itself(guest, reliefd):
    guest.reusable = False
    guest.run(f"mkswap {SPARE_DISK} 1048576 && swapon {SPARE_DISK}")
    leak = ["grow", "--mb-per-second", "25"]
    job = guest.start_unit("job.service", leak, "batch.slice")
    assert grow_into_swap(guest, job) > 50
    job.stop()

    web = Web(guest)
    # A rule's throttle would have the same effect.
    reliefd.start(PREVENTING_CONFIG + "[rule memory]\nmode = off\n")
    web.wait_healthy(3)
    job = guest.start_unit("job.service", leak, "batch.slice")
    assert grow_into_swap(guest, job) < 50
    (claim,) = claims(guest, knob="memory.high")
    assert (claim["cgroup"], claim["result"]) == ("/batch.slice", "ok")

    # With no more swap to be had, the limit would be a standstill.
    job.write("memory.swap.max", job.read("memory.swap.current"))
    guest.wait_until(
        lambda: guest.read("/sys/fs/cgroup/batch.slice/memory.high").strip() == "max", 30, "the limit to go"
    )


def start_with_cold_cache(guest):
    """It uses 64 MB, and holds 350 more."""
    script = "cat /slow/web.data /slow/web.data > /dev/null && exec web --file /slow/flood.data --pages 8"
    with guest.fast_disks():
        unit = guest.start_unit("web.service", ["sh", "-c", script])
        guest.wait_until(unit.reports, 120, "web to read its files")
    return Health(guest, unit)


def start_with_oldest_pages_in_use(guest):
    """It uses the first 175 MB of 350, which are the first that the kernel takes."""
    read = "dd if=/slow/web.data of=/dev/null bs=1M count=175 status=none"
    script = "".join(f"{read} skip={skip_mb}; " for skip_mb in (0, 0, 175, 175))
    guest.write("/run/web-size", "175")
    with guest.fast_disks():
        unit = guest.start_unit("web.service", ["sh", "-c", f"{script} exec web --size-file /run/web-size"])
        guest.wait_until(unit.reports, 120, "web to read its file")
    return Health(guest, unit)


@slow
@pytest.mark.portable
@pytest.mark.parametrize(
    "start,left_mb", [(start_with_cold_cache, 190), (start_with_oldest_pages_in_use, 290)]
)
def test_job_that_needs_cold_cache_gets_it(guest, reliefd, start, left_mb):
    web = start(guest)
    size_mb = guest.meminfo_mb()["MemAvailable"] - left_mb
    reliefd.start(PREVENTING_CONFIG)
    guest.wait_until(lambda: int(web.unit.read("memory.low")) > 350 << 20, 30, "the claim")
    job = guest.start_unit(
        "job.service", f"grow --mb-per-second 60 --size-mb {size_mb}".split(), "batch.slice"
    )

    guest.wait_until(
        lambda: job.progress() == size_mb or not job.is_running(), 240, "the job to get its memory"
    )

    print(f"It took {guest.now() - job.start_time:.0f} s, with {web.bad_seconds(job.start_time)} bad seconds")
    assert job.is_running() and not reliefd.events(event="action", action=ENDINGS)
    assert reliefd.events(event="skipped", result="untested")
    web.wait_healthy(3)


@slow
@pytest.mark.portable
def test_trimming_finds_the_working_set_and_a_restart_keeps_it(guest, reliefd, reliefctl):
    web = start_with_cold_cache(guest)

    def size():
        guest.sleep_until(guest.now() + 1)
        return next(
            size for size in reliefctl.json("sizes")["workloads"] if size["cgroup"] == web.unit.cgroup
        )

    reliefd.start()
    assert not size()["measured"] and size()["use_bytes"] > 400 << 20
    assert "not measured" in reliefctl.text("sizes")
    reliefd.reload(SHORT_CONFIG + "[group protected]\ntrim = yes\n[gateway]\nmetrics = 127.0.0.1:9750\n")

    guest.wait_until(
        lambda: size()["measured"] and size()["working_set_bytes"] < 100 << 20, 300, "a measurement"
    )
    assert size()["working_set_bytes"] > 55 << 20 and size()["given_back_bytes"] > 280 << 20
    assert "web.service has given back" in reliefctl.words("sizes")
    assert not reliefd.events(event="action")
    web.wait_healthy(3)
    start_gateway(guest)
    series = dict(
        re.findall(r'^relief_(\w+)\{cgroup="/system.slice/web.service"\} (\d+)$', scrape(guest), re.M)
    )
    assert (
        55 << 20
        < int(series["working_set_bytes"])
        < int(series["suggested_low_bytes"])
        < int(series["suggested_high_bytes"])
    )
    assert int(series["given_back_bytes_total"]) > 280 << 20

    guest.wait_until(
        lambda: guest.run(f"grep -E 'web.service.: [0-9]{{8}}$' {LEARNT_PATH}", check=False).stdout,
        30,
        "the file",
    )
    guest.run("systemctl restart reliefd.service")
    guest.wait_until(lambda: size()["measured"], 10, "the figure from before")
