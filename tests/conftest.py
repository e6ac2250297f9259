"""Fixtures for tests that use real servers, and an account of those that could not run."""

from collections import Counter, defaultdict
from contextlib import closing

import pytest

from tests.servers import programs
from tests.servers import registry as registries
from tests.servers.broker import Broker, needed_programs
from tests.servers.topics import Topics


@pytest.fixture(scope="session")
def require(pytestconfig):
    """`require("promtool")` gives the program's path, or skips the test."""
    if pytestconfig.getoption("quick"):  # for a test that asks for a server only once it runs
        pytest.skip("needs a server, and --quick was given")
    return programs.require


@pytest.fixture(scope="session")
def broker(require):
    """One real Kafka for the whole run. A test that stops it must start it again."""
    require(*needed_programs())
    with Broker() as broker:
        yield broker


@pytest.fixture
def topics(broker):
    with closing(Topics(broker.address)) as topics:
        yield topics


@pytest.fixture(scope="session")
def apicurio(require, tmp_path_factory):
    """The URL of one real Schema Registry for the whole run."""
    require(*registries.needed_programs())
    with registries.apicurio(tmp_path_factory.mktemp("apicurio")) as url:
        yield url


@pytest.fixture
def registry(apicurio):
    with closing(registries.Gateway(apicurio)) as gateway:
        yield gateway


def pytest_addoption(parser):
    parser.addoption(
        "--quick", action="store_true", help="Leave out slow tests, and those that need a server or browser."
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)


def _is_quick(item):
    """Tests get every server and program through `require`, but for some of the deployment's."""
    needs_a_server = "require" in item.fixturenames or item.path.parent.name == "deploy"
    return not (needs_a_server or item.get_closest_marker("slow"))


def pytest_terminal_summary(terminalreporter):
    files_by_reason = defaultdict(Counter)
    for report in terminalreporter.stats.get("skipped", []):
        _, _, reason = report.longrepr
        files_by_reason[reason.removeprefix("Skipped: ")][report.nodeid.partition("::")[0]] += 1
    if files_by_reason:
        terminalreporter.section("tests that did not run", yellow=True)
    for reason, files in files_by_reason.items():
        terminalreporter.line(f"{files.total()} skipped: {reason}")
        for file, count in files.items():
            terminalreporter.line(f"    {file} ({count})")
