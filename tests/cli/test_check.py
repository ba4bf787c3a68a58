"""reliefd's command line. Every run has --check, --help or --version, so the daemon never starts."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness.examples import PAGES, blocks

TOP = Path(__file__).resolve().parents[2]
RELIEFD = Path(os.environ.get("RELIEFD_BUILD_DIR", TOP / "build/sanitize")).resolve() / "daemon/reliefd"

SHORT = """\
[daemon]
role = server
mode = enforce

[group protected]
cgroups += web.service, postgresql*.service

[group batch]
cgroups += batch.slice/*
allow = throttle, freeze
"""


def reliefd(*arguments, cwd=None):
    return subprocess.run([RELIEFD, *arguments], cwd=cwd, capture_output=True, text=True, timeout=60)


@pytest.fixture
def check(tmp_path):
    def run(text, *flags):
        (tmp_path / "reliefd.ini").write_text(text)
        return reliefd(*flags, "--check", "--config", "reliefd.ini", cwd=tmp_path)

    return run


def documented_examples():
    for page in PAGES:
        for number, block in enumerate(blocks(page.read_text(), "ini"), start=1):
            yield pytest.param(block, id=f"{page.name}:{number}")


def test_prints_the_merged_configuration(check):
    result = check(SHORT)

    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("[daemon]\nrole = server\nmode = enforce\n")
    assert "[group protected]\ncgroups = web.service, postgresql*.service\n" in result.stdout
    assert "[rule last-resort]\n" in result.stdout


def test_its_output_is_a_configuration(check):
    merged = check(SHORT).stdout
    again = check(merged)

    assert (again.returncode, again.stdout, again.stderr) == (0, merged, "")


def test_reads_roles_and_drop_ins_beside_the_file(tmp_path):
    for name, text in {
        "roles/own.ini": "[group batch]\ncgroups = role\n",
        "main.ini": "[daemon]\nrole = own\n[group batch]\ncgroups += main\n",
        "conf.d/10-more.ini": "[group batch]\ncgroups += drop-in\n",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    result = reliefd("--check", f"--config={tmp_path}/main.ini")

    assert result.returncode == 0
    assert "cgroups = role, main, drop-in\n" in result.stdout


def test_prints_every_mistake_and_nothing_else(check):
    result = check("[daemon]\nmode = enfroce\n\n[rule io]\nfor = 5\ntargets = @bacth\n")

    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.splitlines() == [
        "reliefd.ini:2: mode: unknown value 'enfroce'; did you mean 'enforce'?",
        "reliefd.ini:5: for: '5' needs a unit, as in 500ms, 2s or 10min",
        "reliefd.ini:6: targets: unknown group 'bacth'; did you mean 'batch'?",
    ]


def test_a_warning_does_not_fail(check):
    result = check("[group spare]\ncgroups = a.service\n")

    assert result.returncode == 0
    assert result.stderr.startswith("reliefd.ini:1: warning: ")
    assert "[group spare]\n" in result.stdout


def test_a_url_is_not_printed(check):
    valid = check("[action webhook]\nurl = https://example.com/s3cret\n")
    mistyped = check("[action webhook]\nurl = htps://example.com/s3cret\n")

    assert (valid.returncode, mistyped.returncode) == (0, 1)
    assert "s3cret" not in valid.stdout + valid.stderr + mistyped.stdout + mistyped.stderr


def test_a_named_file_must_exist(tmp_path):
    result = reliefd("--check", "--config", "absent.ini", cwd=tmp_path)

    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "absent.ini:0: cannot read the file: No such file or directory\n"


def test_fails_when_its_output_is_lost():
    with open("/dev/full", "w") as full:
        command = [RELIEFD, "--check", "--config", TOP / "config/reliefd.ini"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, timeout=60)

    assert result.returncode == 1


def test_dry_run_forces_observe(check):
    result = check(SHORT, "--dry-run")

    assert result.returncode == 0
    assert result.stdout.startswith("[daemon]\nrole = server\nmode = observe\n")


def test_the_installed_file_only_observes(check):
    result = check((TOP / "config/reliefd.ini").read_text())

    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("[daemon]\nrole = server\nmode = observe\n")


@pytest.mark.parametrize("role", sorted(path.stem for path in TOP.glob("config/roles/*.ini")))
def test_every_role_file_is_built_in(check, role):
    result = check(f"[daemon]\nrole = {role}\n")

    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("example", documented_examples())
def test_documented_example_passes(check, example):
    result = check(example)

    assert result.returncode == 0, result.stderr
    # An example may run a program, or read a file, that only its reader has.
    assert [line for line in result.stderr.splitlines() if "does not exist on this host" not in line] == []


def test_version():
    result = reliefd("--version")

    assert (result.returncode, result.stderr) == (0, "")
    assert re.match(r"reliefd \d+\.\d+\.\d+", result.stdout)


def test_help_names_every_flag():
    result = reliefd("--help")

    assert (result.returncode, result.stderr) == (0, "")
    for flag in "--config", "--dry-run", "--check", "--undo", "--version", "--help":
        assert flag in result.stdout


@pytest.mark.parametrize(
    "argument, message",
    [
        ("--frobnicate", "--frobnicate"),
        ("--config", "--config"),
        ("stray.ini", "--config FILE"),
    ],
)
def test_a_bad_argument_is_refused(argument, message):
    result = reliefd("--check", argument)

    assert (result.returncode, result.stdout) == (os.EX_USAGE, "")
    assert message in result.stderr
