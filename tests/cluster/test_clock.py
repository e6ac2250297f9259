from monitor.cluster.clock import ShardClock
from monitor.cluster.reading import PacedClock
from monitor.cluster.shard_record import PartitionProgress, ReaderProgress
from monitor.config.times import SECOND
from monitor.kafka.reader import Partition
from monitor.window.clock import Mark, Progress, Read

PREDICTIONS, LABELS = Partition("predictions", 0), Partition("labels", 0)
WALL = 10_000 * SECOND


def heard(*reports):
    """Each is a partition, the second of the broker's answer, the newest time read, and whether it was idle."""
    clock = ShardClock({"predictions", "labels"})
    for partition, at, newest, idle in reports:
        reach = PartitionProgress(partition, newest and Mark(newest * SECOND, WALL + at * SECOND), idle)
        clock.hear(ReaderProgress(WALL + at * SECOND, [reach], {"predictions": 1, "labels": 1}))
    return clock


def test_there_is_no_now_until_every_partition_is_heard_of():
    assert heard((PREDICTIONS, 1, 500, True)).read_to() is None


def test_now_follows_the_slowest_partition_with_unread_data():
    assert heard((PREDICTIONS, 1, 500, False), (LABELS, 1, 300, False)).read_to() == 300 * SECOND


def test_a_silent_reader_stops_time_though_it_was_idle():
    clock = heard((LABELS, 1, 100, True), (PREDICTIONS, 1, 100, True), (PREDICTIONS, 60, 9000, True))
    assert clock.read_to() == 100 * SECOND
    assert not clock.caught_up(WALL + 60 * SECOND)


def test_when_all_are_idle_now_moves_with_the_oldest_answer():
    clock = heard((PREDICTIONS, 1, 100, True), (PREDICTIONS, 9, None, True), (LABELS, 5, None, True))
    assert clock.read_to() == 104 * SECOND


def test_it_is_caught_up_only_once_now_takes_in_the_backlog():
    reports = [(LABELS, 1, None, True), (PREDICTIONS, 1, 100, False), (PREDICTIONS, 2, 900, True)]
    assert not heard(*reports).caught_up(WALL + 2 * SECOND)
    clock = heard(*reports, (LABELS, 3, None, True), (PREDICTIONS, 3, None, True))
    assert (clock.caught_up(WALL + 3 * SECOND), clock.read_to()) == (True, 901 * SECOND)


def test_a_reader_holds_now_back_only_while_no_other_is_slower():
    clock = PacedClock()
    clock.partitions[LABELS] = Progress(0)
    clock.answer({LABELS: 100}, asked_at=1000)
    clock.note(LABELS, Read(50, 49, 1000, 700, [Mark(700, 1000)]))
    clock.others = 300
    assert (clock.holding_back(), clock.ahead(clock.read_to())) == (set(), {LABELS: 50})
    clock.others = 700
    assert (clock.holding_back(), clock.ahead(clock.read_to())) == ({LABELS}, {LABELS: 0})


def test_input_is_read_through_only_by_answers_since_the_moment():
    clock = heard((PREDICTIONS, 1, 500, True), (LABELS, 5, 500, True), (PREDICTIONS, 6, 600, False))
    assert (clock.read_through_since(WALL + SECOND), clock.read_through_since(WALL + 2 * SECOND)) == (True, False)


def test_no_progress_takes_now_past_the_time_of_its_answer():
    assert heard((PREDICTIONS, 1, 99_000, True), (LABELS, 1, None, True)).read_to() == WALL + SECOND
