"""reliefctl on the kept records, and its command line. No run asks a daemon."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
RELIEFCTL = Path(os.environ.get("RELIEFD_BUILD_DIR", TOP / "build/sanitize")) / "tools/reliefctl/reliefctl"
KEPT = Path(__file__).with_name("records")
JOB = "/batch.slice/job.service"


@pytest.fixture
def story(tmp_path):
    for path in KEPT.glob("000001-*"):
        shutil.copy(path, tmp_path)
    return min(tmp_path.glob("*.jsonl"))


@pytest.fixture
def crowd(tmp_path):
    """24 jobs get a budget on their parent, which is checked twice and then eased 12 times."""
    return Path(shutil.copy(next(KEPT.glob("000004-*.jsonl")), tmp_path))


def reliefctl(story, *arguments):
    return subprocess.run(
        [RELIEFCTL, *arguments, "--directory", story.parent], capture_output=True, text=True
    )


def incident_id(story):
    return story.stem.split("-")[1]


def assert_has_facts(found, expected):
    """A later release may add keys, and nothing else."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_has_facts(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_has_facts(*pair)
    else:
        assert found == expected


@pytest.mark.parametrize("facts", sorted(KEPT.glob("*.explain.json")), ids=lambda path: path.name[:6])
def test_records_of_version_1_give_the_facts_that_their_release_gave(facts, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    expected = json.loads(facts.read_text())
    listed = json.loads((KEPT / "incidents.json").read_text())["incidents"]

    def report(*arguments):
        return json.loads(reliefctl(facts, *arguments, "--json").stdout)

    assert_has_facts(report("explain", expected["incident"]), expected)
    assert_has_facts(report("incidents")["incidents"][: len(listed)], listed)
    replay = report("replay", expected["incident"])
    assert replay["frames"] > 1 and not replay["torn"] and not replay["checkpoint"]
    assert replay["conclusive"] == bool(replay["same_decisions"] or replay["difference"]["replayed"])
    assert "no checkpoint" in reliefctl(facts, "replay", expected["incident"]).stdout


def test_explanation_has_each_stage_and_fits_the_screen(story):
    report = json.loads(reliefctl(story, "explain", incident_id(story)[:4].upper(), "--json").stdout)

    stages = [entry.get("event", entry["stage"]) for entry in report["timeline"]]
    assert stages[:5] == ["trigger", "confirmation", "diagnosis", "blame", "action"]
    assert stages[-2:] == ["released", "resolved"]
    assert (report["cause"], report["target"], report["outcome"]) == ("io", JOB, "throttle")
    assert report["chart"]["share_after"] < report["chart"]["share_before"] / 2
    for command in (["explain", "last"], ["incidents"], ["replay", "last"], ["--help"]):
        assert 40 < max(map(len, reliefctl(story, *command).stdout.splitlines())) <= 80


def explained(log):
    return json.loads(reliefctl(log, "explain", "last", "--json").stdout)


def steps_of(report):
    return [entry for entry in report["timeline"] if "helped" in entry]


def test_explanation_lists_the_set_and_folds_its_budget(crowd):
    report, text = explained(crowd), reliefctl(crowd, "explain", "last").stdout
    members = [JOB, *(f"/batch.slice/job{number}.service" for number in range(1, 24))]

    assert report["target"] == JOB and report["targets"] == report["culprits"] == members
    assert all(f"  {member}\n" in text for member in members)
    assert [(step["helped"], step["budget_parent"]) for step in steps_of(report)] == [(True, "/batch.slice")]
    assert [entry["changes"] for entry in report["timeline"] if entry.get("minor")] == [12]
    assert "It helped." in text and "Changed the budget 12 times" in text
    assert report["advice"][0]["command"].startswith("systemctl set-property batch.slice ")
    assert "+23" in reliefctl(crowd, "incidents").stdout
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    "reason, helped", [("NO_EFFECT", False), ("BACKFIRED", False), ("NO_BITE", False), ("UNCLEAR", None)]
)
def test_limit_that_was_not_seen_to_help_is_not_advised(crowd, reason, helped):
    crowd.write_text(crowd.read_text().replace("HELPED", reason))

    report = explained(crowd)

    assert [step["helped"] for step in steps_of(report)] == [helped]
    assert ("It did not help" in reliefctl(crowd, "explain", "last").stdout) == (helped is False)
    assert "not seen to help" in report["advice"][0]["message"]
    assert "IOPSMax" not in json.dumps(report["advice"])


def test_divided_budget_is_not_advised_for_the_chief_alone(crowd):
    crowd.write_text(crowd.read_text().replace('"n_targets":25', '"n_targets":24'))

    advice = explained(crowd)["advice"][0]

    assert "and 23 more in one slice" in advice["message"] and "command" not in advice


def test_one_check_answers_for_each_ending_of_a_crowd(crowd):
    lines = crowd.read_text().replace('"throttle"', '"kill"').splitlines(True)
    first = next(index for index, line in enumerate(lines) if '"type":"action"' in line)
    lines.insert(first, lines[first].replace('"n_targets":25,', "").replace(JOB, "/other.service"))
    crowd.write_text("".join(lines))

    steps = steps_of(explained(crowd))

    assert [(step["target"], step["helped"]) for step in steps] == [("/other.service", True), (JOB, True)]


def test_readme_shows_the_real_output(story):
    explanation = reliefctl(story, "explain", incident_id(story)).stdout

    # The first line has the local time.
    assert explanation.split("\n", 1)[1] in (TOP / "README.md").read_text()


@pytest.mark.parametrize("name", ["a\\u001b[2J\\u00ff'\\\"$(b).service", "x" * 400 + ".service"])
def test_names_stay_text_and_out_of_commands(story, name):
    story.write_text(story.read_text().replace("job.service", name))

    for command in (["explain", "last"], ["incidents"]):
        output = reliefctl(story, *command).stdout
        assert "cause" in output.lower()
        assert all(line.isascii() and line.isprintable() and len(line) <= 80 for line in output.splitlines())
    advice = explained(story)["advice"]
    assert advice and not any("command" in item for item in advice)


def test_advice_never_caps_memory_below_what_is_held(story):
    lines = [line for line in story.read_text().splitlines(True) if '"has_action":true' not in line]
    story.write_text("".join(lines).replace('"cause":"io"', '"cause":"memory"'))

    advice = json.loads(reliefctl(story, "explain", "last", "--json").stdout)["advice"]

    assert "MemoryMax=" in advice[0]["message"]
    assert not any("MemoryMax=" in item.get("command", "") for item in advice)


def dated(lines, minutes_ago):
    opening = json.loads(lines[0])
    opening[2]["realtime_usec"] = int((time.time() - 60 * minutes_ago) * 1e6)
    return json.dumps(opening) + "\n" + "".join(lines[1:])


def add_later_incident(story, minutes):
    """It leads to no step, and was a minute ago."""
    lines = story.read_text().splitlines(True)
    story.write_text(dated(lines, minutes + 1))
    text = dated([line for line in lines if '"has_action":true' not in line], 1)
    story.with_name("000900-00000000000000aa.jsonl").write_text(text.replace("job.service", "other.service"))


@pytest.mark.parametrize("minutes, culprit", [(1, JOB), (120, "/batch.slice/other.service")])
def test_last_is_the_rescue_while_that_is_recent(story, minutes, culprit):
    add_later_incident(story, minutes)

    assert explained(story)["target"] == culprit


def test_summary_adds_up_each_trouble(story):
    add_later_incident(story, 1)
    shutil.copy(story, story.with_name("000800-00000000000000ab.jsonl"))

    twice, once = json.loads(reliefctl(story, "incidents", "--summary", "--json").stdout)["troubles"]
    text = reliefctl(story, "incidents", "--summary").stdout

    assert (twice["sufferer"], twice["culprit"], twice["incidents"]) == ("web.service", "job.service", 2)
    assert twice["outcomes"] == {"took the step throttle": 2} and once["steps_taken"] == 0
    assert 500_000 < once["stalled_usec"] == twice["stalled_usec"] / 2 < 3_000_000
    assert "in 2 incidents, because job.service took the disk" in " ".join(text.split())
    assert text.endswith(f"reliefctl explain {incident_id(story)[:6]}\n")
    assert max(map(len, text.splitlines())) <= 80
    assert "No incident" in reliefctl(story, "incidents", "--summary", "--for", "1s").stdout


def test_list_breaks_no_name(story):
    name = "a-rather-long-name-of-a-nightly-job@production-eu.service"
    story.write_text(story.read_text().replace("job.service", name))

    assert name in reliefctl(story, "incidents").stdout


def test_torn_record_does_not_hide_the_others(story):
    story.with_name("000900-00000000000000aa.jsonl").write_text('["opening",0,{"vers')
    story.with_name("000901-00000000000000ab.jsonl").write_text('["opening",0,{"version":99,"news":1}]\n')

    listing = reliefctl(story, "incidents")

    assert listing.returncode == 0 and incident_id(story)[:6] in listing.stdout
    assert "it is torn" in listing.stderr and "a later release" in listing.stderr
    assert "Give more of the ID" in reliefctl(story, "explain", "0000").stderr


def test_replay_with_a_mistaken_configuration_or_no_frames(story):
    config = story.with_name("new.ini")
    config.write_text("[daemon]\nmood = enforce\n")
    assert f"{config}:2:" in reliefctl(story, "replay", "last", "--config", config).stderr

    story.with_suffix(".frames").write_text('["config",0,{"te')
    assert "frames are torn" in reliefctl(story, "replay", "last").stderr

    story.with_suffix(".frames").unlink()
    assert "have made way" in reliefctl(story, "replay", "last").stderr


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["explain", "zz"], 1, '"reliefctl incidents" lists them'),
        (["explain"], 64, "takes an incident's ID"),
        (["explian", "last"], 64, "no command"),
        (["explain", "last", "--for", "5s"], 64, "takes no --for"),
        (["setup", "--batch", "a\nmode = enforce"], 64, "not one name"),
        (["incidents", "--for", "5"], 64, "needs a unit"),
    ],
)
def test_mistakes_name_the_remedy(story, arguments, status, words):
    result = reliefctl(story, *arguments)

    assert result.returncode == status and words in result.stderr
