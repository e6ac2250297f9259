"""Arrow columns to raw columns. This undoes how a file spells a value; intake alone judges the value.

A column becomes a typed array when one cast reads all of it, and coded values when not.
"""

import logging
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from monitor.config.paths import Step
from monitor.counts.arrays import Array
from monitor.intake.batch import Coded
from monitor.intake.dates import TIME_FIELDS
from monitor.intake.values import Column
from monitor.intake.walk import walk

log = logging.getLogger(__name__)

_NUMBER_FIELDS = {"score", "weight", "amount"}
_TRUTH_FIELDS = {"label", "flagged", "observable"}
_TIME_TYPES = (pa.int64(), pa.timestamp("us", "UTC"), pa.timestamp("us"), pa.float64())
_NULL = "\\N"  # as Hive, MySQL and PostgreSQL write it. It is nobody's name or id
_MISSING = {"", "NA", "NULL", "null", _NULL}  # as R and databases write it; as a name, NA is North America

_ID_SAVED_AS_FLOAT = r"^(?:-?(?:0|[1-9]\d*){point}0+|\d(?:{point}\d+)?[eE]\+\d+)$"
_WHOLE_FLOAT = re.compile(r"(-?(?:0|[1-9]\d*))\.0")
_DECIMAL_COMMA = re.compile(r"[-+]?(?:\d*|[1-9]\d{0,2}(?:[.\s]\d{3})+),\d+(?:[eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:[,'\s]\d{3})+(?:\.\d+)?")


@dataclass(frozen=True)
class Spelling:
    """What is known of how a file writes its values."""

    formatted_times: bool = False  # intake will read them by a format, so their text must stay as it is
    decimal_comma: bool = False  # with it, 1,234 is a little over one; without, it is rejected
    typed: bool = True  # the format tells the number 3.0 from the text
    names: Collection[str] = ()  # that the configuration uses, and which are text whatever they look like


def raw_column(field: str, cells: pa.Array, steps: Sequence[Step], spelling: Spelling) -> Column:
    """What `steps` lead to in each cell."""
    cells, decimal_comma = plain(cells), spelling.decimal_comma
    if pa.types.is_map(cells.type):
        return walk(msgspec.to_builtins([None if own is None else dict(own) for own in cells.to_pylist()]), steps)
    if steps or pa.types.is_nested(cells.type):
        return walk(msgspec.to_builtins(cells.to_pylist()), steps)
    if pa.types.is_floating(cells.type) and field != "score":  # NaN is how NumPy and pandas say that there is none
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    if not pa.types.is_string(cells.type):
        return _typed(cells) if field in {*_NUMBER_FIELDS, *TIME_FIELDS, "id"} else _coded(cells)
    if field in TIME_FIELDS:
        return _cast(cells, () if spelling.formatted_times else _TIME_TYPES, lambda text: _number(text, decimal_comma))
    if field in _NUMBER_FIELDS:
        return _cast(cells, [pa.float64()], lambda text: _number(text, decimal_comma))
    if field in _TRUTH_FIELDS:
        return _coded(cells, lambda text: None if text.strip().lower() == "nan" else _number(text, decimal_comma))
    return _ids(cells, decimal_comma) if field == "id" else _coded(cells, lambda text: _name(field, text, spelling))


def plain(cells: pa.Array) -> pa.Array:
    """The same values in the simplest type that holds them. A decimal keeps its digits as text."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return plain(cells.dictionary).take(cells.indices)  # Arrow cannot take from the string views of Polars
    if pa.types.is_date(kind):
        return cells.cast(pa.timestamp("ms"))
    if kind == pa.float16():
        return pa.array(_array(cells).astype(str).astype(float), mask=_array(cells.is_null()))
    if pa.types.is_decimal(kind) or kind in (pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary()):
        return cells.cast(pa.string())
    if isinstance(kind, pa.UuidType):
        return pa.array([own and str(own) for own in cells.to_pylist()], pa.string())
    if (as_text := _with_float32_as(pa.string(), kind)) != kind:
        # By its shortest decimal, as CSV would have it. Widened bit for bit, 0.7 falls below a threshold of 0.7.
        return cells.cast(as_text).cast(_with_float32_as(pa.float64(), kind))
    return cells


def _with_float32_as(other: pa.DataType, kind: pa.DataType) -> pa.DataType:
    def inner(member: pa.Field) -> pa.Field:
        return member.with_type(_with_float32_as(other, member.type))

    if pa.types.is_struct(kind):
        return pa.struct(map(inner, kind))
    if pa.types.is_map(kind):
        return pa.map_(kind.key_field, inner(kind.item_field))
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(inner(kind.value_field), kind.list_size)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return (pa.list_ if pa.types.is_list(kind) else pa.large_list)(inner(kind.value_field))
    return other if kind == pa.float32() else kind


def _name(field: str, text: str, spelling: Spelling) -> str:
    """In CSV, 3.0 is the number, and so the name that JSON and Parquet give it."""
    if (text := text.strip()) == _NULL:
        return ""
    whole = _WHOLE_FLOAT.fullmatch(text.replace(",", ".") if spelling.decimal_comma else text)
    if not whole or spelling.typed or text in spelling.names:
        return text
    if field == "version":
        _tell_once(f"version {text} is read as {whole[1]}; if it is text, list it under the model's versions")
    return whole[1]


@cache
def _tell_once(message: str) -> None:
    log.warning("%s", message)


def _array(cells: pa.Array) -> Array:
    column: Array = cells.to_numpy(zero_copy_only=False)
    return column


def _typed(cells: pa.Array) -> Column:
    numeric = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
    whole = pa.types.is_timestamp(cells.type) or (numeric and not cells.null_count)
    return _array(cells) if whole else _coded(cells)


def _coded(cells: pa.Array, spelling: Callable[[Any], object] = lambda value: value) -> Column:
    if isinstance(cells.type, pa.BaseExtensionType):
        return list(cells.to_pylist())
    if pa.types.is_temporal(cells.type) or pa.types.is_null(cells.type):
        cells = cells.cast(pa.string())
    encoded = cells.dictionary_encode(null_encoding="encode")
    distinct = [None if value is None else spelling(value) for value in encoded.dictionary.to_pylist()]
    return Coded(encoded.indices.to_numpy(), distinct)


def _cast(cells: pa.Array, types: Sequence[pa.DataType], spelling: Callable[[str], object]) -> Column:
    """Text as the first type that reads all of it; failing that, value by value."""
    if pc.min(pc.binary_length(cells)).as_py() == 0:
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
    for kind in types:
        with suppress(pa.ArrowInvalid):
            cells[:64].cast(kind)  # a cast that fails is slow, so fail on a few
            return _typed(cells.cast(kind))
    return _coded(cells, spelling)


def _number(text: str, decimal_comma: bool) -> str | None:
    """With a decimal point, and no mark between the thousands."""
    text = text.strip()
    if text in _MISSING:
        return None
    has_comma, has_thousands = _DECIMAL_COMMA.fullmatch(text), _THOUSANDS.fullmatch(text)
    if has_comma and (decimal_comma or not has_thousands):
        return re.sub(r"[.\s]", "", text).replace(",", ".")
    return re.sub(r"[,'\s]", "", text) if has_thousands and not has_comma else text


def _ids(cells: pa.Array, decimal_comma: bool) -> Column:
    """Text, but where pandas or a spreadsheet saved a float: 42.0 is 42, and 1.2E+17 has lost its digits."""
    cells = pc.utf8_trim_whitespace(cells)
    ids: list[Any] = cells.to_numpy(zero_copy_only=False).tolist()
    for row in pc.indices_nonzero(pc.equal(cells, _NULL)).to_numpy().tolist():
        ids[row] = None
    as_float = pc.match_substring_regex(cells, _ID_SAVED_AS_FLOAT.format(point="[.,]" if decimal_comma else "[.]"))
    for row in pc.indices_nonzero(as_float).to_numpy().tolist():
        ids[row] = float(ids[row].replace(",", "."))
    return ids
