"""The cheapest incident there is, for tests of what reliefd does rather than of what it decides.

web and the job spin on the first CPU, which leaves the second to the test's commands.
"""

from collections.abc import Mapping, Sequence

from .guest import Guest
from .unit import Unit

SPINNERS = "taskset --cpu-list 0 spin --threads 4"


def contest_config(
    steps: str,
    rule_keys: str = "",
    sections: str = "",
    *,
    protected: str = "web.service",
    batch: str = "batch.slice/*",
    release_after: str = "5min",
) -> str:
    """One rule of the test's own takes the place of the role's cpu rule, and holds on for long."""
    return f"""\
[daemon]
mode = enforce

[group protected]
cgroups += {protected}

[group batch]
cgroups += {batch}

[rule cpu]
mode = off

[rule contest]
watch = @protected
when = cpu some 150ms/500ms
targets = @batch
steps = {steps}
release-after = {release_after}
{rule_keys}

{sections}
"""


def start_contestant(guest: Guest) -> Unit:
    return guest.start_unit("web.service", "taskset --cpu-list 0 spin --threads 1".split())


def start_rival(
    guest: Guest,
    argv: Sequence[str] = tuple(SPINNERS.split()),
    properties: Mapping[str, str] | None = None,
    name: str = "job.service",
) -> Unit:
    return guest.start_unit(name, argv, "batch.slice", properties)


def start_contest(guest: Guest) -> tuple[Unit, Unit]:
    """Returns web and the job, once web is seen to be starved."""
    web, job = start_contestant(guest), start_rival(guest)
    wait_starved(web)
    return web, job


def wait_starved(web: Unit) -> None:
    web.guest.wait_until(lambda: web.guest.stall_share("cpu", web, 0.5) > 0.4, 30, "web to wait for the CPU")
