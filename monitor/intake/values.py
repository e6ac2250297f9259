"""What each kind of value may look like. Messages and files share these rules.

Each rule turns a raw column into an array, with one mark for a value that is absent and another for one that
is unusable. The common spellings take whole-column paths; the rest go value by value.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from operator import itemgetter
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from xxhash import xxh3_64_digest, xxh3_64_intdigest

from monitor.config.times import SECOND
from monitor.config.words import NOTHING, word, words
from monitor.counts.arrays import Array, Floats, Ints, Keys, Mask
from monitor.intake.batch import FALSE, NOT_GIVEN, TRUE, Coded
from monitor.intake.dates import by_format, written_date

T = TypeVar("T")

Column = list[Any] | Array | Coded[Any]
"""JSON values, with None or "" for absent; numbers, all present; datetime64, NaT for absent; or coded."""

BAD = -2
ABSENT_TIME = -1
BAD_KEY = 0

_LARGEST = float(np.finfo(np.float64).max)
_EXACT_INTEGERS = 2**53
_BOOLEANS = dict.fromkeys(words([False]), FALSE) | dict.fromkeys(words([True]), TRUE) | {NOTHING: NOT_GIVEN}


def constant(value: object, count: int) -> Coded[Any]:
    return Coded(np.zeros(count, np.intp), [value])


def listed(column: Column) -> list[Any]:
    """The column as JSON values."""
    if isinstance(column, Coded):
        return list(map(column.values.__getitem__, column.codes.tolist()))
    if isinstance(column, list):
        return column
    plain = np.where(np.isnat(column), "", column.astype(str)) if column.dtype.kind == "M" else column
    return list(plain.tolist())


def take(column: Column, rows: Ints) -> Column:
    """Some rows of a column. The values of the others are not kept, so that nothing is spent on them."""
    return list(map(column.__getitem__, rows.tolist())) if isinstance(column, list) else column[rows]


def present(column: Column) -> Mask:
    return np.array([value is not None and value != "" for value in listed(column)], np.bool_)


def numbers(column: Column) -> Floats:
    """NaN where absent, infinity where unusable."""
    if isinstance(column, Coded):
        return numbers(list(column.values))[column.codes]
    if isinstance(column, np.ndarray):
        values = column.astype(np.float64)
        values[~(np.abs(values) < _LARGEST) | (column.dtype.kind not in "fiu")] = np.inf
        return values
    if all_are(column, float | None):
        with suppress(OverflowError):
            values = np.fromiter(column, np.float64, len(column))
            unusual = len(values) - np.count_nonzero(np.abs(values) < _LARGEST)
            if unusual == 0 or unusual == column.count(None):
                return values
    return np.fromiter(map(_number, column), np.float64, len(column))


def _number(value: Any) -> float:
    if value is None or value == "":
        return math.nan
    kind = type(value)
    if kind is float or kind is int or (kind is str and not value[0].isalpha() and "_" not in value):
        try:  # suppress() would cost several times what the rest does
            number = float(value)
        except (ValueError, OverflowError):
            return math.inf
        return number if abs(number) < _LARGEST else math.inf
    return math.inf


def times(column: Column, time_format: str | None = None) -> Ints:
    """Microseconds, from a date or an epoch in any unit. ABSENT_TIME where absent, BAD where unusable."""
    if time_format and not (isinstance(column, np.ndarray) and column.dtype.kind == "M"):
        column = coded(column, lambda time: by_format(time, time_format))
    if isinstance(column, Coded):
        return times(list(column.values))[column.codes]
    if isinstance(column, np.ndarray):
        if column.dtype.kind != "M":
            return _epochs(column if column.dtype == np.int64 else numbers(column))
        micros = column.astype("datetime64[us]").astype(np.int64)
        return np.where(np.isnat(column), ABSENT_TIME, np.where(micros < 0, BAD, micros))
    if all_are(column, int):
        with suppress(OverflowError):
            return _epochs(np.fromiter(column, np.int64, len(column)))
    if all_are(column, float | None):
        return _listed_epochs(column)
    seconds = np.fromiter(map(_calendar_seconds, column), np.float64, len(column))
    micros = np.where(seconds >= 0, np.rint(seconds * SECOND), BAD).astype(np.int64)
    others = np.flatnonzero(np.isnan(seconds))
    micros[others] = _listed_epochs(list(map(column.__getitem__, others.tolist())))
    return micros


def _calendar_seconds(value: Any) -> float:
    """NaN unless the value is a date. A time with no zone is UTC."""
    if type(value) is not str or value.isdecimal():
        return math.nan
    try:
        moment = datetime.fromisoformat(value.upper()) if value[4:5] == "-" else None
    except ValueError:
        moment = None
    if moment is None and (value.replace(".", "", 1).isdecimal() or (moment := written_date(value)) is None):
        return math.nan
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _listed_epochs(column: list[Any]) -> Ints:
    epoch = numbers(column)
    for row in np.flatnonzero((epoch >= 1e17) & (epoch < 9e18)).tolist():
        if isinstance(column[row], int):  # a float cannot hold nanoseconds
            epoch[row] = column[row] // 1000
    return _epochs(epoch)


def _epochs(epoch: Array) -> Ints:
    if epoch.dtype.kind == "i" and len(epoch) and epoch.min() >= 10**11 and epoch.max() < 10**14:
        return epoch * 1000  # all are milliseconds
    usable = (epoch >= 0) & (epoch < 9e18)
    known = np.where(usable, epoch, 0)
    scale = np.where(known < 10**11, SECOND, np.where(known < 10**14, 1000, 1))
    scaled = known * scale if epoch.dtype.kind == "i" else np.rint(known * scale)
    micros = np.where(known < 10**17, scaled, known // 1000).astype(np.int64)
    return np.where(usable, micros, np.where(np.isnan(epoch), ABSENT_TIME, BAD))


def keys(column: Column, longest: int) -> Keys:
    """The hash of each id's text. BAD_KEY where absent or unusable."""
    if isinstance(column, Coded):
        return keys(list(column.values), longest)[column.codes]
    ids = column.tolist() if isinstance(column, np.ndarray) else column
    try:
        hashes = _hashes(ids)
    except TypeError:  # not all are text
        ids = list(map(str if all_are(ids, int) else id_text, ids))
        hashes = _hashes(ids)
    if not all_are(ids, no_longer_than(longest, str)):
        hashes[[len(value) > longest for value in ids]] = BAD_KEY
    hashes[hashes == xxh3_64_intdigest(b"")] = BAD_KEY
    return hashes


def _hashes(ids: list[str]) -> Keys:
    return np.frombuffer(b"".join(map(xxh3_64_digest, map(str.encode, ids))), ">u8").astype(np.uint64)


def id_text(value: object) -> str:
    """Empty if absent or unusable."""
    return "" if isinstance(value, bool) else text(value) or ""


def text(value: object) -> str | None:
    """A name as text, so that 42, 42.0 and "42" agree. "" if absent, None if unusable."""
    match value:
        case None:
            return ""
        case str():
            return value
        case bool():
            return str(value).lower()
        case int():
            return str(value)
        case float() if abs(value) < _EXACT_INTEGERS:  # beyond it, a float has already lost digits
            return str(int(value)) if value.is_integer() else repr(value)
    return None


def names(column: Column) -> Coded[str | None]:
    """As `text` gives them."""
    if isinstance(column, list) and not (all_are(column, str | float | None) or all_are(column, bool | None)):
        return _distinct(list(map(text, column)))  # true and 1 are equal as values, but not as names
    return coded(column, text)


def boolean(value: object) -> int:
    return _BOOLEANS.get(word(value), BAD)


def coded(column: Column, rule: Callable[[Any], T]) -> Coded[T]:
    """Apply a rule once to each distinct value."""
    distinct = column if isinstance(column, Coded) else _distinct(column)
    return Coded(distinct.codes, [rule(value) for value in distinct.values])


def choices(column: Column, rule: Callable[[Any], int]) -> Ints:
    """The small number that a rule gives each value."""
    result = coded(column, rule)
    return np.array(result.values, np.int8)[result.codes]


def _distinct(column: list[Any] | Array) -> Coded[Any]:
    if isinstance(column, np.ndarray):
        values, codes = np.unique(column, return_inverse=True)
        return Coded(codes, values.tolist())
    if column and column[0] == column[-1] and column.count(column[0]) == len(column):
        return constant(column[0], len(column))
    code_of: dict[Any, int] = defaultdict(itertools.count().__next__)
    with suppress(TypeError):  # a list or an object among the values
        if len(column) > 1:
            return Coded(np.fromiter(itemgetter(*column)(code_of), np.intp, len(column)), list(code_of))
    return Coded(np.arange(len(column)), column)


def all_are(column: Sequence[Any], kind: Any) -> bool:
    """Several times faster than looking at each value's type. An int passes for a float, and a bool for neither."""
    try:
        msgspec.convert(column, list[kind], builtin_types=[bytes])
    except msgspec.ValidationError:
        return False
    return True


@cache
def no_longer_than(length: int, kind: type) -> Any:
    return Annotated[kind, msgspec.Meta(max_length=length)]
