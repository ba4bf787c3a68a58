"""An operator's way through an incident: diagnose and trace during it, then explain and replay."""

import re

import pytest

from harness.contest import contest_config, start_contest
from harness.incidents import INCIDENTS
from harness.reliefd import SHORT_CONFIG

RECORDS = "/var/lib/reliefd/incidents"

HOSTILE_WRITER = r"""
name=$(printf 'a\033[2J\042\377')
cp /bin/dash "/tmp/$name"
exec "/tmp/$name" -c 'while echo > "$0"; do sleep 0.2; done' "/slow/scratch/$name"
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, finding, file",
    [
        pytest.param("flood", "disk-saturated", "/slow/flood.data", marks=pytest.mark.portable),
        ("scan", "memory-thrashing", "/slow/scan.data"),
        ("spin", "cpu-saturated", None),
    ],
)
def test_incident_is_diagnosed_traced_and_explained(guest, reliefd, reliefctl, name, finding, file):
    incident = INCIDENTS[name]
    web = incident.start_web(guest)
    job = incident.start_batch(guest)
    web.wait_bad(2)

    worst = reliefctl.json("diagnose")["findings"][0]
    assert (worst["id"], worst["workload"], worst["sufferer"]) == (finding, job.cgroup, web.unit.cgroup)
    assert job.cgroup in reliefctl.text("diagnose")

    if file:
        trace = reliefctl.json("trace --for 2s")
        uses = {
            (process["name"], use["path"]): use for process in trace["processes"] for use in process["files"]
        }
        assert uses[name, file]["reads"] > 5 and uses["web", "/slow/web.data"]["faults"] > 0
        (waits,) = (cgroup for cgroup in trace["cgroups"] if cgroup["cgroup"] == web.unit.cgroup)
        assert waits["iowait"]["usec"] > 500_000 and waits["iowait"]["count"] == sum(
            waits["iowait"]["histogram"]
        )
        assert trace["overhead"]["hooks_usec"] > 0 and trace["missing_hooks"] == ""
    else:
        assert "spin (" in reliefctl.text("trace --for 2s").split("Waits by process")[1].splitlines()[2]

    reliefd.start()
    step = reliefd.wait_event(event="action", action="throttle", target=job.cgroup)
    web.wait_healthy(3)
    reliefd.stop()

    story = reliefctl.json(f"explain {step['incident']}")
    (blame, *_) = (entry for entry in story["timeline"] if entry["stage"] == "blame")
    assert (story["cause"], blame["candidates"][0]["cgroup"]) == (incident.cause, job.cgroup)
    assert min(point["share"] for point in story["chart"]["points"][-8:]) < story["chart"]["share_before"]
    assert f"Throttled {job.cgroup}" in reliefctl.words(f"explain {step['incident']}")
    guest.run(story["advice"][0]["command"].replace("set-property", "set-property --runtime"))
    for listed in reliefctl.json("incidents")["incidents"]:
        assert reliefctl.json(f"replay {listed['incident']}")["difference"] is None


@pytest.mark.portable
def test_trace_counts_bytes(guest, reliefctl):
    """Each round asks for 1 MiB twice, and gets the file's 3,000 bytes once."""
    guest.run("head -c 3000 /dev/zero > /slow/scratch/from")
    guest.write(
        "/dev/shm/copy", "cd /slow/scratch; while dd if=from of=to bs=1M status=none; do sleep 0.1; done"
    )
    guest.start_unit("copy.service", ["sh", "/dev/shm/copy"])

    processes = reliefctl.json("trace --for 3s")["processes"]

    files = {
        (file["path"], file["reads"], file["read_bytes"], file["writes"], file["written_bytes"])
        for process in processes
        for file in process["files"]
    }
    assert {("/slow/scratch/from", 2, 3000, 0, 0), ("/slow/scratch/to", 0, 0, 1, 3000)} <= files


@pytest.mark.slow
@pytest.mark.portable
def test_trace_tells_kinds_of_stall_and_leaves_no_hook(guest, reliefctl):
    hooks = guest.read("/sys/kernel/tracing/enabled_functions")
    guest.run("mkswap /dev/vdb 262144 && swapon /dev/vdb")
    swapper = guest.start_unit(
        "swapper.service", "thrash --size-mb 60".split(), properties={"MemoryMax": "40M"}
    )

    def restored_pages():
        """Only the swap-in of a page that was once active is a memory stall: on 6.1, a small part of all."""
        return int(swapper.read("memory.stat").split("workingset_restore_anon")[1].split()[0])

    with guest.fast_disks():
        guest.wait_until(lambda: restored_pages() > 5000, 120, "the swapper to lose pages that it uses")
    guest.write("/run/writer", HOSTILE_WRITER)
    guest.start_unit("writer.service", ["sh", "/run/writer"])
    restored = restored_pages()
    guest.wait_until(lambda: restored_pages() > restored + 50, 60, "it to go on at the slow disk's pace")

    trace = reliefctl.json("trace --for 3s")

    (kinds,) = (
        cgroup["memstall"]["usec_by_kind"]
        for cgroup in trace["cgroups"]
        if cgroup["cgroup"] == swapper.cgroup
    )
    assert kinds["own-limit"] > 0 and kinds["swap-in"] > 0 and kinds["direct-reclaim"] == 0
    shown = r'a\x1b[2J"\xff'
    written = {
        (process["name"], use["path"])
        for process in trace["processes"]
        for use in process["files"]
        if use["writes"]
    }
    assert (shown, f"/slow/scratch/{shown}") in written
    assert "own-limit" in reliefctl.text("trace --for 1s")
    guest.wait_until(
        lambda: guest.read("/sys/kernel/tracing/enabled_functions") == hooks, 30, "the hooks to go"
    )
    assert "sudo" in reliefctl.refusal("trace", user="nobody")


def test_record_survives_a_kill_and_replays(guest, reliefd, reliefctl):
    assert "No incident" in reliefctl.refusal("explain last")
    web, job = start_contest(guest)
    reliefd.start(contest_config("freeze") + "[rule explain]\nmode = off\n")
    step = reliefd.wait_event(event="action", action="freeze")
    guest.wait_until(lambda: reliefctl.json("incidents")["incidents"], 30, "the record")
    guest.wait_until(
        lambda: reliefctl.json("explain last")["chart"]["share_after"] is not None, 30, "samples"
    )
    guest.run("systemctl kill --signal KILL reliefd.service && systemctl stop reliefd.service")

    assert step["incident"][:6] in reliefctl.text("incidents")
    story = reliefctl.words(f"explain {step['incident'][:5]}")
    assert f"Froze {job.cgroup}." in story and "reliefd was killed" in story
    assert "makes the same" in reliefctl.words("replay last")
    guest.write("/run/other.ini", contest_config("throttle"))
    assert f"Replayed Throttled {job.cgroup}" in reliefctl.words("replay last --config /run/other.ini")
    assert "sudo" in reliefctl.refusal("incidents", user="nobody")


@pytest.mark.slow
def test_full_disk_costs_the_record_and_not_the_action(guest, reliefd, reliefctl):
    guest.run(
        f"mkdir -p {RECORDS} && mount -t tmpfs -o size=1M none {RECORDS} && fallocate -l 1M {RECORDS}/ballast"
    )
    try:
        web, job = start_contest(guest)
        reliefd.start(contest_config("freeze") + "[rule explain]\nmode = off\n")
        lost = reliefd.wait_event(event="action", action="freeze")
        guest.wait_until(lambda: "records" in reliefd.status()["limitations"], 30, "the loss to be told")

        guest.run(f"rm {RECORDS}/ballast")
        reliefd.reload(contest_config("throttle") + "[rule explain]\nmode = off\n")
        kept = reliefd.wait_event(event="action", action="throttle")
        reliefd.stop()

        assert [listed["incident"] for listed in reliefctl.json("incidents")["incidents"]] == [
            kept["incident"]
        ]
        assert "torn" in reliefctl.refusal(f"explain {lost['incident']}")
    finally:
        reliefd.stop()
        guest.run(f"umount {RECORDS}")


def test_operator_releases_pauses_and_resumes(guest, reliefd, reliefctl):
    web, job = start_contest(guest)
    reliefd.start(contest_config("freeze"))
    guest.wait_until(job.is_frozen, 30, "the job to freeze")

    assert f"Thawed {job.cgroup}" in reliefctl.words("release job.service --for 3s")
    released = reliefd.wait_event(event="operator", result="released", target=job.cgroup)
    assert reliefd.wait_event(event="action", since=released.time).time > released.time + 2

    guest.run("SUDO_USER=ada reliefctl pause")
    assert reliefd.wait_event(event="operator", result="paused")["operator"].startswith("ada (")
    guest.wait_until(lambda: not job.is_frozen(), 30, "the job to thaw")
    reliefd.stop()
    stopped_time = guest.now()
    guest.run("systemctl start reliefd.service")
    reliefd.wait_event(event="action", result="paused", since=stopped_time)
    assert "Paused:" in reliefctl.text("status") and not job.is_frozen()

    reliefctl.text("resume")
    guest.wait_until(job.is_frozen, 30, "the job to freeze again")
    assert "not paused" in reliefctl.refusal("resume")
    assert "no cgroup" in reliefctl.refusal("release jbo.service")
    assert "sudo" in reliefctl.refusal("pause", user="nobody")

    reliefctl.text("pause --for 2s")
    reliefd.wait_event(
        event="action", result="ok", since=reliefd.wait_event(event="operator", result="expired").time
    )


@pytest.mark.slow
def test_top_in_a_terminal_and_piped(guest, reliefd, reliefctl):
    def press(keys, pattern):
        guest.run(f"tmux send-keys {keys}")
        guest.wait_until(
            lambda: re.search(pattern, guest.run("tmux capture-pane -p").stdout),
            30,
            f"{pattern!r} on the screen",
        )

    web, job = start_contest(guest)
    guest.start_unit("big.service", "grow --size-mb 100".split())
    piped = {row["cgroup"]: row for row in reliefctl.json("top")["cgroups"]}
    assert piped[web.cgroup]["pressure"]["cpu"] > 0.3 and piped[job.cgroup]["cpus"] > 0.3
    assert "not running" in reliefctl.text("top")

    reliefd.start(contest_config("freeze"))
    guest.run(
        "LANG=C.UTF-8 tmux new-session -d -x 80 -y 24 'reliefctl top && stty -a && echo quit; sleep inf'"
    )
    try:
        press("Space", r"\n  job.service .* batch +freeze\n")
        press("V M", r"HOLD\nbig.service")
        press("P", r"HOLD\nweb.service")
        press("R", r"web.service .* protected\s*$")
        press("q", r"(?s) icanon .*quit\n")
    finally:
        guest.run("tmux kill-server")


@pytest.mark.portable
def test_doctor_proves_each_action_and_leaves_nothing(guest, reliefd, reliefctl):
    before = guest.run("ls /sys/fs/cgroup; cat /sys/fs/cgroup/cgroup.subtree_control").stdout
    steps = "[action nudge]\ntype = signal\nsignal = SIGHUP\n[rule io]\nsteps += reclaim, nudge\n"
    guest.write("/run/doctor.ini", SHORT_CONFIG + steps)

    checks = {
        check["check"]: check["result"]
        for check in reliefctl.json("doctor --config /run/doctor.ini")["checks"]
    }

    actions = [
        "throttle (memory)",
        "throttle (io)",
        "throttle (cpu)",
        "reclaim",
        "freeze",
        "terminate",
        "kill",
        "nudge",
    ]
    assert {checks[name] for name in ["trigger", "probes", "other daemons", *actions]} == {"ok"}
    assert (checks["patterns"], checks["daemon"]) == ("warning", "warning")
    assert guest.run("ls /sys/fs/cgroup; cat /sys/fs/cgroup/cgroup.subtree_control").stdout == before


@pytest.mark.slow
def test_doctor_gives_each_failure_its_fix(guest, reliefd, reliefctl):
    guest.run("cp /bin/sleep /tmp/earlyoom")
    guest.start_unit("peer.service", ["/tmp/earlyoom", "inf"])
    steps = "[action page]\ntype = exec\ncommand = /no/pager\n"
    steps += "[action stop]\ntype = unit\nunit = no.service\nverb = stop\n"
    reliefd.start(SHORT_CONFIG + steps + "[rule io]\nsteps += page, stop\n")

    reply = guest.run(
        "setpriv --bounding-set -bpf,-sys_admin,-perfmon,-sys_resource reliefctl doctor", check=False
    )

    print(reply.stdout)
    lines = " ".join(reply.stdout.split())
    assert reply.status == 1 and lines.count("Fix:") == lines.count("failed ") + lines.count("warning ")
    for words in (
        "failed probes",
        "failed page",
        "failed stop",
        "warning trigger",
        "disable --now earlyoom",
        "ok freeze",
    ):
        assert words in lines
