"""The page's one HTML document, put together from `static/`, and the policy that lets only that much run.

The scripts are JavaScript modules that import each other by bare name. An import map says where each is.
"""

import json
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from secrets import token_hex
from string import Template

import msgspec

from monitor.errors import MonitorError

_STATIC = files(__package__) / "static"
_ESCAPED_LESS_THAN = r"\u003c"


@dataclass(frozen=True)
class Shell:
    html: str
    policy: str  # the Content-Security-Policy, which the HTML repeats


@cache
def scripts() -> dict[str, bytes]:
    """By name: our modules, and Plotly's basic bundle, which a browser starts in a fifth of the time of the whole."""
    modules = {file.name: file.read_bytes() for file in _STATIC.iterdir() if file.name.endswith(".js")}
    return dict(sorted(modules.items())) | {"plotly.js": (_STATIC / "plotly" / "plotly-basic.min.js").read_bytes()}


def live_shell() -> Shell:
    """It fetches its modules and documents from the daemon, and Plotly when it first draws."""
    imports = json.dumps({"imports": {name: f"./page/{name}" for name in scripts()}})
    elements = [f'<script type="importmap">{imports}</script>', '<script type="module" src="page/main.js"></script>']
    return _shell(elements, f"'self' {_hash(imports)}", "'self'")


def write_page(path: Path, documents: Mapping[str, Callable[[], object]]) -> None:
    """One file that opens offline. The modules are data URLs, which run only when a script with the nonce imports them.

    JSON has `<` only in strings, so escaping that keeps each document inside its element.
    """
    nonce, modules = token_hex(16), dict(scripts())
    plotly = modules.pop("plotly.js").decode()
    imports = {name: f"data:text/javascript;base64,{b64encode(text).decode()}" for name, text in modules.items()}
    texts = {name: msgspec.json.encode(make()).decode() for name, make in documents.items()}
    elements = [
        *(
            f'<script type="application/json" id="{name}">{text.replace("<", _ESCAPED_LESS_THAN)}</script>'
            for name, text in texts.items()
        ),
        f'<script nonce="{nonce}">{plotly}</script>',
        f'<script nonce="{nonce}" type="importmap">{json.dumps({"imports": imports})}</script>',
        f'<script nonce="{nonce}" type="module">import "main.js";</script>',
    ]
    try:
        path.write_bytes(_shell(elements, f"'nonce-{nonce}'", "'none'").html.encode())
    except OSError as error:
        raise MonitorError(f"--html {path}: {error.strerror}") from None


def _shell(elements: list[str], script_sources: str, document_source: str) -> Shell:
    style, template = ((_STATIC / name).read_text(encoding="utf-8") for name in ("page.css", "page.html"))
    policy = "; ".join(
        [
            "default-src 'none'",
            f"script-src {script_sources}",
            f"style-src {_hash(style)} {_hash('')}",  # Plotly fills an empty sheet rule by rule
            f"connect-src {document_source}",
            "img-src data:",
            "base-uri 'none'",
            "form-action 'none'",
        ]
    )
    return Shell(Template(template).substitute(policy=policy, style=style, scripts="\n".join(elements)), policy)


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
