"""Files through the engine in time order, with a sweep at each bucket edge."""

from collections.abc import Callable

from monitor.engine.backtest import Backtest, Scorecard
from monitor.engine.engine import Engine
from monitor.engine.messages import Message, ThresholdMessage
from monitor.files.timeline import SortedEvents


def replay(
    engine: Engine,
    timeline: SortedEvents,
    until: int,
    publish: Callable[[Message], object],
    progress: Callable[[float], None],
) -> list[Backtest]:
    scorecards = {name: Scorecard(name, model_state) for name, model_state in engine.models.items()}
    for model_state in engine.models.values():  # files are read before they are played, so their rejects have no time
        model_state.evaluator.excuse_rejects(engine.rejected)
    start = now = min(until, until if timeline.next_time is None else timeline.next_time) - 1
    while now < until:
        now = min(_next_edge(engine, timeline, now, until), until)
        for batch in timeline.take(before=now + 1):
            engine.ingest(batch)
        for scorecard in scorecards.values():
            scorecard.count_expiring(now)
        for message in engine.sweep_at(now, final=now == until, sparing=True):
            if isinstance(message, ThresholdMessage):
                scorecards[message.model].note(message)
            publish(message)
        progress((now - start) / (until - start))
    return [result for scorecard in scorecards.values() for result in scorecard.finish(until)]


def _next_edge(engine: Engine, timeline: SortedEvents, now: int, until: int) -> int:
    """While nothing is held, there is nothing to sweep before the next event."""
    if not any(model_state.windows.held for model_state in engine.models.values()):
        now = until if timeline.next_time is None else max(now, timeline.next_time - 1)
    return min(now - now % model_state.model.step + model_state.model.step for model_state in engine.models.values())
