import itertools
import threading
import time

import pytest

from harness.cluster import make_certificate
from harness.servers import free_port, wait_until
from harness.stand_ins import scripted_server


def start(link, program, url, timeout_usec=5_000_000):
    link.start(
        program,
        actions={"page": {"type": "webhook", "url": f"{url}/hook/s3cret", "timeout_usec": timeout_usec}},
    )


@pytest.mark.parametrize(
    "statuses, outcome",
    [
        ([204], "done"),
        ([503, 200], "done"),
        ([500, 429, 500], "failed"),
        ([403], "failed"),
        ([302], "failed"),
    ],
)
def test_only_what_may_pass_is_tried_again(link, program, statuses, outcome):
    answers = iter(statuses)
    with scripted_server(lambda _: (next(answers), [])) as (url, requests):
        start(link, program, url)

        result = link.order("page", target='/a"b')

    assert result[0] == outcome and (outcome == "done" or str(statuses[-1]) in result[1])
    assert [(request.method, request.path) for request in requests] == [("POST", "/hook/s3cret")] * len(
        statuses
    )
    assert requests[0].body.items() >= {"version": 1, "target": '/a"b', "message": "Why."}.items()


def test_endless_reply_is_not_read(link, program):
    with scripted_server(lambda _: (200, itertools.repeat(b"x" * 4096))) as (url, _):
        start(link, program, url)
        assert link.order("page") == ("done", "")


def test_slow_receiver_costs_its_timeout(link, program):
    with scripted_server(lambda _: (time.sleep(30), (200, []))[1]) as (url, _):
        start(link, program, url, timeout_usec=200_000)
        assert link.order("page") == ("failed", "Timeout was reached; tried 3 times")


def test_unknown_certificate_is_refused_and_the_url_stays_secret(link, program, tmp_path):
    with scripted_server(lambda _: (200, []), make_certificate(tmp_path, "stranger")) as (url, requests):
        start(link, program, url)
        outcome, detail = link.order("page")

    assert outcome == "failed" and "certificate" in detail and not requests
    assert "s3cret" not in detail + link.log.read_text()


@pytest.mark.parametrize("port", ["99999", "s3cret", None], ids=["port-too-high", "no-number", "closed"])
def test_no_error_repeats_the_url(link, program, port):
    start(link, program, f"http://s3cret:s3cret@127.0.0.1:{port or free_port()}")

    outcome, detail = link.order("page")

    told = detail + link.log.read_text()
    assert outcome == "failed" and "s3cret" not in told and "127.0.0.1" not in told


def test_queue_is_bounded_and_other_actions_go_on(link, program):
    released = threading.Event()
    with scripted_server(lambda _: (released.wait(), (200, []))[1]) as (url, requests):
        page = {"type": "webhook", "url": url, "timeout_usec": 60_000_000}
        link.start(
            program, actions={"page": page, "shed": {"type": "shed", "listen": f"127.0.0.1:{free_port()}"}}
        )

        tokens = [link.send_order("page") for _ in range(33)]
        assert link.result(tokens[-1]) == ("failed", "too many requests are waiting")
        assert link.order("shed") == ("done", "")
        wait_until(lambda: requests, "the first request")
        released.set()
        assert {link.result(token)[0] for token in tokens[:-1]} == {"done"}
