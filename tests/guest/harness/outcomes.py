"""What the field scenarios require of reliefd, whatever the trouble."""

from .reliefd import Entry, Reliefd
from .unit import Unit
from .web import Web

ENDING_ACTIONS = ("terminate", "kill")

# Several times what a rule takes to decide, or to go from one step to the next.
QUIET_SECONDS = 6


def stay_quiet(reliefd: Reliefd) -> None:
    """Gives reliefd the time to make a mistake."""
    guest = reliefd.guest
    end_time = guest.now() + QUIET_SECONDS
    guest.wait_until(lambda: guest.now() > end_time, 10 * QUIET_SECONDS, "the guest's clock")


def assert_no_action(reliefd: Reliefd, *bystanders: Unit) -> None:
    stay_quiet(reliefd)
    assert reliefd.pid() != 0, "reliefd has died"
    assert not reliefd.events(event="action"), "reliefd acted"
    assert not reliefd.guest.oom_kills(), "the kernel's OOM killer ran"
    _assert_running(*bystanders)


def assert_only_culprit_touched(reliefd: Reliefd, culprit: Unit, *bystanders: Unit) -> None:
    """Stops reliefd, to see that it leaves nothing held."""
    targets = {target for action in reliefd.events(event="action") for target in action.targets}
    assert targets == {culprit.cgroup}, f"reliefd acted on {targets}"
    assert not reliefd.guest.oom_kills(), "the kernel's OOM killer ran"
    _assert_running(*bystanders)

    reliefd.stop()
    for unit in (culprit, *bystanders):
        assert not unit.holds(), f"{unit.name} is left with {unit.holds()}"


def targets_of(reliefd: Reliefd, *actions: str) -> set[str]:
    """The cgroups on which one of these steps was taken."""
    return {target for entry in reliefd.events(event="action", action=actions) for target in entry.targets}


def assert_one_incident(reliefd: Reliefd, cause: str) -> None:
    incidents = reliefd.events(event="incident", cause=cause)
    assert len(incidents) == 1, f"{len(incidents)} incidents of {cause}"
    assert {entry["incident"] for entry in reliefd.events(event="action", cause=cause)} <= {
        incidents[0]["incident"]
    }


def assert_nobody_ended(reliefd: Reliefd) -> None:
    assert not targets_of(reliefd, *ENDING_ACTIONS), "reliefd ended a workload"
    assert not reliefd.guest.oom_kills(), "the kernel's OOM killer ran"


def assert_prompt(action: Entry, web: Web, since: float, seconds: int) -> None:
    """The stall is dated by what web's users saw."""
    suffered = [second for second in web.seconds(since) if second.bad and second.end_time <= action.time]
    assert len(suffered) <= seconds, f"web had {len(suffered)} bad seconds before the first action"


def _assert_running(*units: Unit) -> None:
    for unit in units:
        assert unit.is_running() and not unit.is_frozen(), f"{unit.name} was ended or frozen"
