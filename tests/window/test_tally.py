from collections import defaultdict

import numpy as np
import pytest

from monitor.window import sparse, tally
from monitor.window.tally import Tally


@pytest.mark.parametrize("merge_after", [50, 1 << 16])
def test_small_series_count_what_a_loop_does_as_some_grow_large(merge_after, monkeypatch):
    monkeypatch.setattr(tally, "_FIRST_CELLS", 1)
    monkeypatch.setattr(sparse, "_LEAST_MERGED", merge_after)
    random, counts, held = np.random.default_rng(0), Tally(4, 100), []
    for step in range(30):
        new = [(min(random.zipf(1.3), 39), random.integers(400), random.random() * (step > 9)) for _ in range(60)]
        gone = [held.pop(random.integers(len(held))) for _ in range(min(len(held), 30))]
        for rows, sign in ((new, 1), (gone, -1), (new, 0)):
            if rows:
                series, cells, amounts = map(np.array, zip(*rows, strict=True))
                counts.add(series, cells, np.full(len(rows), sign), {"amounts": amounts} if step > 9 else {})
        held += new

    expected = defaultdict(lambda: np.zeros((2, 4, 100)))
    for series, cell, amount in held:
        expected[series][:, cell // 100, cell % 100] += 1, amount
    copy = Tally(4, 100)
    for series in range(41):
        if occupied := counts.occupied(series):
            copy.absorb(series, occupied)
    for each in (counts, copy):
        stacked = each.stack(np.arange(41), np.array([3, 0, 1]), cuts=np.array([0, 1]))
        for series in range(41):
            rows, amounts = expected[series]
            whole, total = each.read(series, slice(None)), each.read(series, slice(1, 3), total=True)
            assert (whole.rows == rows).all()
            assert whole.amounts == pytest.approx(amounts, abs=1e-8)
            assert (total.rows == rows[1] + rows[2]).all()
            assert (stacked.rows[series] == [rows[3], rows[0] + rows[1]]).all()


def test_a_small_series_takes_memory_for_its_rows_and_gives_it_back():
    counts, series = Tally(6, 4, 2800), np.repeat(np.arange(5000), 5)
    counts.add(np.arange(100), np.zeros(100, int), np.zeros(100, int), {})
    empty = counts.nbytes
    for cell in range(20):
        counts.add(series, np.full(len(series), cell), np.ones(len(series), int), {})
        assert counts.read(4999, 0).rows.sum() == 5
        assert counts.nbytes - empty <= 12 * 5000
        counts.add(series, np.full(len(series), cell), -np.ones(len(series), int), {})
    assert empty < 10e6
