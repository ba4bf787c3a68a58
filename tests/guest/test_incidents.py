"""Each incident shows its trouble without reliefd, and ends well with the short configuration."""

import pytest

from harness.incidents import INCIDENTS, Outcome

SHORT = ("flood", "spike")
ENDING_ACTIONS = ("terminate", "kill")

# Long enough for the batch job to reach its size and sit there.
CALM_SECONDS = 12


def incidents(*outcomes, others=pytest.mark.portable):
    cases = [
        pytest.param(incident, id=name, marks=pytest.mark.short if name in SHORT else others)
        for name, incident in INCIDENTS.items()
        if incident.outcome in outcomes
    ]
    return pytest.mark.parametrize("incident", cases)


def play(incident, guest, reliefd=None):
    web = incident.start_web(guest)
    if reliefd:
        reliefd.start()
        web.wait_healthy(2)
    return web, incident.start_batch(guest)


def assert_explained(action, incident):
    assert action["cause"] == incident.cause
    assert action["mode"] == "enforce"
    assert action["confirmed_by"] in ("ebpf", "psi")
    assert action["incident"] and action["rule"] and action["result"]
    assert action.fields["MESSAGE_ID"]


def assert_nobody_else_harmed(guest, reliefd, web, batch):
    assert {action.targets for action in reliefd.events(event="action")} == {(batch.cgroup,)}
    assert web.unit.is_running()
    assert not guest.oom_kills()


@incidents(Outcome.ENDED, Outcome.THROTTLED, others=pytest.mark.slow)
def test_trouble_without_reliefd(guest, incident):
    web, _ = play(incident, guest)

    if incident.ends_in_oom_kill:
        guest.wait_until(guest.oom_kills, 180, "the kernel's OOM killer")
    else:
        web.wait_bad(5)


@incidents(Outcome.UNTOUCHED, others=pytest.mark.slow)
def test_no_trouble_without_reliefd(guest, incident):
    web, batch = play(incident, guest)

    web.wait_healthy(CALM_SECONDS)
    assert batch.is_running()


@incidents(Outcome.ENDED)
def test_batch_is_ended(guest, reliefd, incident):
    web, batch = play(incident, guest, reliefd)

    batch.wait_ended(timeout=120)
    assert not guest.oom_kills()
    assert_explained(reliefd.wait_event(event="action", action=ENDING_ACTIONS, target=batch.cgroup), incident)
    web.wait_healthy(5)
    assert_nobody_else_harmed(guest, reliefd, web, batch)


@incidents(Outcome.THROTTLED)
def test_batch_is_throttled_then_released(guest, reliefd, incident):
    web, batch = play(incident, guest, reliefd)

    throttle = reliefd.wait_event(event="action", action="throttle", target=batch.cgroup)
    assert_explained(throttle, incident)
    assert throttle["sufferer"] == web.unit.cgroup
    web.wait_healthy(5)
    batch.wait_progress()
    guest.wait_until(batch.holds, 60, "a hold on batch")
    assert_nobody_else_harmed(guest, reliefd, web, batch)

    stop_time = guest.now()
    web.stop()
    reliefd.wait_event(event="released", target=batch.cgroup, since=stop_time, timeout=180)
    guest.wait_until(lambda: not batch.holds(), 120, "batch's knobs to be restored")
    batch.wait_progress()
    assert not reliefd.events(event="action", action=ENDING_ACTIONS)


@incidents(Outcome.UNTOUCHED)
def test_batch_is_left_alone(guest, reliefd, incident):
    web, batch = play(incident, guest, reliefd)

    web.wait_healthy(CALM_SECONDS)
    assert reliefd.pid() != 0
    assert not reliefd.events(event="action")
    assert batch.is_running()
    assert not batch.holds()
