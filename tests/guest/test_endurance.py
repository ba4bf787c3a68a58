"""Incidents and cgroups come and go for half an hour, and what reliefd keeps does not grow."""

import itertools
import re
import statistics

import pytest

from harness.cache import REPOSITORY
from harness.contest import SPINNERS, contest_config, start_contestant, start_rival
from harness.outcomes import ENDING_ACTIONS

SOAK_SECONDS = 30 * 60
CACHED_FDS_MAX = int(re.findall(r"CACHED_FDS_MAX (\d+)", (REPOSITORY / "sense/fd_cache.h").read_text())[0])
CACHED_FILE = re.compile(r"lr-x\S+ /(sys/fs/cgroup|proc/pressure)/")

# Each child waits for the disk once, which gives it an entry in both of the probes' maps.
CHURN = """\
cd /sys/fs/cgroup/system.slice/churn.service
for number in $(seq 20); do
    mkdir $number
    (echo 0 > $number/cgroup.procs && exec dd if=/dev/vdb of=/dev/null iflag=direct count=1 status=none)
    rmdir $number
done
"""

RULES = """\
[rule disk]
watch = reader.service
when = io some 150ms/500ms
targets = @batch
steps = throttle, freeze
release-after = 1s

[rule last-resort]
kill-limit = 100/1min
"""

ROUNDS = {
    "contest": (SPINNERS, "throttle"),
    "disk": ("flood --processes 16", ("throttle", "freeze")),
    "last-resort": ("grow --mb-per-second 300", ENDING_ACTIONS),
}


def kept(guest, pid):
    status = dict(line.split(":", 1) for line in guest.read(f"/proc/{pid}/status").splitlines())
    maps = dict(line.split() for line in guest.run("map-entries").stdout.splitlines())
    listing = guest.run(f"find /proc/{pid}/fd -type l -printf '%M %l\\n'", check=False)
    descriptors = listing.stdout.splitlines()
    # The files that samples have read lately stay open, so their number follows the incident.
    cached = sum(bool(CACHED_FILE.match(line)) for line in descriptors)
    assert descriptors and cached <= CACHED_FDS_MAX + 8
    return {
        "resident_kib": int(status["VmRSS"].split()[0]),
        "descriptors": len(descriptors) - cached,
        "task_entries": int(maps["tasks"]),
        "cgroup_entries": int(maps["cgroups"]),
    }


def churn(guest):
    guest.run(["sh", "-ec", CHURN])


def start_churned_unit(guest):
    guest.start_unit("churn.service", ["sleep", "inf"], properties={"Delegate": "yes"})


@pytest.mark.portable
def test_removed_cgroups_leave_no_entries(guest, reliefd):
    start_churned_unit(guest)
    reliefd.start()
    before = kept(guest, reliefd.pid())

    churn(guest)

    after = kept(guest, reliefd.pid())
    assert after["cgroup_entries"] < before["cgroup_entries"] + 10
    assert after["task_entries"] < before["task_entries"] + 10


@pytest.mark.slow
def test_removed_cgroups_files_are_closed(guest, reliefd):
    job = start_rival(guest)
    reliefd.start()

    def has_open_files():
        return job.cgroup in guest.run(f"ls -l /proc/{reliefd.pid()}/fd", check=False).stdout

    guest.wait_until(lambda: reliefd.status() and has_open_files(), 30, "the job's files to be open")

    job.stop()

    guest.wait_until(lambda: not has_open_files(), 60, "the job's files to be closed")


def play_round(guest, reliefd, rule):
    command, actions = ROUNDS[rule]
    since = guest.now()
    sufferer = None
    if rule == "contest":
        sufferer = start_contestant(guest)
    elif rule == "disk":
        sufferer = guest.start_unit("reader.service", "flood --processes 1".split())
    job = start_rival(guest, command.split(), {"CollectMode": "inactive-or-failed"})
    action = reliefd.wait_event(since=since, event="action", rule=rule, action=actions)
    churn(guest)
    for unit in filter(None, (sufferer, job)):
        guest.run(["systemctl", "stop", unit.name], check=False)  # the leak is gone already
    reliefd.wait_event(since=since, event="resolved", incident=action["incident"])


@pytest.mark.soak
def test_nothing_grows(guest, reliefd):
    start_churned_unit(guest)
    reliefd.start(contest_config("throttle", sections=RULES, release_after="1s"))
    pid, end_time, samples = reliefd.pid(), guest.now() + SOAK_SECONDS, []

    for rule in itertools.takewhile(lambda _: guest.now() < end_time, itertools.cycle(ROUNDS)):
        play_round(guest, reliefd, rule)
        samples.append(kept(guest, pid))

    # The first quarter touches the pages of the buffers.
    quarter = len(samples) // 4
    slack = {"resident_kib": 128, "descriptors": 1, "task_entries": 8, "cgroup_entries": 4}
    early, late = (
        {name: statistics.median(sample[name] for sample in part) for name in slack}
        for part in (samples[quarter:][:quarter], samples[-quarter:])
    )
    print(f"{len(samples)} incidents. Second quarter: {early}. Last quarter: {late}")
    assert all(late[name] <= early[name] + slack[name] for name in slack)
    assert reliefd.pid() == pid
