"""A configuration that follows the manual of release 0.1.0 still loads, and its commands are there."""

import re

import pytest

from harness.release import DOCUMENTED, FIXTURES, assert_kept, withdrawn
from test_check import reliefd
from test_manual import words_of_help

EXAMPLES = [FIXTURES / "spellings.ini", *sorted(FIXTURES.glob("examples/*.ini"))]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_released_example_loads(example):
    result = reliefd("--check", "--config", example)

    mistakes = [line for line in result.stderr.splitlines() if ": warning: " not in line]
    assert [line for line in mistakes if withdrawn().isdisjoint(re.findall(r"[\w-]+", line))] == []
    assert result.returncode == (1 if mistakes else 0)


@pytest.mark.parametrize("program", DOCUMENTED["commands"])
def test_released_commands_and_options_are_offered(program):
    assert_kept(DOCUMENTED["commands"][program], words_of_help(program), program)
