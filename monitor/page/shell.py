"""The page's one HTML document, put together from `static/`, and the policy that lets only that much run.

The scripts are JavaScript modules that import each other by bare name. An import map holds each as a data URL,
which the policy lets run only when a script that has the nonce imports it.
"""

import json
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from secrets import token_hex
from string import Template

import msgspec

_STATIC = files(__package__) / "static"


@dataclass(frozen=True)
class Shell:
    html: str
    policy: str  # the Content-Security-Policy, which the HTML repeats


def plotting_library() -> str:
    """Plotly's basic bundle, which a browser starts in a fifth of the time of the whole."""
    return (_STATIC / "plotly" / "plotly-basic.min.js").read_text(encoding="utf-8")


def live_shell() -> Shell:
    """It fetches its documents, and Plotly when it first draws. Make one for each response, for a fresh nonce."""
    return _shell(token_hex(16), [], "'self'")


def text_shell(title: str, body: str) -> Shell:
    """Our own HTML in the page's style, with no script."""
    style, template = ((_STATIC / name).read_text(encoding="utf-8") for name in ("page.css", "text.html"))
    html = Template(template).substitute(title=title, style=style, body=body)
    return Shell(html, f"default-src 'none'; style-src {_hash(style)}; img-src data:")


def offline_page(documents: Mapping[str, Callable[[], object]]) -> str:
    """It fetches nothing. JSON has `<` only in strings, so escaping that keeps them inside their element."""
    nonce, elements = token_hex(16), []
    for name, make in documents.items():
        text = msgspec.json.encode(make()).decode().replace("<", r"\u003c")
        elements.append(f'<script type="application/json" id="{name}">{text}</script>')
    return _shell(nonce, [*elements, f'<script nonce="{nonce}">{plotting_library()}</script>'], "").html


def _shell(nonce: str, embedded: list[str], origin: str) -> Shell:
    """`origin` is where it may fetch from, if anywhere."""
    style, template = ((_STATIC / name).read_text(encoding="utf-8") for name in ("page.css", "page.html"))
    imports = {
        file.name: f"data:text/javascript;base64,{b64encode(file.read_bytes()).decode()}"
        for file in _STATIC.iterdir()
        if file.name.endswith(".js")
    }
    policy = "; ".join(
        [
            "default-src 'none'",
            f"script-src 'nonce-{nonce}' {origin}".strip(),
            f"style-src {_hash(style)} {_hash('')}",  # Plotly fills an empty sheet rule by rule
            "connect-src " + (origin or "'none'"),
            "img-src data:",
            "base-uri 'none'",
            "form-action 'none'",
        ]
    )
    parts = {"style": style, "embedded": "\n".join(embedded), "imports": json.dumps({"imports": imports})}
    return Shell(Template(template).substitute(parts, policy=policy, nonce=nonce), policy)


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
