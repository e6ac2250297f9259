"""`sweep --html` and `replay --html`, opened in Chromium."""

import json
import subprocess

import numpy as np
import pytest
import yaml

from tests.oracle import DAY, T0
from tests.servers.daemon import COMMAND
from tests.streams import MODEL, calibrated, in_time_order


def run(folder, *arguments):
    return json.loads(subprocess.check_output([*COMMAND, *arguments, "--json", "--html", "page.html"], cwd=folder))


def write_scores(folder, count, scale=1):
    random = np.random.default_rng(0)
    scores = random.beta(0.6, 1.8, count)
    labels = random.random(count) < scores
    rows = "".join(
        f"{score!r},{label:d}\n" for score, label in zip((scale * scores).tolist(), labels.tolist(), strict=True)
    )
    (folder / "scores.csv").write_text(f"score,label\n{rows}")
    return scale * scores, labels


@pytest.mark.parametrize(("count", "scale", "options"), [(70, 1, []), (30_000, 850, []), (3000, 1, ["--step", "0.01"])])
def test_a_sweeps_page_is_exact_at_its_picks_and_between(tab, expect, tmp_path, count, scale, options):
    scores, labels = write_scores(tmp_path, count, scale)
    best_f1 = run(tmp_path, "sweep", "scores.csv", *options)
    costs = ["--objective", "cost", "--cost", "fn=10,fp=1", "--current", str(0.4321 * scale)]
    result = run(tmp_path, "sweep", "scores.csv", *options, *costs)
    page = tab.open((tmp_path / "page.html").as_uri())
    tab.shows_point(result["current"])
    for name, point in (("least cost", result), ("best F1", best_f1)):
        page.get_by_role("button", name=name).click()
        expect(page.get_by_label("Exact threshold")).to_have_value(str(point["threshold"]))
        tab.shows_point(point)

    page.get_by_role("slider").press("PageUp")
    flagged = scores >= float(page.get_by_label("Exact threshold").input_value())
    tab.shows(tp=f"{(flagged & labels).sum():,}", fp=f"{(flagged & ~labels).sum():,}")
    assert len(tab.figure("ROC curve")["data"][1]["x"]) < 2100


def test_a_file_of_one_class_gets_a_page_without_curves(tab, expect, tmp_path):
    (tmp_path / "scores.csv").write_text("score,label\n5,0\n5,0\n")
    run(tmp_path, "sweep", "scores.csv")
    page = tab.open((tmp_path / "page.html").as_uri())
    expect(page.get_by_text("They need both positive and negative labels")).to_be_visible()
    assert [trace["name"] for trace in tab.figure("Scores by class")["data"]] == ["negatives"]


def test_a_replays_page_has_the_backtest_and_all_of_the_time(tab, expect, tmp_path):
    model = MODEL | {"objective": "cost", "costs": {"fn": 10, "fp": 1}}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump({"models": {"m": model}}))
    (tmp_path / "e.jsonl").write_text("\n".join(map(json.dumps, in_time_order(*calibrated(6000, days=12)))))
    (backtest,) = run(tmp_path, "replay", "-c", "c.yaml", "e.jsonl")["backtest"]
    page = tab.open((tmp_path / "page.html").as_uri(), "time")
    for name, key in (("As recommended", "followed"), ("Fixed at 0.5", "fixed"), ("Best in hindsight", "hindsight")):
        expect(page.get_by_role("row", name=name)).to_contain_text(f"{backtest[key]['cost']:,.0f}")
    start, end = map(np.datetime64, tab.figure("Precision and recall over time")["layout"]["xaxis"]["range"])
    assert end - start >= np.timedelta64(12, "D")


def test_a_replay_keeps_a_replaced_version_and_the_time_before_a_pause(tab, expect, tmp_path):
    model = MODEL | {"objective": "cost", "costs": {"fn": 10, "fp": 1}}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump({"models": {"m": model}}))
    messages = [
        each | {"version": version}
        for version, day in (("v1", 0), ("v2", 4), ("v2", 60))
        for each in in_time_order(*calibrated(2000, days=4, start=T0 + day * DAY, prefix=f"{day}-"))
    ]
    (tmp_path / "e.jsonl").write_text("\n".join(map(json.dumps, messages)))
    old, _ = run(tmp_path, "replay", "-c", "c.yaml", "e.jsonl")["backtest"]
    page = tab.open((tmp_path / "page.html").as_uri())
    card = page.get_by_role("article").filter(has_text="Retired")
    expect(card).to_contain_text(f"would have saved {old['fixed']['cost'] - old['followed']['cost']:,.0f} (")
    card.get_by_role("link", name="See the backtest").click()
    expect(page.get_by_role("row", name="Fixed at 0.5")).to_contain_text(f"{old['fixed']['cost']:,.0f}")

    page.get_by_role("link", name="Versions").click()
    expect(page.get_by_role("row", name="v1")).to_contain_text(f"{old['fixed']['recall']:.3f}")
    expect(page.get_by_text("This model has one version")).to_have_count(0)
    page.get_by_label("Model").select_option(label="m · v2")
    page.get_by_role("link", name="Over time").click()
    times = tab.figure("Flag rate")["data"][0]["x"]
    assert times.count(None) == 1  # the line breaks at the pause
    assert np.datetime64(times[-1]) - np.datetime64(times[0]) > np.timedelta64(58, "D")


def test_a_sweeps_page_stars_only_what_was_tried_and_shows_before_and_after(tab, expect, tmp_path):
    (tmp_path / "s.csv").write_text("score,label\n0.1,0\n0.35,0\n0.37,1\n0.38,1\n0.8,1\n0.9,0\nnone,1\n")
    options = ["sweep", "s.csv", "--step", "0.1", "--current", "0.36"]
    result = run(tmp_path, *options)
    page = tab.open((tmp_path / "page.html").as_uri())
    expect(page.get_by_role("button", name="best F1")).to_contain_text("best F1 0.3")
    expect(page.get_by_role("button", name="best F1").locator("b")).to_have_text(str(result["threshold"]))
    expect(page.get_by_text("Some rows were rejected").locator("..")).to_contain_text(
        f"1 {next(iter(result['rejected']))}"
    )
    expect(page.get_by_role("row", name="Precision").get_by_role("cell")).to_have_text(
        [
            "{:.3f}{:.3f} to {:.3f}".format(p["precision"], *p["intervals"]["precision"])
            for p in (result["current"], result)
        ]
    )

    limits = ["--min-recall", "0.9", "--min-precision", "0.9", "--html", "page.html"]
    assert subprocess.run([*COMMAND, *options, *limits], cwd=tmp_path, check=False).returncode == 3
    page.reload()
    expect(page.get_by_role("columnheader", name="Nearest miss")).to_be_visible()
    expect(page.get_by_role("row", name="min_recall 0.9").get_by_role("cell").first).to_have_text("✓ met")
    expect(page.get_by_role("row", name="min_precision 0.9").get_by_role("cell").first).to_have_text("▲ broken0.75000")


@pytest.mark.slow
def test_a_page_that_cannot_be_written_is_a_plain_error(tmp_path):
    write_scores(tmp_path, 10)
    command = [*COMMAND, "sweep", "scores.csv", "--html", "missing/page.html"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (1, "error: --html missing/page.html: No such file or directory\n")
