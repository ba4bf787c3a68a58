"""The link is private to a release."""

import os

import pytest


@pytest.mark.parametrize("settings", [{"version": 1}, {"release": "99.0.0"}], ids=["0.1.0", "later"])
def test_daemon_of_another_release_is_not_served(link, program, settings):
    link.start(program)

    link.send(type="settings", actions={}, **settings)

    assert link.process.wait(60) == os.EX_PROTOCOL
    assert "Upgrade the two together" in link.log.read_text()
