"""A log whose rows can be found by key, a whole batch at a time."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.counts.arrays import Array, Ints, Keys, Mask
from monitor.window.column import Allocator, Column
from monitor.window.log import PAGE, Log

_ROWS_PER_SLOT = 1.25
_MOST_ROWS = (1 << 32) - 1
_FINGERPRINT_SHIFT = 22
"""A fingerprint is 16 bits of the key from here up. In a large table, its low ones say how a slot splits."""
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

    The index is always in memory: the slots, and each row's link and fingerprint. So the rows themselves, which may
    be on disk, are read only for a key that is nearly sure to be there.
    """

    def __init__(self, blanks: Mapping[str, np.generic], allocate: Allocator = Column) -> None:
        index: dict[str, np.generic] = {"link": np.uint32(0), "fingerprint": np.uint16(0)}
        super().__init__({"key": np.uint64(0), "second": np.uint32(0), **index, **blanks}, allocate)
        self.columns |= {name: Column(blank.dtype) for name, blank in index.items()}
        self._newest = np.zeros(1024, np.uint32)  # by slot: the number of the row that starts its chain, less the base
        self._base = -1  # a number before the tail, so 0 is an empty chain
        self.patched: list[Ints] | None = None  # the numbers of patched rows, while someone keeps track
        self.patched_columns: set[str] = set()

    @property
    def nbytes(self) -> int:
        return super().nbytes + int(len(self) / _ROWS_PER_SLOT) * self._newest.itemsize

    def insert(self, values: Mapping[str, Array]) -> Ints:
        """Add rows, and return their addresses."""
        first = self.head
        self.reserve(len(self) + len(values["key"]))
        addresses = self.append({**values, "fingerprint": _fingerprints(values["key"])})
        if self.head - self._base > _MOST_ROWS:
            self._rebase()
        self._link(np.arange(first, self.head), addresses, self._slots(values["key"]))
        return addresses

    def patch(self, addresses: Ints, values: Mapping[str, Any]) -> None:
        """Change rows in a way that must be saved."""
        self.write(addresses, values)
        self.patched_columns.update(values)
        if self.patched is not None and len(addresses):
            self.patched.append(self.numbers(addresses))

    def find(self, keys: Keys) -> Matches:
        asked: list[Ints] = [np.zeros(0, np.intp)]
        found, fingerprints = asked.copy(), _fingerprints(keys)
        for chains, addresses in self._walk(self._slots(keys)):
            same = (self.read("fingerprint", addresses) == fingerprints.take(chains)).nonzero()[0]
            asked.append(chains.take(same))
            found.append(addresses.take(same))
        likely = Matches(np.concatenate(asked), np.concatenate(found))
        if len(likely) and not self.columns["key"].at_hand(likely.address):
            for column in self.columns.values():  # whoever finds a row goes on to read it
                column.prefetch(likely.address)
        return likely.where(self.read("key", likely.address) == keys.take(likely.asked))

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
            self._newest.fill(0)
        while (count := len(self._newest)) + PAGE < wanted:
            half = 1 << (count.bit_length() - 1)
            split = np.arange(count - half, min(wanted - half, half))
            steps = list(self._walk(split))[::-1]  # so that each chain's rows come oldest first
            chains, addresses = (np.concatenate([split[:0], *(step[part] for step in steps)]) for part in (0, 1))
            self._newest.resize(count + len(split), refcheck=False)
            self._newest[split] = 0
            self._link(self.numbers(addresses), addresses, split.take(chains) | self._key_bit(addresses, half))

    def _key_bit(self, addresses: Ints, bit: int) -> Ints:
        """The rows are scattered, so only a small table reads their keys for it."""
        if bit >> _FINGERPRINT_SHIFT:
            return (self.read("fingerprint", addresses).astype(np.int64) << _FINGERPRINT_SHIFT) & bit
        return self.read("key", addresses).view(np.int64) & bit

    def _rebase(self) -> None:
        """Count from just before the tail again, so that the numbers in the slots fit in 32 bits."""
        if len(self) >= _MOST_ROWS:
            raise OverflowError(f"one process holds at most {_MOST_ROWS:,} rows of a model; run a cluster")
        shift, self._base = np.uint32(min(self.tail - 1 - self._base, _MOST_ROWS)), self.tail - 1
        np.maximum(self._newest, shift, out=self._newest)
        self._newest -= shift

    def _slots(self, keys: Keys) -> Ints:
        count = len(self._newest)
        half = 1 << (count.bit_length() - 1)
        slots = keys.view(np.int64) & (2 * half - 1)
        return slots - (slots >= count) * half

    def _walk(self, slots: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Step down all these chains together, giving those that go on and their next rows' addresses."""
        chains, numbers = np.arange(len(slots)), self._newest.take(slots) + np.int64(self._base)
        while len(held := (numbers >= self.tail).nonzero()[0]):
            chains, numbers = chains.take(held), numbers.take(held)
            addresses = self.addresses(numbers)
            yield chains, addresses
            numbers = numbers - self.read("link", addresses)

    def _link(self, numbers: Ints, addresses: Ints, slots: Ints) -> None:
        """Put rows at the start of their slots' chains. Those of one slot must come in order of number."""
        # Sorting by slot, then position, lines up each slot's new rows from the oldest to the newest.
        packed = np.sort((slots << _POSITION_BITS) | np.arange(len(slots)))
        slots, order = packed >> _POSITION_BITS, packed & ((1 << _POSITION_BITS) - 1)
        numbers = (numbers - self._base).astype(np.uint32).take(order)
        previous = self._newest.take(slots)
        followers = np.flatnonzero(slots[1:] == slots[:-1]) + 1
        previous[followers] = numbers[followers - 1]
        np.maximum.at(self._newest, slots, numbers)
        self.write(addresses.take(order), {"link": numbers - previous})


def _fingerprints(keys: Keys) -> Array:
    return (keys >> np.uint64(_FINGERPRINT_SHIFT)).astype(np.uint16)
