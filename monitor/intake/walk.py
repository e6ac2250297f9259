"""Following a path through a column of JSON values. A path that leads nowhere gives None.

A string is opened if the path goes on into it. Each step tries the whole column in one call first.
"""

from base64 import b64decode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat
from operator import itemgetter
from typing import Any

import msgspec

from monitor.config.paths import Base64, Each, Step, key_step


def walk(column: list[Any], steps: Sequence[Step]) -> list[Any]:
    """One value for each of the column's. After an `Each` step, that value is a list."""
    if not steps:
        return column
    step, *rest = steps
    if isinstance(step, str):
        return walk(_members(column, step), rest)
    if isinstance(step, int):
        return walk(_elements(column, step), rest)
    if isinstance(step, Base64):
        return walk(list(map(from_base64, column)), rest)
    return _rows(column, step, rest)


def opened(value: Any) -> Any:
    """The JSON in a string, or else the cells of `0.1,0.9` or of NumPy's `[0.1 0.9]`. Any other value is itself."""
    if not isinstance(value, str):
        return value
    try:
        return msgspec.json.decode(value if value.lstrip().startswith(("{", "[")) else f"[{value}]")
    except (ValueError, RecursionError):
        with suppress(ValueError):
            return list(map(float, value.strip().removeprefix("[").removesuffix("]").split()))
        return None


def from_base64(value: Any) -> str | None:
    """None unless the value is UTF-8 text in base64, which may be broken into lines."""
    try:
        return b64decode("".join(value.split()), validate=True).decode() if isinstance(value, str) else None
    except ValueError:
        return None


def element(array: Any, index: int) -> Any:
    array = opened(array)
    return array[index] if isinstance(array, list) and -len(array) <= index < len(array) else None


def paths_in(texts: Iterable[bytes | None]) -> list[str]:
    """The paths that hold a value in some of these JSON texts. An array is shown by its first element."""
    paths: dict[str, None] = {}
    for text in filter(None, texts):
        with suppress(ValueError, RecursionError):
            paths |= dict.fromkeys(_leaves(msgspec.json.decode(text), ""))
    return [path.removeprefix(".") or "$value" for path in paths]


def _members(column: list[Any], key: str) -> list[Any]:
    try:
        return list(map(dict.get, column, repeat(key)))
    except TypeError:
        if not {dict, str} & set(map(type, column)):
            return [None] * len(column)
        return [value.get(key) if isinstance(value, dict) else None for value in map(opened, column)]


def _elements(column: list[Any], index: int) -> list[Any]:
    if set(map(type, column)) == {list}:
        with suppress(IndexError):
            return list(map(itemgetter(index), column))
    return [element(value, index) for value in column]


def _rows(column: list[Any], each: Each, rest: Sequence[Step]) -> list[Any]:
    part = slice(each.start, each.stop, each.stride)
    arrays = [value[part] if isinstance(value, list) else None for value in map(opened, column)]
    if not rest:
        return arrays
    reached = iter(walk(list(chain.from_iterable(filter(None, arrays))), rest))
    return [array and list(islice(reached, len(array))) for array in arrays]


def _leaves(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, str) and value.startswith(("{", "[")):
        value = opened(value) or value
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, path + key_step(key))
    elif isinstance(value, list) and value:
        yield from _leaves(value[0], f"{path}[0]")
    elif value is not None:
        yield path
