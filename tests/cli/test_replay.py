import json
import re
import subprocess

import pytest
import yaml

from tests.oracle import DAY, T0, expected_counts, millis, reported_counts
from tests.servers.daemon import COMMAND
from tests.streams import MODEL, calibrated

pytestmark = pytest.mark.slow

PREDICTIONS, LABELS = calibrated(3000, days=6)


@pytest.fixture
def replay(tmp_path):
    (tmp_path / "events.jsonl").write_text("".join(json.dumps(message) + "\n" for message in LABELS + PREDICTIONS))

    def replay(*arguments, model=MODEL):
        (tmp_path / "monitor.yaml").write_text(yaml.safe_dump({"models": {"m": model}}))
        command = [*COMMAND, "replay", "-c", "monitor.yaml", "events.jsonl", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return replay


@pytest.mark.parametrize("until", [None, T0 + 4 * DAY + 1234, T0 + 9 * DAY])
def test_it_reads_up_to_the_final_now(replay, until):
    report = json.loads(replay("--json", *(["--until", str(until)] if until else [])).stdout)
    now = until or LABELS[-1]["ts"]
    read = [message for message in PREDICTIONS + LABELS if message["ts"] <= now]
    assert millis(report["now"]) == now
    assert reported_counts(report) == expected_counts(read, MODEL, now)
    assert report["input"]["predictions"] + report["input"]["labels"] == len(read)


def test_events_are_the_first_state_and_then_each_change(replay, tmp_path):
    report = json.loads(
        replay("--json", "--events", "out.jsonl", model=MODEL | {"mode": "auto", "threshold": 0.8}).stdout
    )
    events = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    events = [event for event in events if event["type"] == "threshold"]
    thresholds = [event["threshold"] for event in events]
    assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))
    assert thresholds[0] == 0.8 > 0.6 > thresholds[-1] == report["series"][0]["threshold"]
    assert all(before != after for before, after in zip(thresholds, thresholds[1:], strict=False))  # noqa: RUF007


def test_the_default_is_a_table(replay):
    window = json.loads(replay("--json").stdout)["series"][0]["windows"][2]
    line = next(line for line in replay().stdout.splitlines() if line.startswith("3d settled"))
    assert f"{window['recall']:.3f}" in line.split()


@pytest.mark.parametrize(
    ("arguments", "model", "named"),
    [
        (["--until", "soon"], MODEL, "--until soon"),
        ([], MODEL | {"buckets": "1h"}, "buckets"),
        (["gone.csv"], MODEL, "gone.csv"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(replay, arguments, model, named):
    result = replay(*arguments, model=model)
    assert (result.returncode, result.stdout) == (2, "")
    assert named in result.stderr


def test_saving_the_state_does_not_change_the_page(replay, tmp_path):
    assert replay("--html", "plain.html").returncode == 0
    assert replay("--html", "saved.html", "--save-state", "state").returncode == 0
    saved, plain = (re.sub("[0-9a-f]{32}", "NONCE", (tmp_path / f"{n}.html").read_text()) for n in ("saved", "plain"))
    assert saved.splitlines() == plain.splitlines()


@pytest.mark.parametrize(
    "arguments",
    [
        ["--html", "link"],
        ["--events", "./events.jsonl"],
        ["--events", "monitor.yaml"],
        ["--html", "x", "--events", "x"],
    ],
)
def test_an_output_never_overwrites_an_input(replay, tmp_path, arguments):
    (tmp_path / "link").hardlink_to(tmp_path / "events.jsonl")
    before = (tmp_path / "link").read_bytes()
    result = replay(*arguments)
    assert (result.returncode, (tmp_path / "events.jsonl").read_bytes()) == (2, before)
    assert "would overwrite" in result.stderr


def test_a_version_that_is_listed_keeps_its_point_and_any_name_prints_in_ascii(replay, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    rows = [f"x,{LABELS[-1]['ts']},0.5,{version}" for version in ("3.0", "4.0", "é")]
    (tmp_path / "more.csv").write_text("\n".join(["id,ts,score,version", *rows]), encoding="utf-8")
    result = replay("more.csv", model=MODEL | {"versions": {"3.0": {}}})
    assert (result.returncode, "version 4.0 is read as 4" in result.stderr, "version 3.0" in result.stderr) == (
        0,
        True,
        False,
    )


def test_one_export_whose_ids_match_nothing_is_warned_of(replay, tmp_path):
    rows = [{"id": f"a{n}", "ts": T0, "score": 0.5, "region": "eu"} for n in range(50)]
    rows += [{"id": f"A{n}", "ts": T0 + 1000, "label": 1} for n in range(50)]
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, rows)))
    [warning] = json.loads(replay("--json").stdout)["warnings"]
    assert (warning["name"], "lowercase_ids" in warning["message"]) == ("unmatched_labels", True)
