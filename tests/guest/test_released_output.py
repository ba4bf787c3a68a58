"""The JSON keys, journal fields and metrics that the manual of release 0.1.0 names are still there."""

import json
import re
from collections import defaultdict

from harness.containers import start_named_pod
from harness.contest import SPINNERS, contest_config
from harness.gateway import scrape, start_gateway
from harness.release import DOCUMENTED, assert_kept
from test_delegation import start_receiver

ASK = """
import socket, sys
client = socket.socket(socket.AF_UNIX)
client.connect("/run/reliefd/control")
client.sendall(sys.argv[1].encode() + b"\\n")
print(client.makefile().readline())
"""

# None of these ends the stall, and nobody listens to notify.
IDLE_STEPS = "notify, webhook, exec, signal"
SECTIONS = """
[action notify]
[action webhook]
url = http://127.0.0.1:8000/
[action exec]
command = /bin/sh -c "env > /run/reliefd/environment"
[action signal]
signal = SIGWINCH
[action freeze]
force = yes
[gateway]
metrics = 127.0.0.1:9750
"""


def config(steps):
    return contest_config(
        steps,
        "step-after = 500ms",
        SECTIONS,
        protected="**/kubepods-pod*.slice/*, capped.service",
        batch="**/kubepods-besteffort-pod*.slice/*",
    )


def ask(guest, command, **arguments):
    request = json.dumps({"version": 1, "command": command, **arguments})
    answer = json.loads(guest.run(["python3", "-c", ASK, request]).stdout)
    assert answer["ok"] == (command != "unknown"), answer
    assert_kept(DOCUMENTED["control"][command], answer, f"the answer to {command}")


def assert_fields_kept(found, where, entry):
    """It has each documented field that the journal's entry has."""
    assert_kept(set(DOCUMENTED["fields"]) & set(entry.fields) - {"RELIEF_REACTION_USEC"}, found, where)


def as_fields(keys):
    return [f"RELIEF_{key.upper()}" for key in keys if key.islower()]


def check_metrics(guest):
    labels = defaultdict(set)
    for name, pairs in re.findall(r"^(\w+)(\{.*\})? \S+$", scrape(guest), re.M):
        labels[name].update(re.findall(r'[{,](\w+)="', pairs))

    assert_kept(DOCUMENTED["metrics"], labels, "the page of metrics")
    for name in labels.keys() & DOCUMENTED["metrics"].keys():
        assert_kept(DOCUMENTED["metrics"][name], labels[name], name)


def check_delegates(guest, reliefd):
    posted = json.loads(guest.read("/run/posted"))
    assert_kept(DOCUMENTED["webhook"], posted, "a webhook's body")
    assert posted["version"] == 1
    assert_fields_kept(as_fields(posted), "a webhook's body", reliefd.wait_event(action="webhook"))

    environment = re.findall(r"^(\w+)=", guest.read("/run/reliefd/environment"), re.M)
    assert_fields_kept(environment, "a command's environment", reliefd.wait_event(action="exec"))


def check_journal(reliefd):
    entries = reliefd.events()
    assert_kept(DOCUMENTED["fields"], (name for entry in entries for name in entry.fields), "the journal")
    assert_kept(DOCUMENTED["events"], (entry["event"] for entry in entries), "the journal")
    for entry in reliefd.events(event=tuple(DOCUMENTED["events"])):
        assert entry.fields["MESSAGE_ID"] == DOCUMENTED["events"][entry["event"]]


def test_documented_output_is_still_there(guest, reliefd, reliefctl):
    start_receiver(guest)
    reliefd.start(config(IDLE_STEPS))
    start_gateway(guest)
    pinned = "taskset --cpu-list 0 spin --threads 1".split()
    start_named_pod(guest, "web", "1" * 32, "guaranteed", pinned)
    job = start_named_pod(guest, "job", "2" * 32, "besteffort", SPINNERS.split())

    incident = reliefd.wait_event(event="exhausted")["incident"]
    check_metrics(guest)
    check_delegates(guest, reliefd)

    reliefd.reload(config("freeze"))
    freeze = reliefd.wait_event(event="action", action="freeze")
    status = reliefctl.json("status")
    assert_kept(set(DOCUMENTED["control"]["status"]) - {"ok"}, status, "reliefctl status")
    assert_fields_kept(as_fields(status["holds"][0]), "a hold in the status", freeze)
    for command in ("status", "holds", "config", "unknown"):
        ask(guest, command)
    ask(guest, "release", user="me", target=job.cgroup, for_usec=60_000_000)
    ask(guest, "pause", user="me", for_usec=60_000_000)
    assert_kept(DOCUMENTED["pause file"], json.loads(guest.read("/run/reliefd/pause")), "the note of a pause")
    ask(guest, "resume", user="me")

    job.stop()
    guest.start_unit("capped.service", "spin --threads 4".split(), properties={"CPUQuota": "10%"})
    reliefd.wait_event(event="dismissed")
    ask(guest, "reload")
    reliefd.stop()
    reliefd.wait_event(event="resolved")
    check_journal(reliefd)
    story = guest.run(f"cat /var/lib/reliefd/incidents/*-{incident}.jsonl").stdout.splitlines()
    assert_kept(DOCUMENTED["story"], (json.loads(line)[0] for line in story), "a record's story")
