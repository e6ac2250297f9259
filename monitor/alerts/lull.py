"""Bucket edges between two ticks at which no rule would find anything new in the counts."""

from collections.abc import Sequence

from monitor.labels.feed import LEAST_NEWS, has_bad_news
from monitor.labels.statistics import LabelStatistics
from monitor.window.histograms import Windows

_MARGIN = 0.9  # of the evidence for bad news, since what is usual shifts a little as labels expire


class Lull:
    """It is made when the rules have run, from the statistics of each decision. It errs towards ending."""

    def __init__(self, by_decision: Sequence[LabelStatistics]) -> None:
        statistics = by_decision[0]
        feed, alerts, tick = statistics.feed, statistics.model.alerts, statistics.cadence.tick
        self._windows, self._uncounted = statistics.windows, statistics.windows.uncounted
        start = feed.now - feed.now % tick
        self._tick_end, self._versions = start + tick, statistics.versions
        self._outcomes = {each.decision: each.feed.outcomes(start) for each in by_decision}
        self._heard_to = feed.last_end(feed.all_labels)
        self._prediction_gap, self._label_gap = (
            feed.longest_gap(counts) + feed.width if configured is None else configured
            for counts, configured in (
                (feed.predictions, alerts.prediction_silence),
                (feed.all_labels, alerts.label_silence),
            )
        )

    def lasts_to(self, now: int, windows: Windows) -> bool:
        """Whether the tick goes on, no version is new, no silence is unusual, and no labels hint at a drop."""
        ledger = windows.ledger
        return (
            now < self._tick_end
            and windows.uncounted is self._uncounted
            and list(ledger.catalogue.versions) == self._versions
            and now - ledger.newest_prediction <= self._prediction_gap
            and now - max(self._heard_to, self._uncounted.newest_label) <= self._label_gap
            and not any(self._hints_at_a_drop(decision, now) for decision in self._outcomes)
        )

    def _hints_at_a_drop(self, decision: str, now: int) -> bool:
        usual, lately = self._outcomes[decision]
        if lately[1:].sum() + self._uncounted.rows < LEAST_NEWS:
            return False
        return has_bad_news(usual, lately + self._windows.uncounted_outcomes(decision, now), _MARGIN)
