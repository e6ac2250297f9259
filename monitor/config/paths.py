"""Where a value is in a message: `after.id`, `outputs[0].data`, `rows[*].score`, `$key`, `$header.ce_id`."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

Root = Literal["value", "key", "header", "timestamp"]


@dataclass(frozen=True)
class Each:
    """The elements of an array, or a slice of them, each as a row."""

    start: int | None = None
    stop: int | None = None
    stride: int | None = None


@dataclass(frozen=True)
class Base64:
    """The text that a string holds in base64."""


Step = str | int | Each | Base64

_ROOT = re.compile(r"\$([a-z]+)(?=$|[.\[])")
_EACH = r"\*|\d{0,9}:\d{0,9}(?::[1-9]\d{0,8})?"
_BRACKET = rf'\[(?:"(?P<quoted>[^"]*)"|(?P<index>-?\d{{1,9}})|(?P<each>{_EACH})|(?P<base64>base64))\]'
_SEPARATOR = re.compile(rf"\.|{_BRACKET}")


class FieldPath(NamedTuple):
    text: str
    root: Root
    steps: tuple[Step, ...]  # a header's first step is its name

    @classmethod
    def parse(cls, text: str) -> "FieldPath":
        """Whatever is not a dot, a bracketed step or a leading `$word` is part of a key, as in `P(fraud) [%]`."""
        named = _ROOT.match(text)
        root = next((root for root in get_args(Root) if root == (named[1] if named else "value")), None)
        if root is None:
            raise ValueError(f"{text!r} must begin with a key, $key, $header.NAME, $timestamp or $value")
        steps = _steps(text[named.end() :] if named else text)
        if not (named or steps):
            raise ValueError("the path is empty; give one like after.id")
        if root == "header" and not (steps and isinstance(steps[0], str)):
            raise ValueError(f"{text!r} names no header; write it like $header.ce_id")
        if sum(isinstance(step, Each) for step in steps) > 1:
            raise ValueError(f"{text!r} has rows within rows; keep one [*]")
        return cls(text, root, steps)

    @classmethod
    def of_key(cls, key: str) -> "FieldPath":
        return cls(key, "value", tuple(key.split(".")))

    @property
    def has_rows(self) -> bool:
        return any(isinstance(step, Each) for step in self.steps)


def key_step(key: str) -> str:
    """How a path that goes on by this key is written."""
    return f'["{key}"]' if _SEPARATOR.search(key) or _ROOT.match(key) else f".{key}"


def _steps(text: str) -> tuple[Step, ...]:
    steps: list[Step] = []
    start = 0
    for separator in _SEPARATOR.finditer(text):
        steps += filter(None, [text[start : separator.start()]])
        start = separator.end()
        if separator["quoted"] is not None:
            steps.append(separator["quoted"])
        elif separator["index"]:
            steps.append(int(separator["index"]))
        elif separator["base64"]:
            steps.append(Base64())
        elif each := separator["each"]:
            steps.append(Each(*(int(part) if part.isdecimal() else None for part in each.split(":"))))
    return (*steps, *filter(None, [text[start:]]))
