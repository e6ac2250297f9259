"""The command line. At its end it prints the longest time between two polls of Kafka since it got SIGUSR1."""

import atexit
import signal
import time

from monitor.cli import main
from monitor.kafka.source import KafkaSource

if __name__ == "__main__":
    pauses, returned_at, poll = [0.0], [time.monotonic()], KafkaSource.poll

    def timed_poll(*arguments):
        pauses.append(time.monotonic() - returned_at[0])
        batches = poll(*arguments)
        returned_at[0] = time.monotonic()
        return batches

    KafkaSource.poll = timed_poll
    signal.signal(signal.SIGUSR1, lambda *_: pauses.clear())
    atexit.register(lambda: print(max(pauses)))
    main()
