import pytest

from monitor.window.clock import Clock, Mark, Progress, Read

WALL = 100_000


def clock_of(**ends):
    clock = Clock()
    clock.partitions = {name: Progress(position=0) for name in ends}
    clock.answer(ends, asked_at=WALL)
    return clock


def read(clock, name, position, ts, claims=(WALL, WALL, WALL), at=WALL):
    """Up to a position, records that all have one time. `claims` are the Kafka timestamps of the last few."""
    progress = clock.partitions[name]
    clock.note(name, Read(position - progress.position, position - 1, at, ts, [Mark(ts, claim) for claim in claims]))
    clock.move({name: position})


def test_now_follows_the_slowest_partition_with_unread_data():
    clock = clock_of(fast=10, slow=10, empty=0)
    read(clock, "fast", 5, ts=900)
    assert clock.read_to() is None
    read(clock, "slow", 5, ts=100)
    assert clock.read_to() == 100
    assert clock.ahead(100) == {"fast": 5, "slow": 0, "empty": 0}
    assert clock.holding_back() == {"slow"}
    read(clock, "slow", 10, ts=200)
    assert clock.read_to() == 900


def test_when_all_are_idle_now_moves_with_the_wall_clock_at_each_answer():
    clock = clock_of(a=3, b=3)
    read(clock, "a", 3, ts=50, claims=[WALL - 10] * 3)
    read(clock, "b", 3, ts=40, claims=[WALL - 100] * 3)
    assert (clock.caught_up, clock.read_to()) == (True, 60)
    clock.answer({"a": 3, "b": 3}, asked_at=WALL + 500)
    assert clock.read_to() == 560


def test_a_record_newer_than_the_answer_does_not_move_now_past_a_partition_that_only_seemed_idle():
    clock = clock_of(a=1, b=0)
    read(clock, "a", 1, ts=50)
    read(clock, "a", 9, ts=5000)
    assert clock.read_to() == 50
    clock.answer({"a": 9, "b": 4}, asked_at=WALL)
    read(clock, "b", 2, ts=70)
    assert clock.read_to() == 70


@pytest.mark.parametrize(
    ("claims", "silence"),
    [
        ([7, WALL - 10, WALL - 10], 10),  # far in the past
        ([WALL * 9, WALL - 10, WALL - 10], 10),  # in the future
        ([WALL - 10, 7], 10),
        ([7], 0),  # nothing bears it out
    ],
)
def test_one_kafka_timestamp_does_not_set_the_length_of_a_silence(claims, silence):
    clock = clock_of(a=3)
    read(clock, "a", 3, ts=50, claims=claims)
    assert clock.read_to() == 50 + silence


@pytest.mark.parametrize("partition", "ab")
def test_one_late_record_does_not_stop_now_on_a_quiet_stream(partition):
    clock = clock_of(a=3, b=0)
    read(clock, "a", 3, ts=WALL - 4000, claims=[WALL - 4000] * 3)
    read(clock, partition, 4, ts=WALL - 3000, claims=[WALL + 5], at=WALL + 5)
    clock.answer({"a": 3, "b": 0} | {partition: 4}, asked_at=WALL + 20)
    assert clock.read_to() == WALL + 20


def test_records_that_were_seen_to_arrive_are_new_whatever_they_all_claim():
    clock = clock_of(a=0)
    read(clock, "a", 3, ts=50, claims=[7, 7, 7], at=WALL + 5)
    clock.answer({"a": 3}, asked_at=WALL + 20)
    assert clock.read_to() == 70


@pytest.mark.parametrize(("ts", "claim"), [(WALL + 3000, WALL), (WALL - 5, 7)])
def test_now_never_passes_the_wall_clock(ts, claim):
    clock = clock_of(a=6)
    read(clock, "a", 3, ts=ts, claims=[claim] * 3)
    assert clock.read_to() <= WALL
    read(clock, "a", 6, ts=ts + 1, claims=[claim] * 3)
    assert clock.read_to() == WALL


def test_a_run_of_late_times_does_not_move_a_backlog_ahead():
    clock = clock_of(a=1000)
    read(clock, "a", 10, ts=90_000)
    assert clock.read_to() is None
    read(clock, "a", 200, ts=200)
    for position in range(201, 221):
        read(clock, "a", position, ts=90_000)
    assert clock.read_to() == 200


def test_input_is_read_through_a_moment_once_every_record_written_by_then_is_read():
    clock = clock_of(a=4, b=0)
    clock.answer_written({"a": 6, "b": 0}, asked_at=WALL)  # two lie behind an open transaction
    clock.move({"a": 4, "b": 0})
    clock.answer_written({"a": 9, "b": 0}, asked_at=WALL + 1)
    assert (clock.caught_up, clock.read_through) == (True, 0)
    clock.move({"a": 7, "b": 0})
    assert clock.read_through == WALL
