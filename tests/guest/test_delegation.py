"""reliefd with its gateway, and without it. The servers are stand-ins; other files have the real ones."""

import json
import time

import pytest

from harness.containers import start_named_pod
from harness.contest import SPINNERS, contest_config, start_contest, wait_starved
from harness.examples import examples
from harness.gateway import start_gateway
from harness.layouts import role_config

RECEIVER = """
import http.server, socketserver, time
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        open("/run/posted", "wb").write(self.rfile.read(int(self.headers["Content-Length"])))
        time.sleep(600 * ("slow" in self.path))
        self.send_response(204)
        self.end_headers()
socketserver.TCPServer.allow_reuse_address = True
server = socketserver.TCPServer(("127.0.0.1", 8000), Handler)
open("/run/posted", "w").close()
server.serve_forever()
"""

# As sd_event_add_memory_pressure() does with a socket.
COOPERATOR = """
import os, socket
watch = socket.socket(socket.AF_UNIX)
watch.connect(os.environ["MEMORY_PRESSURE_WATCH"])
watch.sendall(b"some 200000 2000000\\0")
open("/dev/shm/listening", "w").close()
while watch.recv(100):
    open("/dev/shm/asked", "w").close()
"""

# A gateway that has been taken over.
ROGUE = """
import json, socket, sys, time
link = socket.socket(socket.AF_UNIX)
link.connect("/run/reliefd/private/link/socket")
while True:
    for token in range(50):
        link.sendall(json.dumps({"type": "result", "token": token, "outcome": "failed"}).encode() + b"\\n")
    link.sendall(b'{"type": "census"}\\n{"version": 1, "command": "pause"}\\n')
"""


def wait_file(guest, path):
    guest.wait_until(lambda: guest.run(["test", "-e", path], check=False).status == 0, 60, path)


def start_receiver(guest):
    guest.run("rm -f /run/posted")
    guest.start_unit("receiver.service", ["python3", "-c", RECEIVER])
    wait_file(guest, "/run/posted")


def test_ladder_goes_on_without_a_gateway(guest, reliefd, reliefctl):
    _, job = start_contest(guest)
    sections = "[action shed]\nlisten = 127.0.0.1:9751\n[action taint]\n[action evict]\n[action notify]"

    reliefd.start(contest_config("notify, shed, taint, evict, freeze", sections=sections))

    reliefd.wait_event(event="action", action="freeze", target=job.cgroup)
    assert [(entry["action"], entry["result"]) for entry in reliefd.events(event="skipped")] == [
        ("notify", "unavailable"),
        ("shed", "unavailable"),
        ("taint", "unavailable"),
        ("evict", "not-a-pod"),
    ]
    assert "enable --now relief-gateway" in reliefctl.words("status")
    finds_link = "test -e /run/reliefd/private/link/socket"
    guest.run(finds_link)
    assert guest.run(f"setpriv --reuid 65534 {finds_link}", check=False).status != 0


def test_webhook_is_told_from_the_sandbox(guest, reliefd, reliefctl):
    start_receiver(guest)
    guest.write("/etc/reliefd/page.url", "http://127.0.0.1:8000/s3cret\n")
    config = examples("gateway.md", "ini")[0]
    reliefd.start(role_config("server", f"[group protected]\ncgroups += web.service\n{config}"))
    start_gateway(guest)

    web, job = start_contest(guest)

    entry = reliefd.wait_event(event="action", action="webhook", result="ok")
    posted = json.loads(guest.read("/run/posted"))
    assert (posted["incident"], posted["sufferer"], posted["target"]) == (
        entry["incident"],
        web.cgroup,
        job.cgroup,
    )
    assert not job.holds()
    reliefd.stop()
    assert reliefctl.json(f"replay {entry['incident']}")["difference"] is None
    assert (
        "s3cret"
        not in guest.run(
            "cat /var/lib/reliefd/incidents/*.frames | grep -o 'url[-a-z]* = [^ ]*'; "
            "journalctl -o export -u 'relief*'"
        ).stdout
    )


@pytest.mark.slow
def test_slow_server_does_not_delay_the_next_step(guest, reliefd):
    start_receiver(guest)
    reliefd.start(
        contest_config(
            "webhook, freeze", sections="[action webhook]\nurl = http://127.0.0.1:8000/slow\ntimeout = 5min"
        )
    )
    start_gateway(guest)

    _, job = start_contest(guest)

    reliefd.wait_event(event="action", action="freeze", target=job.cgroup)
    guest.wait_until(lambda: guest.read("/run/posted"), 60, "the request")
    assert not reliefd.events(action="webhook")
    guest.run("systemctl kill --signal KILL relief-gateway.service")
    assert "went away" in reliefd.wait_event(action="webhook", result="failed").message


@pytest.mark.slow
def test_rogue_gateway_changes_nothing(guest, reliefd):
    reliefd.start(contest_config("freeze"))
    guest.start_unit(
        "rogue.service",
        ["taskset", "--cpu-list", "1", "python3", "-c", ROGUE],
        properties={"Restart": "always"},
    )
    guest.wait_until(lambda: reliefd.status()["gateway"] == "connected", 60, "the rogue")

    _, job = start_contest(guest)

    reliefd.wait_event(event="action", action="freeze", result="ok")
    time.sleep(3)
    assert job.is_frozen() and not reliefd.events(result=("failed", "paused"))


@pytest.mark.slow
def test_cooperating_service_is_asked_first(guest, reliefd):
    config = contest_config("notify, freeze", sections=examples("gateway.md", "ini")[1])
    reliefd.start(config)
    settings = {"Environment": "MEMORY_PRESSURE_WATCH=/run/reliefd/memory-pressure", "User": "nobody"}
    guest.start_unit("cache.service", ["python3", "-c", COOPERATOR], properties=settings)
    wait_file(guest, "/dev/shm/listening")
    reliefd.reload(config)

    start_contest(guest)

    reliefd.wait_event(event="action", action="freeze")
    assert [entry["action"] for entry in reliefd.events(event="action")] == ["notify", "freeze"]
    wait_file(guest, "/dev/shm/asked")


@pytest.mark.slow
def test_pods_are_known_by_name(guest, reliefd, reliefctl):
    """web-1 is Burstable and vault's pod BestEffort: only their names protect them."""
    config = examples("kubernetes.md", "ini")[0].replace("vault/*", "shop/vault")
    reliefd.start(role_config("kubernetes", config))
    web = start_named_pod(
        guest, "web-1", "1" * 32, "burstable", "taskset --cpu-list 0 spin --threads 1".split()
    )
    vault = start_named_pod(guest, "vault", "2" * 32, "besteffort", SPINNERS.split())
    wait_starved(web)
    spared = reliefd.wait_event(event=("incident", "update"), rule="cpu", pod="shop/vault")
    assert spared["result"] == "not-a-target" and not vault.holds()
    vault.stop()

    job = start_named_pod(guest, "job", "3" * 32, "besteffort", SPINNERS.split())

    step = reliefd.wait_event(event="action", action="throttle", target=job.cgroup)
    assert (step["pod"], step["container"]) == ("shop/job", "app")
    assert "container:app of pod:shop/job" in step.message and "pod:shop/job" in reliefctl.words("status")
    assert "pod:shop/web-1" in reliefctl.text("top")
    guest.run("reliefctl release pod:shop/job")
    guest.wait_until(lambda: not job.holds(), 30, "the release")
    reliefd.stop()
    assert reliefctl.json(f"replay {step['incident']}")["difference"] is None
