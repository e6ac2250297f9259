"""A log whose rows can be found by key, a whole batch at a time."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.counts.arrays import Array, Ints, Keys, Mask
from monitor.window.log import PAGE, Log

_ROWS_PER_SLOT = 1.25
_NO_ROW = -(1 << 40)
_NO_LINK = np.iinfo(np.uint32).max
_POSITION_BITS = 26  # so at most 67 million rows are linked at once
_MOST_SWEPT = 64  # pages at a time


@dataclass(frozen=True)
class Matches:
    """Pairs of a position among the keys asked for, and the address of a row with that key."""

    asked: Ints
    address: Ints

    def __len__(self) -> int:
        return len(self.asked)

    def where(self, mask: Mask) -> "Matches":
        return self if mask.all() else Matches(self.asked[mask], self.address[mask])


class Table(Log):
    """Chained hashing, with each chain running from newer rows to older ones.

    A chain simply ends where it passes the tail, so dropping rows costs nothing. Slots are added a few with
    each batch (linear hashing), so the index is never rebuilt.
    """

    def __init__(self, blanks: Mapping[str, np.generic]) -> None:
        super().__init__({"key": np.uint64(0), "second": np.uint32(0), "link": np.uint32(_NO_LINK), **blanks})
        self._newest = np.full(1024, _NO_ROW)  # by slot: the number of the row that starts its chain
        self.patched: list[Ints] | None = None  # the numbers of patched rows, while someone keeps track
        self.patched_columns: set[str] = set()

    @property
    def nbytes(self) -> int:
        return super().nbytes + int(len(self) / _ROWS_PER_SLOT) * self._newest.itemsize

    def insert(self, values: Mapping[str, Array]) -> Ints:
        """Add rows, and return their addresses."""
        first = self.head
        self.reserve(len(self) + len(values["key"]))
        addresses = self.append(values)
        self._link(np.arange(first, self.head), addresses, values["key"])
        return addresses

    def patch(self, addresses: Ints, values: Mapping[str, Any]) -> None:
        """Change rows in a way that must be saved."""
        self.write(addresses, values)
        self.patched_columns.update(values)
        if self.patched is not None and len(addresses):
            self.patched.append(self.numbers(addresses))

    def find(self, keys: Keys) -> Matches:
        asked: list[Ints] = [np.zeros(0, np.intp)]
        found = asked.copy()
        for chains, addresses in self._walk(self._slots(keys)):
            same = (self.columns["key"].take(addresses) == keys.take(chains)).nonzero()[0]
            asked.append(chains.take(same))
            found.append(addresses.take(same))
        return Matches(np.concatenate(asked), np.concatenate(found))

    def reclaim(self, most_rows: int, is_alive: Callable[[Ints], Mask]) -> None:
        """Drop some of the oldest pages if there are too many rows. Their living rows move to the head."""
        pages = min((len(self) - most_rows) // PAGE, _MOST_SWEPT)
        if pages < 1:
            return
        addresses = self.addresses(np.arange(self.tail, self.tail + pages * PAGE))
        survivors = addresses[is_alive(addresses)]
        values = {name: self.read(name, survivors) for name in self.columns}
        self.drop_pages(pages)
        self.insert(values)

    def reserve(self, rows: int) -> None:
        """Have slots for this many rows: split the next ones in turn, each sharing its chain with a new slot."""
        wanted = int(rows / _ROWS_PER_SLOT)
        if not len(self) and wanted > len(self._newest):
            self._newest.resize(wanted, refcheck=False)
            self._newest.fill(_NO_ROW)
        while (count := len(self._newest)) + PAGE < wanted:
            half = 1 << (count.bit_length() - 1)
            split = np.arange(count - half, min(wanted - half, half))
            addresses = np.concatenate([split[:0], *(found for _, found in self._walk(split))])
            self._newest.resize(count + len(split), refcheck=False)
            self._newest[count:] = self._newest[split] = _NO_ROW
            numbers = np.sort(self.numbers(addresses))
            addresses = self.addresses(numbers)
            self._link(numbers, addresses, self.read("key", addresses))

    def _slots(self, keys: Keys) -> Ints:
        count = len(self._newest)
        half = 1 << (count.bit_length() - 1)
        slots = keys.view(np.int64) & (2 * half - 1)
        return slots - (slots >= count) * half

    def _walk(self, slots: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Step down all these chains together, giving those that go on and their next rows' addresses."""
        chains, numbers = np.arange(len(slots)), self._newest.take(slots)
        while len(held := (numbers >= self.tail).nonzero()[0]):
            chains, numbers = chains.take(held), numbers.take(held)
            addresses = self.addresses(numbers)
            yield chains, addresses
            numbers = numbers - self.columns["link"].take(addresses)

    def _link(self, numbers: Ints, addresses: Ints, keys: Keys) -> None:
        """Put rows, given in order of number, at the start of their chains."""
        # Sorting by slot, then position, lines up each slot's new rows from the oldest to the newest.
        packed = np.sort((self._slots(keys) << _POSITION_BITS) | np.arange(len(keys)))
        slots, order = packed >> _POSITION_BITS, packed & ((1 << _POSITION_BITS) - 1)
        numbers = numbers.take(order)
        previous = self._newest.take(slots)
        followers = np.flatnonzero(slots[1:] == slots[:-1]) + 1
        previous[followers] = numbers[followers - 1]
        np.maximum.at(self._newest, slots, numbers)
        self.write(addresses.take(order), {"link": np.minimum(numbers - previous, _NO_LINK)})
