"""What docs/security.md says that an unprivileged user or workload cannot do, and the sandboxes' scores."""

import pytest

from harness.contest import SPINNERS, contest_config, start_rival
from harness.outcomes import ENDING_ACTIONS, assert_no_action
from harness.reliefd import SHORT_CONFIG

AS_NOBODY = "setpriv --reuid nobody --regid nogroup --clear-groups"


def start_tenant(guest, name, command):
    """An unprivileged workload that moves into a cgroup of its own naming, and marks all that it can."""
    script = (
        f"cd /sys/fs/cgroup/system.slice/tenant.service && mkdir {name} && echo $$ > {name}/cgroup.procs"
        f" && setfattr --name user.oomd_omit --value 1 . {name}"
        f" && echo +memory > cgroup.subtree_control && exec {command}"
    )
    properties = {"User": "nobody", "Delegate": "yes"}
    tenant = guest.start_unit(
        "tenant.service", ["sh", "-c", script.replace("$", "$$")], properties=properties
    )
    tenant.cgroup += f"/{name}"
    guest.wait_until(tenant.is_running, 30, "the tenant to move")
    return tenant


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ssh.service", "web.service", "backup.service"])
def test_name_and_mark_do_not_escape_the_last_resort(guest, reliefd, name):
    reliefd.start(SHORT_CONFIG + "[group gentle]\ncgroups = backup.service\nallow = throttle\n")

    tenant = start_tenant(guest, name, "grow --mb-per-second 100")

    reliefd.wait_event(event="action", rule="last-resort", action=ENDING_ACTIONS, target=tenant.cgroup)
    tenant.wait_ended()
    assert not guest.oom_kills()


HIDE = """\
import mmap, os, sys, time

os.chdir("/sys/fs/cgroup/system.slice/tenant.service")
kept = []
for number in range(1000):
    os.mkdir(str(number))
    with open(f"{number}/cgroup.procs", "w") as procs:
        procs.write("0")
    if number > 0 and sys.argv[1] == "removed":
        os.rmdir(str(number - 1))
    kept.append(mmap.mmap(-1, 10 << 20, mmap.MAP_PRIVATE | mmap.MAP_POPULATE))
    time.sleep(0.05)
"""


@pytest.mark.slow
@pytest.mark.parametrize("cgroups", ["kept", "removed"])
def test_memory_in_many_small_cgroups_does_not_escape_the_last_resort(guest, reliefd, cgroups):
    """Memory stays charged where it was taken, so no cgroup of the tenant's has more than 10 MB."""
    guest.write("/run/hide.py", HIDE)
    bystander = guest.start_unit("bystander.service", "grow --size-mb 150".split())
    reliefd.start()

    tenant = start_tenant(guest, "main", f"sh -c 'python3 /run/hide.py {cgroups}; true'")

    reliefd.wait_event(event="action", rule="last-resort", action=ENDING_ACTIONS, result="ok")
    tenant.wait_ended()
    assert {event["target"] for event in reliefd.events(event="action")} == {"/system.slice/tenant.service"}
    assert bystander.is_running() and not guest.oom_kills()


def test_protected_name_counts_only_by_its_path(guest, reliefd):
    tenant = start_tenant(guest, "web.service", "taskset --cpu-list 0 spin --threads 1")
    job = start_rival(guest, SPINNERS.split())
    guest.wait_until(lambda: guest.stall_share("cpu", tenant, 0.5) > 0.4, 30, "the tenant to stall")

    reliefd.start(contest_config("freeze"))

    assert_no_action(reliefd, job, tenant)
    assert "web.service" in str(reliefd.status()["unmatched_patterns"])
    reliefd.reload(contest_config("freeze", protected="system.slice/**/web.service"))
    reliefd.wait_event(event="action", action="freeze", target=job.cgroup)


@pytest.mark.slow
def test_user_reaches_nothing_of_the_daemons(guest, reliefd):
    reliefd.start()
    attempts = [
        "python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"/run/reliefd/control\")'",
        "ls /run/reliefd/private/link /var/lib/reliefd",
        "cat /run/reliefd/ledger",
        "touch /run/reliefd/pause",
        "touch /etc/reliefd/conf.d/own.ini",
        "reliefd --undo",
    ]

    for attempt in attempts:
        assert "Permission denied" in guest.run(f"{AS_NOBODY} {attempt}", check=False).stderr, attempt


@pytest.mark.slow
@pytest.mark.parametrize("unit, most", [("reliefd.service", 3.0), ("relief-gateway.service", 1.5)])
def test_exposure(guest, unit, most):
    report = guest.run(f"systemd-analyze security {unit}").stdout

    print(report.splitlines()[-1])
    assert float(report.splitlines()[-1].split(": ")[1].split()[0]) <= most
