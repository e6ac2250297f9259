"""Reading the configuration, with errors that name the key and the fix."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import SettingsError

from monitor.config.document import read_document
from monitor.config.root import Config
from monitor.config.section import Section
from monitor.errors import UsageError

# A login in a value that an error quotes: in a URL, before a host, or run in from the next line.
_LOGIN = re.compile(r"(?<=://).*(?=@)|[^\s'\"/]+:(?!//)\S*(?=@)|(?:(?<=password[:=])|(?<=secret[:=]))\S+")


def load_config(path: Path) -> Config:
    """The file, overridden by `THRESHOLD_MONITOR_` variables."""
    document = read_document(path)
    if not isinstance(document.content, dict):
        raise UsageError(f"{path}: expected keys such as models at the top level")
    return config_of(document.content, str(path), document.suspect_keys)


def config_of(content: Mapping[str, Any], name: str = "config", suspect_keys: Mapping[str, str] = {}) -> Config:
    """Likewise, from what a file would hold. Errors begin with `name`."""
    for key in map(str, content.keys() - Config.model_fields.keys()):
        raise UsageError(f"{name}: {_discreet(key, _unknown(key), suspect_keys)}")
    try:
        return Config(**content)
    except ValidationError as error:
        raise UsageError(f"{name}: {explain(error, suspect_keys)}") from None
    except OSError as error:  # its own text quotes the path, which may be a key pasted in place of its file
        raise UsageError(f"{name}: a key that ends in _file has no usable path: {error.strerror}") from None
    except SettingsError as error:
        raise UsageError(f"THRESHOLD_MONITOR_ variables: {error}; write lists and mappings as JSON") from None


def explain(error: ValidationError, suspect_keys: Mapping[str, str] | None = None) -> str:
    """One line for each fault, led by its key. A suspect key is given by its place instead."""
    return "\n".join(_discreet(*_key_and_text(fault), suspect_keys or {}) for fault in error.errors())


def _discreet(path: str, text: str, suspect_keys: Mapping[str, str]) -> str:
    for key in sorted(suspect_keys.keys() - _keys(Section), key=len, reverse=True):
        spelling, place = re.escape(key).replace("_", "[_.]"), f"<the key at {suspect_keys[key]}>"
        path, in_path = re.subn(rf"(?<![^.]){spelling}(?![^.])", place, path)
        text, in_text = re.subn(rf"^{spelling}(?=:? )", place, text)
        if in_path or in_text:
            text += " (if it is part of a value, put that in single quotes, after a colon and a space)"
    return ": ".join(_LOGIN.sub("***", part) for part in (path, text) if part)


def _key_and_text(fault: ErrorDetails) -> tuple[str, str]:
    path = [str(part) for part in fault["loc"]]
    text = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        text = _unknown(path[-1])
    elif fault["type"] == "missing":
        text = "required; add it"
    elif fault["type"] == "import_error":  # it may be a token, in place of the function that gives one
        text = "cannot be imported; write module:function, with the module on Python's path"
    elif (parts := text.partition(": "))[1] and " " not in parts[0]:  # a section's check leads with its key
        path, text = [*path, parts[0]], parts[2]
    return ".".join(path), text


def _unknown(key: str) -> str:
    close = get_close_matches(key, _keys(Section) - {key}, n=1)
    misplaced = " If not, move it to its section" * (key in _keys(Section))
    return f"unknown key; did you mean {close[0]}?{misplaced}" if close else "unknown key here; remove or move it"


def _keys(section: type[BaseModel]) -> set[str]:
    return set(section.model_fields).union(*map(_keys, section.__subclasses__()))
