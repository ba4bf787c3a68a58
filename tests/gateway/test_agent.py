"""What the agent says. tests/guest/test_haproxy.py has HAProxy listen."""

import socket

import pytest

from harness.servers import free_port, wait_until


@pytest.fixture
def port():
    return free_port()


def actions(port):
    return {"shed": {"type": "shed", "listen": f"127.0.0.1:{port}"}}


def says(port):
    with socket.create_connection(("127.0.0.1", port), timeout=10) as check:
        return check.recv(100)


def wait_to_hear(port, line):
    wait_until(lambda: says(port) == line, f"the agent to say {line}")


@pytest.mark.parametrize("how", ["release", "daemon dies", "action is removed", "gateway is stopped"])
def test_full_weight_is_said_however_the_hold_ends(link, program, port, how):
    link.start(program, {"shed": 25}, actions=actions(port))
    wait_to_hear(port, b"25%\n")

    if how == "daemon dies":
        link.die()
    elif how == "gateway is stopped":
        link.process.terminate()
    else:
        link.configure(actions=actions(port) if how == "release" else {})
        link.hold({})

    wait_to_hear(port, b"100%\n")
    if how == "gateway is stopped":
        assert link.process.wait(30) == 0


def test_taken_port_fails_the_step_until_it_is_free(link, program, port):
    with socket.create_server(("127.0.0.1", port)):
        link.start(program, actions=actions(port))
        assert link.order("shed") == ("failed", f"127.0.0.1:{port}: Address already in use")

    wait_to_hear(port, b"100%\n")
    assert link.log.read_text().count("Cannot listen") == 1
