"""The `alerts` section of a model."""

from datetime import datetime

from monitor.config.duration import Duration
from monitor.config.section import Section
from monitor.config.times import as_time


class AlertConfig(Section):
    prediction_silence: Duration | None = None
    """How long it is normal for no prediction to come. By default it is learned from the gaps seen."""
    label_silence: Duration | None = None
    """The same for labels."""
    baseline_since: datetime | None = None
    """Accept how the model has done from this time on as normal. Without an offset it is in UTC."""

    @property
    def baseline_time(self) -> int | None:
        return None if self.baseline_since is None else as_time(self.baseline_since)
