from datetime import UTC, datetime
from threading import Semaphore

import pytest

from monitor.config.schedule import scheduled, trigger


@pytest.mark.parametrize(
    ("schedule", "days"),
    [
        ("0 6 1 * mon", [1, 5, 12, 19]),  # either day will do
        ("0 6 * * sun-thu", [1, 4, 5, 6, 7, 8, 11]),
        ("0 6 * * 0-4", [1, 4, 5, 6, 7, 8, 11]),
        ("0 6 * * 7", [4, 11]),
        ("0 6 * * Sat-Sun", [3, 4, 10]),
        ("0 6 last * *", [31, 28]),
        ("0 6 29 2 *", [29, 29]),
        ("2d", [3, 5]),
    ],
)
def test_the_days_that_are_due(schedule, days):
    next_after, at = trigger(schedule), datetime(2026, 1, 1, tzinfo=UTC)  # a Thursday
    assert [(at := next_after(at)).day for _ in days] == days


@pytest.mark.parametrize("schedule", ["0 6 30 2 *", "0 6 31 4,6 *", "0 24 * * *", "0 6 * * someday"])
def test_a_schedule_that_never_fires_is_refused(schedule):
    with pytest.raises(ValueError, match="never fire"):
        trigger(schedule)


def test_each_job_is_called_on_its_own_schedule():
    often, never = Semaphore(0), Semaphore(0)
    with scheduled([("10ms", often.release), ("52w", never.release)]):
        assert all(often.acquire(timeout=30) for _ in range(3))
    assert not never.acquire(blocking=False)
