"""The examples in the manual, as they stand there."""

import re
from pathlib import Path

PAGES = [Path("README.md"), *sorted(Path("docs").rglob("*.md"))]
RUN_ON_A_BROKER = [Path("docs/start.md"), Path("docs/control.md"), *sorted(Path("docs/guides").glob("*.md"))]
"""tests/daemon/test_guides.py runs the `shell_lines` of these."""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", Path(page).read_text(), re.DOTALL | re.MULTILINE)


def shell_lines(page):
    """Those of `sh` blocks, and those after a prompt in `console` blocks, less their comments."""
    typed = [line for block in blocks(page, "sh") for line in block.splitlines()]
    prompted = [line[2:] for block in blocks(page, "console") for line in block.splitlines() if line.startswith("$ ")]
    return [line.partition("  #")[0].strip() for line in typed + prompted]
