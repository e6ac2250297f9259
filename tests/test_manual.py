"""The manual's configurations are valid, its commands work, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pyarrow as pa
import pytest
import yaml
from markdown_it import MarkdownIt
from pyarrow import csv, parquet
from typer.testing import CliRunner

from monitor.cli import app
from monitor.config.load import config_of
from tests.manual import PAGES, RUN_ON_A_BROKER, blocks, shell_lines
from tests.protos import DESCRIPTOR_SET
from tests.streams import MODEL, calibrated

NEED_NO_BROKER = {"sweep", "replay", "init", "--version"}


def tokens(page):
    parsed = MarkdownIt("js-default").parse(page.read_text())
    return [each for token in parsed for each in (token, *(token.children or ()))]


def commands(page):
    """Every command line, in a block of any kind or in a sentence."""
    code = [token.content for token in tokens(page) if token.type in ("fence", "code_block", "code_inline")]
    found = re.findall(r"^(?:\$ )?(?:\.venv/bin/)?(threshold-monitor .*)", "\n".join(code), re.MULTILINE)
    return [line.partition("  #")[0].strip() for line in found]


def anchors(page):
    parsed = MarkdownIt("js-default").parse(page.read_text())
    headings = [parsed[place + 1].content for place, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, Path("CHANGELOG.md")], ids=str)
def test_every_link_resolves(page):
    links = [token.attrs.get("href") or token.attrs.get("src") for token in tokens(page)]
    broken = []
    for link in (link for link in links if link and "://" not in link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_links_to_every_page():
    assert [page for page in PAGES[1:] if f"({page})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "yaml")], ids=str)
def test_every_configuration_is_valid(page, tmp_path, monkeypatch):
    examples = blocks(page, "yaml")
    (tmp_path / "tokens.py").write_text(*blocks("docs/kafka.md", "python"))
    (tmp_path / "shop.desc").write_bytes(DESCRIPTOR_SET)
    (tmp_path / "secret").write_text("a password")
    shipped_jobs = yaml.safe_load(Path("deploy/prometheus/prometheus.yml").read_text())["scrape_configs"]
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    for example in examples:
        content = yaml.safe_load(re.sub(r"/run/secrets/\S+", "secret", example))
        if "scrape_configs" in content:  # it is Prometheus's
            assert content["scrape_configs"][0]["job_name"] in {job["job_name"] for job in shipped_jobs}
        else:
            config_of({"models": {"m": MODEL}} | content, example)


@pytest.fixture
def files_that_the_manual_names(tmp_path, monkeypatch):
    predictions, labels = calibrated(200, days=1, delay=0)
    scored = pa.Table.from_pylist([prediction | label for prediction, label in zip(predictions, labels, strict=True)])
    (tmp_path / "fraud.yaml").write_text(*blocks("docs/guides/fraud.md", "yaml"))
    (tmp_path / "scored").mkdir()
    monkeypatch.chdir(tmp_path)
    csv.write_csv(scored, "holdout.csv")
    csv.write_csv(pa.Table.from_pylist(labels), "export.csv")
    parquet.write_table(scored.rename_columns({"score": "y_prob"}), "scored/part.parquet")
    parquet.write_table(pa.Table.from_pylist(predictions), "payments-2026.parquet")


RUN_BY_THE_GUIDES = {line for page in RUN_ON_A_BROKER for line in shell_lines(page)}


@pytest.mark.usefixtures("files_that_the_manual_names")
@pytest.mark.parametrize("line", sorted({line for page in PAGES for line in commands(page)} - RUN_BY_THE_GUIDES))
def test_every_other_command_works(line):
    arguments = shlex.split(line)[1:]
    assert arguments[0] in NEED_NO_BROKER, "no test runs this; use a line of the guides, or add it to one"
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert "rejected as" not in result.output
