"""Bucket edges between two ticks at which no rule would find anything new in the counts."""

from collections.abc import Sequence

from monitor.labels.feed import NEWS
from monitor.labels.statistics import LabelStatistics
from monitor.window.histograms import Windows


class Lull:
    """It is made when the rules have run, from the statistics of each decision. It errs towards ending."""

    def __init__(self, by_decision: Sequence[LabelStatistics]) -> None:
        statistics = by_decision[0]
        feed, alerts, tick = statistics.feed, statistics.model.alerts, statistics.cadence.tick
        self._uncounted = statistics.windows.uncounted
        start = feed.now - feed.now % tick
        self._tick_end, self._versions = start + tick, statistics.versions
        self._labels_to_news = {
            each.decision: (each.feed.news(start, feed.now) // NEWS + 1) * NEWS - each.feed.news(start)
            for each in by_decision
        }
        self._heard_to = feed.last_end(feed.all_labels)
        self._prediction_gap, self._label_gap = (
            feed.longest_gap(counts) + feed.width if configured is None else configured
            for counts, configured in (
                (feed.predictions, alerts.prediction_silence),
                (feed.all_labels, alerts.label_silence),
            )
        )

    def lasts_to(self, now: int, windows: Windows) -> bool:
        """Whether the tick goes on, no version is new, no silence is unusual, and too few labels came to test drops."""
        ledger = windows.ledger
        return (
            now < self._tick_end
            and windows.uncounted is self._uncounted
            and list(ledger.catalogue.versions) == self._versions
            and now - ledger.newest_prediction <= self._prediction_gap
            and now - max(self._heard_to, self._uncounted.newest_label) <= self._label_gap
            and all(
                self._uncounted.rows < needed or windows.uncounted_outcomes(decision)[1:].sum() < needed
                for decision, needed in self._labels_to_news.items()
            )
        )
