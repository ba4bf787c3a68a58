"""Each finding that the guest can be made to show. tests/unit/diagnose has the rest."""

import pytest

from harness.guest import SPARE_DISK
from harness.suspended_disk import suspended_disk

NEVER_ACCEPTS = """\
import socket, time
server = socket.create_server(("127.0.0.1", 8080), backlog=1)
clients = []
while True:
    clients = clients[-100:] + [socket.socket()]
    clients[-1].setblocking(False)
    clients[-1].connect_ex(server.getsockname())
    time.sleep(0.02)
"""

CLOSES_FIRST = """\
import socket
server = socket.create_server(("127.0.0.1", 8081))
for _ in range(90):
    client = socket.create_connection(server.getsockname())
    peer, _ = server.accept()
    client.close()
    peer.close()
"""

RAISE_LOOPBACK = """\
import fcntl, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
"""


def wait_for_quiet(guest):
    """Until the boot or the last test has died down, by the kernel's own figures."""

    def is_quiet():
        before, after = guest.run("cat /proc/uptime; sleep 2; cat /proc/uptime").stdout.splitlines()
        seconds, idle_seconds = (float(b) - float(a) for a, b in zip(before.split(), after.split()))
        return idle_seconds > 1.8 * seconds

    guest.run("sync")
    guest.wait_until(is_quiet, 60, "both CPUs to be idle")


@pytest.fixture
def new_boot(shared_guest):
    """The kernel's log outlasts a test, and an earlier one's OOM kill is a finding."""
    shared_guest.stop()


@pytest.mark.usefixtures("new_boot")
def test_quiet_host_bears_no_mark(guest, reliefctl):
    wait_for_quiet(guest)

    assert "bears no mark" in reliefctl.text("diagnose")


@pytest.mark.slow
@pytest.mark.usefixtures("new_boot")
def test_its_own_work_on_a_large_host_is_no_finding(guest, reliefctl):
    guest.reusable = False
    guest.run(f"cd {guest.cgroup_root} && mkdir many && seq 2000 | (cd many && xargs mkdir)", timeout=120)
    wait_for_quiet(guest)

    assert "bears no mark" in reliefctl.text("diagnose")
    # Anything else that runs can add to one survey's pressure, but its own walk would add to all.
    assert min(reliefctl.json("diagnose")["pressure"]["cpu"] for _ in range(5)) < 0.01


@pytest.mark.slow
def test_workload_is_named_with_no_inotify_instance_left(guest, reliefctl):
    job = guest.start_unit("job.service", "spin --threads 2".split(), properties={"CPUQuota": "10%"})
    guest.reusable = False
    guest.write("/proc/sys/fs/inotify/max_user_instances", "0")

    assert reliefctl.finding("cpu-quota")["workload"] == job.cgroup


@pytest.mark.slow
@pytest.mark.parametrize(
    "wanted, command, properties",
    [
        ("cpu-quota", "spin --threads 2", {"CPUQuota": "10%"}),
        ("cpu-hot-core", "taskset --cpu-list 1 spin --threads 1", {}),
        ("cpu-system", "dd if=/dev/urandom of=/dev/null bs=1M", {}),
        ("disk-limit", "flood --processes 2", {"IOReadIOPSMax": "/dev/vda 10"}),
        ("blocked-on-disk", "flood --processes 8", {}),
        ("memory-limit", "scan", {"MemoryMax": "40M"}),
        ("memory-low", "grow --until-available-mb 70", {}),
        ("major-faults", "thrash --file /slow/web.data --size-mb 350 --threads 4", {}),
    ],
)
def test_workload_is_named(guest, reliefctl, wanted, command, properties):
    job = guest.start_unit("job.service", command.split(), properties=properties)

    finding = reliefctl.finding(wanted)

    assert finding["workload"] == job.cgroup and finding["process"]["pid"] in job.pids()


@pytest.mark.slow
def test_swapping_and_an_oom_kill_are_found(guest, reliefctl):
    guest.reusable = False  # the kill stays in the kernel's counters
    killed = guest.start_unit("killed.service", ["grow"], properties={"MemoryMax": "30M"})
    killed.wait_ended()
    kill = reliefctl.finding("oom-kill")
    assert (kill["workload"], kill["severity"]) == (killed.cgroup, "critical") and "was grow" in kill[
        "evidence"
    ]

    guest.run(f"mkswap {SPARE_DISK} 262144 && swapon {SPARE_DISK}")
    job = guest.start_unit("job.service", "thrash --size-mb 60".split(), properties={"MemoryMax": "40M"})
    assert reliefctl.finding("swapping")["workload"] == job.cgroup


@pytest.mark.slow
def test_tasks_blocked_on_a_suspended_disk_and_on_a_lock(guest, reliefctl):
    with suspended_disk(guest) as read:
        readers = guest.start_unit("readers.service", ["sh", "-c", f"{' '.join(read)} & " * 5 + "wait"])
        assert reliefctl.finding("blocked-on-disk")["workload"] == readers.cgroup

    guest.run("fsfreeze --freeze /slow")
    try:
        writers = guest.start_unit("writers.service", ["sh", "-c", "touch /slow/scratch/a & " * 3 + "wait"])
        assert reliefctl.finding("blocked-on-lock")["workload"] == writers.cgroup
    finally:
        guest.run("fsfreeze --unfreeze /slow")


@pytest.mark.slow
def test_full_file_system_and_inodes(guest, reliefctl):
    guest.run("mkdir -p '/run/a b' && mount -t tmpfs -o size=1M,nr_inodes=8 none '/run/a b'")
    try:
        guest.run("cd '/run/a b' && fallocate -l 1M big && touch 1 2 3 4 5 6")
        assert "/run/a b is full" in reliefctl.finding("filesystem-full")["title"]
        assert "/run/a b is out of inodes" in reliefctl.finding("inodes-full")["title"]
    finally:
        guest.run("umount '/run/a b'")


@pytest.mark.slow
def test_listen_overflow_retransmits_and_descriptors(guest, reliefctl):
    guest.write("/run/server.py", NEVER_ACCEPTS)
    server = guest.start_unit(
        "server.service", ["python3", "/run/server.py"], properties={"LimitNOFILE": "110"}
    )

    overflow = reliefctl.finding("listen-overflow")

    assert overflow["workload"] == server.cgroup and "Port 8080" in overflow["evidence"]
    assert "timeouts" in reliefctl.finding("tcp-retransmits")["evidence"]
    assert reliefctl.finding("process-descriptors-full")["workload"] == server.cgroup


@pytest.mark.slow
def test_container_tells_the_hosts_figures_from_its_own(guest):
    guest.write(
        "/run/client.py",
        RAISE_LOOPBACK
        + 'open("/proc/sys/net/ipv4/ip_local_port_range", "w").write("40000 40099")\n'
        + 'open("/proc/sys/net/ipv4/tcp_tw_reuse", "w").write("0")\n'  # or a slow client uses its ports again
        + CLOSES_FIRST,
    )
    guest.start_unit("job.service", "spin --threads 4".split())
    script = "umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup"
    script += " && python3 /run/client.py && reliefctl diagnose"

    text = guest.run(
        ["unshare", "--cgroup", "--net", "--pid", "--fork", "--mount-proc", "sh", "-c", script]
    ).stdout

    print(text)
    assert "This is a container" in text and "Workload:" not in text
    assert "The CPUs are full (the host's figures)\n" in text and "using up the local ports\n" in text


def test_zombies_and_the_limit_on_pids(guest, reliefctl):
    guest.write("/dev/shm/parent", "for _ in $(seq 19); do sleep 2 & done; exec sleep infinity")
    parent = guest.start_unit("parent.service", ["sh", "/dev/shm/parent"], properties={"TasksMax": "20"})

    zombies, limit = reliefctl.finding("zombies"), reliefctl.finding("pids-limit")

    assert zombies["workload"] == limit["workload"] == parent.cgroup
    assert {zombies["process"]["pid"]} == parent.pids()
    assert "It has 20 tasks, and may have 20" in limit["evidence"]
    guest.wait_until(lambda: "19 of its children" in reliefctl.words("diagnose"), 30, "all the zombies")
