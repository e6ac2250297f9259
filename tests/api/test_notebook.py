"""The worked example of the docs, and results shown inline in Chromium."""

import re
from pathlib import Path

import pytest

import monitor
from monitor.config.load import load_config
from monitor.daemon.lifetime import require_inputs
from tests.api.test_replay import CONFIG, MESSAGES
from tests.page.conftest import browser, cleanup, expect, tab  # noqa: F401


@pytest.mark.slow
def test_the_worked_example_goes_from_a_model_to_a_daemons_configuration(tmp_path, monkeypatch):
    cells, names = re.findall(r"```python\n(.*?)```", Path("docs/python.md").read_text(), re.DOTALL), {}
    monkeypatch.chdir(tmp_path)
    for cell in cells:
        exec(cell, names)
    choice, (backtest,), history = names["choice"], names["replayed"].backtest, names["history"]
    assert choice.best.cost < choice.current.cost
    known = history[history.label_ts <= "2026-01-31"]
    flagged = known.score >= choice.best.threshold
    assert backtest.fixed.cost == 10 * (~flagged & (known.label == 1)).sum() + (flagged & (known.label == 0)).sum()
    assert backtest.followed.cost < backtest.fixed.cost
    assert require_inputs(load_config(Path("monitor.yaml"))).models["fraud"].threshold == choice.best.threshold


def test_results_in_one_notebook_work_offline_and_leave_each_other_alone(tab, expect, tmp_path):  # noqa: F811
    region = '"></iframe><script>alert(1)</script>&amp;'
    swept = monitor.sweep([0.9, 0.8, 0.7, 0.4], [1, 0, 1, 0], current=0.85)
    replayed = monitor.replay(CONFIG, [message | {"region": region} for message in MESSAGES])
    notebook = tmp_path / "notebook.html"
    outputs = "".join(result._repr_html_() for result in (swept, swept, replayed))
    notebook.write_text(f"<!doctype html><meta charset=utf-8><h1>Notes</h1>{outputs}", encoding="utf-8")
    page = tab.open(notebook.as_uri(), "cell")
    first, second, third = (page.frame_locator("iframe").nth(number) for number in range(3))
    steps = page.evaluate("history.length")

    first.get_by_role("button", name="best F1").click()
    expect(first.locator("output[name=tp]")).to_have_text("2")
    expect(second.locator("output[name=tp]")).to_have_text("1")
    expect(first.get_by_role("img", name="ROC curve", exact=True).locator(".main-svg").first).to_be_visible()
    third.get_by_role("link", name="Segments", exact=True).click()
    third.get_by_role("link", name=region).click()
    expect(third.get_by_role("slider")).to_be_visible()
    assert (page.url, page.evaluate("history.length")) == (f"{notebook.as_uri()}#cell", steps)
    assert page.evaluate("[typeof Plotly, document.styleSheets.length]") == ["undefined", 0]

    swept.to_html(str(tmp_path / "page.html"))
    tab.open((tmp_path / "page.html").as_uri())
    tab.shows_point(swept.to_dict()["current"])
