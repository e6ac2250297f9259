"""An array in a form that MessagePack can carry."""

from typing import Any

import numpy as np
from msgspec import Struct

from monitor.counts.arrays import Array
from monitor.intake.batch import Coded


class Packed(Struct, frozen=True, array_like=True, gc=False):
    """A column, or a coded column's codes with its values."""

    dtype: str
    data: bytes
    values: list[str | tuple[str, ...]] | None = None

    @classmethod
    def of(cls, column: Array | Coded[Any]) -> "Packed":
        if not isinstance(column, Coded):
            return cls(column.dtype.str, column.tobytes())
        codes = column.codes.astype(np.min_scalar_type(len(column.values)))
        return cls(codes.dtype.str, codes.tobytes(), list(column.values))

    @property
    def array(self) -> Array:
        return np.frombuffer(self.data, self.dtype)

    @property
    def column(self) -> Array | Coded[Any]:
        return self.array if self.values is None else Coded(self.array, self.values)
