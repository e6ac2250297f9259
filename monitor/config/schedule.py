"""When periodic work is due."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from threading import Event, Thread

from cronsim import CronSim, CronSimError

from monitor.config.times import MILLISECOND, parse_duration

Trigger = Callable[[datetime], datetime]
"""Gives the first time that is due after the given one."""

_LONGEST_WAIT = 60.0  # seconds, after which the clock is read again, since it may have been set


def trigger(schedule: str) -> Trigger:
    """A duration, or five fields in UTC as Debian's cron reads them."""
    if len(schedule.split()) == 5:
        return _cron(schedule)
    interval = parse_duration(schedule)
    if interval < 10 * MILLISECOND:
        raise ValueError(f"{schedule} is too often; the least is 10ms")
    return lambda after: after + timedelta(microseconds=interval)


def _cron(schedule: str) -> Trigger:
    fields = re.sub(r"(?<!sun)-sun", "-7", schedule.lower()).replace("last", "L")  # Sunday may end a range too
    try:
        next(CronSim(fields, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        cause = str(error).lower() or "no such day"
        raise ValueError(f"{schedule!r} would never fire ({cause}); write it like '0 6 * * mon-fri'") from None
    return lambda after: next(CronSim(fields, after))


@contextmanager
def scheduled(jobs: Iterable[tuple[str, Callable[[], None]]]) -> Iterator[None]:
    """Call each job on its schedule, from a thread of its own, however late. Missed calls are made once."""
    stop = Event()
    threads = [Thread(target=_repeat, args=(trigger(schedule), job, stop), daemon=True) for schedule, job in jobs]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def _repeat(next_after: Trigger, job: Callable[[], None], stop: Event) -> None:
    due = next_after(now := datetime.now(UTC))
    while not stop.wait(min((due - now).total_seconds(), _LONGEST_WAIT)):
        if (now := datetime.now(UTC)) >= due:
            job()
            due = next_after(now)
        else:
            due = min(due, next_after(now))  # it is sooner if the clock was set back
