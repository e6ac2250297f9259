"""The YAML file. An unquoted secret can pass for a tag, an alias or a key, so no error here quotes the file."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from yaml.constructor import ConstructorError
from yaml.reader import ReaderError

from monitor.errors import UsageError

_SECRET_KEY = re.compile(r"pass|secret|token|key|url|sasl|ssl", re.IGNORECASE)
_NAME = re.compile(r"[\w.-]+")


@dataclass(frozen=True)
class Document:
    content: Any
    suspect_keys: dict[str, str]  # the keys that may be a piece of a secret, each with its place


def read_document(path: Path) -> Document:
    try:
        loader = _Loader(path.read_bytes())
        return Document(loader.get_single_data(), loader.suspect_keys)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except _RepeatedKeyError as error:
        raise UsageError(f"{path}, {error}: this key is given twice; keep one") from None
    except yaml.MarkedYAMLError as error:
        place = f", {_place(error.problem_mark)}" if error.problem_mark else ""
        if "'\\t'" in (error.problem or ""):
            raise UsageError(f"{path}{place}: not YAML: it has a tab; indent with spaces") from None
        advice = "if a value has punctuation, put it in single quotes"
        raise UsageError(f"{path}{place}: not YAML: {_without_quotations(error.problem or '')}; {advice}") from None
    except ReaderError as error:
        raise UsageError(f"{path}: not YAML: no printable UTF-8 at position {error.position}") from None
    except RecursionError:
        raise UsageError(f"{path}: not YAML: it is nested too deeply") from None
    except (ValueError, OverflowError):  # as from an escape that is no character
        raise UsageError(f"{path}, {_place(loader.get_mark())}: not YAML: bad escape; use single quotes") from None


class _RepeatedKeyError(Exception):
    """Its text is the place of the repeat."""


class _Loader(yaml.SafeLoader):
    def __init__(self, text: bytes) -> None:
        super().__init__(text)
        self.suspect_keys: dict[str, str] = {}
        self._last_two = ("", "")  # scalars, in the file's order
        self._after_empty_secret: set[yaml.Node] = set()

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        """A secret that ends in a colon and stands on the line after its key is a key too."""
        node, (key, value) = super().compose_scalar_node(anchor), self._last_two
        if not value and _SECRET_KEY.search(key):
            self._after_empty_secret.add(node)
        self._last_two = (value, node.value)
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """PyYAML would keep only the last value of a repeated key."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise _RepeatedKeyError(_place(key.start_mark))
                seen.add(key.value)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):  # as from `!!int word`; their texts quote the value
            raise ConstructorError(None, None, "the value is not of the type it looks like", node.start_mark) from None

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """`{password: ab,cd}` has the key `cd`, and `{password:ab}` has the key `password:ab`."""
        mapping, after_secret = super().construct_mapping(node, deep), False
        for key, value in node.value:
            name = str(self.construct_object(key))
            is_bare = isinstance(value, yaml.ScalarNode) and value.style is None
            cut_off = node.flow_style and (after_secret or (is_bare and not value.value))
            if cut_off or key in self._after_empty_secret or not _NAME.fullmatch(name):
                self.suspect_keys[name] = _place(key.start_mark)
            after_secret |= is_bare and bool(_SECRET_KEY.search(name))
        return mapping


def _place(mark: Any) -> str:
    return f"line {mark.line + 1}, column {mark.column + 1}"


def _without_quotations(problem: str) -> str:
    """PyYAML says what it expected before what it found, and puts the file's text in quotes."""
    if problem.startswith(("expected", "could not find expected")):
        return re.split(",? but ", problem)[0]
    return re.split("['\":]", problem)[0].strip() or "unexpected text"
