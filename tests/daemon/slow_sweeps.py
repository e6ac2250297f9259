"""Runs the command line with reports that take long to make, and logs what is read meanwhile."""

import sys
import time

from monitor.cli import main
from monitor.export.latest import LatestReport
from monitor.kafka.source import KafkaSource

if __name__ == "__main__":
    post, poll, sweeping = LatestReport.post, KafkaSource.poll, []

    def slow_post(*arguments):
        sweeping.append(True)
        time.sleep(0.8)
        post(*arguments)
        sweeping.clear()

    def logged_poll(*arguments):
        if (batches := poll(*arguments)) and sweeping:
            print("read during a sweep", file=sys.stderr, flush=True)
        return batches

    LatestReport.post, KafkaSource.poll = slow_post, logged_poll
    main()
