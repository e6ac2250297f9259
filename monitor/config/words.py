"""How a configured value is compared with one in a message."""

import re
from collections.abc import Sequence

YES, NO, NOTHING = "true", "false", ""

_SYNONYMS = {"1": YES, "yes": YES, "0": NO, "no": NO}  # YAML itself reads a bare yes as true
_ZERO_FRACTION = re.compile(r"(-?\d+)\.0+")


def word(value: object) -> str | None:
    """One spelling for 2, 2.0 and "2"; for "Fraud " and "fraud"; for 1, true and "yes". None for a list or object."""
    if value is None:
        return NOTHING
    if not isinstance(value, str | int | float):
        return None
    text = str(value).strip().casefold()
    if whole := _ZERO_FRACTION.fullmatch(text):
        text = whole[1]
    return _SYNONYMS.get(text, text)


def words(configured: Sequence[object]) -> frozenset[str | None]:
    """All that some configured values match. True and false also match PostgreSQL's t and f."""
    return frozenset([*map(word, configured), *(str(word(own))[0] for own in configured if isinstance(own, bool))])
