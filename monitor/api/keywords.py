"""Errors name the command line's options. For a caller in Python, they name the keywords."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from monitor.errors import MonitorError

_KEYWORDS = "encoding ignored negative positive save-state time-format until where"


@contextmanager
def errors_naming_keywords(special: Mapping[str, str]) -> Iterator[None]:
    """`special` has replacements, by pattern, for the options whose keywords have another form."""
    try:
        yield
    except MonitorError as error:
        text = str(error)
        for pattern, replacement in special.items():
            text = re.sub(pattern, replacement, text)
        for option in _KEYWORDS.split():
            text = text.replace(f"--{option}", option.replace("-", "_"))
        error.args = (text,)
        raise
