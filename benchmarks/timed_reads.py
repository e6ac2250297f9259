"""The command line. At its end it prints the most seconds, and CPU seconds, between two polls since it got SIGUSR1."""

import atexit
import signal
import time

from monitor.cli import main
from monitor.kafka.source import KafkaSource

if __name__ == "__main__":
    pauses, poll, returned_at = [], KafkaSource.poll, [time.monotonic(), time.process_time()]

    def timed_poll(*arguments):
        pauses.append((time.monotonic() - returned_at[0], time.process_time() - returned_at[1]))
        batches = poll(*arguments)
        returned_at[:] = time.monotonic(), time.process_time()
        return batches

    KafkaSource.poll = timed_poll
    signal.signal(signal.SIGUSR1, lambda *_: pauses.clear())
    atexit.register(lambda: print(*map(max, zip(*pauses, strict=True))))
    main()
