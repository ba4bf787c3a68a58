"""The metrics server's text and limits. In tests/guest/test_metrics.py, Prometheus scrapes real figures."""

import socket
import subprocess
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from harness.census import census, workload
from harness.cache import REPOSITORY, run_tool
from harness.prometheus import prometheus_program
from harness.servers import free_port, wait_until


def get(port):
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics", timeout=30) as reply:
        return reply.read().decode()


@pytest.fixture
def port(link, program):
    port = free_port()
    link.census = census([workload(number) for number in range(1000)])
    link.start(program, metrics=f"127.0.0.1:{port}")
    wait_until(lambda: "relief_up 1" in get(port), "the metrics")
    return port


def test_alert_rules_pass_their_tests():
    assert "SUCCESS" in run_tool(
        prometheus_program("promtool"), "test", "rules", REPOSITORY / "tests/gateway/alerts_test.yml"
    )


def test_names_stay_text(link, port):
    link.census = census([['/a"} 1\\x0a\\', "", 'b"', [1] * 6, 2, 3, 4, 2, True]])

    page = wait_until(lambda: "relief_blamed{" in (page := get(port)) and page, "the new census")

    assert r'relief_blamed{cgroup="/a\"} 1\\x0a\\",container="b\"",cause="io"} 1' in page.splitlines()
    subprocess.run([prometheus_program("promtool"), "check", "metrics"], input=page.encode(), check=True)


def test_flood_of_scrapes_asks_reliefd_once_a_second(link, port):
    before, start = len(link.reports), time.monotonic()

    pages = [get(port) for _ in range(30)]

    assert len(link.reports) - before <= time.monotonic() - start + 1
    assert 'namespace="shop",pod="web-999",container="app",resource="io",kind="full"} 1.500999\n' in pages[-1]


@pytest.mark.parametrize("how", ["silent", "dead"])
def test_daemon_that_does_not_answer_is_down(link, port, how):
    link.census = None
    if how == "dead":
        link.die()

    wait_until(lambda: get(port).endswith("relief_up 0\n"), "reliefd to be down")


@pytest.mark.parametrize(
    "request_line, status",
    [("GET /", 404), ("POST /metrics", 405), ("GET /" + "x" * 20000, 414)],
    ids=["path", "method", "size"],
)
def test_other_requests_are_refused(port, request_line, status):
    with socket.create_connection(("127.0.0.1", port), timeout=30) as client:
        client.sendall(f"{request_line} HTTP/1.0\r\n\r\n".encode())

        assert client.recv(12).split()[1:] == [str(status).encode()]
    assert "relief_up 1" in get(port)


def test_trickling_clients_are_few_and_do_not_last(port):
    def is_open(client):
        with suppress(OSError):
            return client.send(b"x")

    with ExitStack() as stack:
        clients = [
            stack.enter_context(
                socket.create_connection(("127.0.0.1", port), source_address=("127.0.0.2", 0))
            )
            for _ in range(40)
        ]
        wait_until(
            lambda: sum(bool(is_open(client)) for client in clients) == 8, "all but eight to be refused"
        )
        assert "relief_up 1" in get(port)
        wait_until(lambda: not any([is_open(client) for client in clients]), "the rest to be ended")


def test_nothing_listens_unless_configured(link, port):
    link.configure()

    def sockets():
        return [
            path
            for path in Path(f"/proc/{link.process.pid}/fd").iterdir()
            if "socket" in str(path.readlink())
        ]

    wait_until(lambda: len(sockets()) == 1, "only the link to be left")
