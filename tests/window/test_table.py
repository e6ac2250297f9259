from collections import defaultdict

import numpy as np
import pytest

from monitor.window import table as tables
from monitor.window.log import PAGE
from monitor.window.table import Table


@pytest.mark.parametrize(
    ("seed", "first_number", "fingerprint_shift"), [(0, 0, 22), (1, (1 << 32) - 20 * PAGE, 22), (2, 1 << 40, 12)]
)
def test_it_finds_what_a_dict_finds_while_it_grows_and_reclaims(seed, first_number, fingerprint_shift, monkeypatch):
    """Also as the rows' numbers pass 32 bits, and when it is large enough to split slots by fingerprint."""
    monkeypatch.setattr(tables, "_FINGERPRINT_SHIFT", fingerprint_shift)
    random = np.random.default_rng(seed)
    table, model, keys = (
        Table({"serial": np.int64(0)}),
        defaultdict(set),
        random.integers(2**64, size=40_000, dtype="u8"),
    )
    alive = np.zeros(0, bool)
    table.tail = table.head = first_number
    for _ in range(40):
        batch = random.choice(keys, random.choice([1, 300, 5000]))
        serials = len(alive) + np.arange(len(batch))
        alive = np.append(alive & (random.random(len(alive)) > 0.05), np.ones(len(batch), bool))
        table.insert({"key": batch, "second": serials, "serial": serials})
        for key, serial in zip(batch.tolist(), serials.tolist(), strict=True):
            model[key].add(serial)
        table.reclaim(alive.sum() * 5 // 4, lambda addresses, alive=alive: alive[table.read("serial", addresses)])

        asked = random.choice(keys, 500)
        matches = table.find(asked)
        found = zip(matches.asked.tolist(), table.read("serial", matches.address).tolist(), strict=True)
        expected = [(index, serial) for index, key in enumerate(asked.tolist()) for serial in model[key]]
        assert sorted(pair for pair in found if alive[pair[1]]) == sorted(pair for pair in expected if alive[pair[1]])
    assert table.tail > first_number


def test_keys_that_share_a_slot_and_a_fingerprint_are_told_apart():
    table, keys = Table({}), np.arange(4, dtype="u8") << np.uint64(50)
    table.insert({"key": keys[:3], "second": np.arange(3)})
    matches = table.find(keys)
    assert sorted(matches.asked) == [0, 1, 2]
    assert table.read("second", matches.address).tolist() == matches.asked.tolist()


def test_one_row_far_ahead_does_not_pin_the_rows_behind_it():
    table = Table({})
    table.insert({"key": np.array([7], "u8"), "second": np.array([10**9])})
    for second in range(100):
        table.insert({"key": np.arange(1000, dtype="u8") + 1000 * (second + 1), "second": np.full(1000, second)})
        table.reclaim(1001, lambda addresses, floor=second: table.read("second", addresses) >= floor)
    assert len(table) < 2 * PAGE
    assert len(table.find(np.array([7], "u8"))) == 1
