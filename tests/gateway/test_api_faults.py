"""An API server that misbehaves."""

import itertools
import time

import pytest

from harness.cluster import make_certificate
from harness.servers import free_port
from harness.stand_ins import scripted_server

TOKEN = "t0ken-of-the-gateway"
ACTIONS = {"evict": {"type": "evict"}, "taint": {"type": "taint", "key": "a/b", "effect": "NoSchedule"}}


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"), "apiserver")


@pytest.fixture
def start(link, program, identity, tmp_path):
    def start(url, **changes):
        (tmp_path / "token").write_text(f"{TOKEN}\n")
        kubernetes = {"api": url, "node": "n", "token_file": f"{tmp_path}/token", "ca_file": str(identity[0])}
        link.start(program, actions=ACTIONS, kubernetes=kubernetes | changes)

    return start


FAULTS = {
    **{
        f"answered {status}: no": lambda _, status=status: (status, {"kind": "Status", "message": "no"})
        for status in (401, 403, 409, 429, 500)
    },
    "answered 400": lambda request: (400, {"kind": "Status", "message": request.authorization}),
    r"answered 503: \x1b[2J\xc3\xa9": lambda _: (503, {"message": "\x1b[2Jé"}),
    "answered 307": lambda _: (307, []),
    "over 512 KiB": lambda _: (200, itertools.repeat(b" " * 4096)),
    "malformed": lambda _: (200, [b'{"kind": "Sta']),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_is_one_clear_answer(link, start, identity, fault):
    with scripted_server(FAULTS[fault], identity) as (url, requests):
        start(url)
        results = [link.order("evict", "uid", pod="shop/job"), link.order("taint")]

    assert [(outcome, detail.endswith(fault)) for outcome, detail in results] == [("failed", True)] * 2
    assert {request.authorization for request in requests} == {f"Bearer {TOKEN}"}
    log = link.log.read_text()
    assert TOKEN not in log and log.count("Cannot") - log.count("Cannot watch") <= 1
    assert log.count("Cannot watch") <= 1


def test_server_that_is_down(link, start):
    start(f"https://127.0.0.1:{free_port()}")
    assert link.order("taint") == ("failed", "the API server: Couldn't connect to server")


@pytest.mark.slow
def test_slow_server_costs_its_timeout(link, start, identity):
    with scripted_server(lambda _: (200, (time.sleep(1) or b" " for _ in itertools.count())), identity) as (
        url,
        _,
    ):
        start(url)
        assert link.order("evict", "uid", pod="shop/job") == ("failed", "the API server: Timeout was reached")


@pytest.mark.parametrize("is_plain", [False, True], ids=["another certificate", "no TLS"])
def test_token_goes_only_to_a_verified_server(link, start, tmp_path, is_plain):
    stranger = None if is_plain else make_certificate(tmp_path, "stranger")
    with scripted_server(lambda _: (201, {"kind": "Status"}), stranger) as (url, requests):
        start(url)
        assert link.order("evict", "uid", pod="shop/job")[0] == "failed"
    assert not requests


@pytest.mark.parametrize("pod", ["shop/../../nodes/n", "shop/a?dryRun=All", "../a", "shop/", ""])
def test_name_cannot_change_the_url(link, start, identity, pod):
    with scripted_server(lambda _: (201, {"kind": "Status"}), identity) as (url, requests):
        start(url)
        assert link.order("evict", "uid", pod=pod)[0] == "unavailable"
    assert "POST" not in {request.method for request in requests}


def test_missing_settings_are_named(link, start):
    start(f"https://127.0.0.1:{free_port()}", token_file="/no/such/token")
    assert link.order("taint") == ("failed", "/no/such/token: No such file or directory")
    link.configure(actions=ACTIONS, kubernetes={})
    assert link.order("evict", "uid", pod="shop/job") == (
        "unavailable",
        "this is no pod, and [kubernetes] sets no api",
    )
