import numpy as np
import pytest

from monitor.config.model import ModelConfig
from monitor.config.times import DAY, MINUTE, SECOND
from monitor.window.spans import tuned_span
from monitor.window.zones import Zones


@pytest.mark.parametrize("horizon", ["0m", "30m", "1h", "90m", "2h", "150m", "3h", "9h"])
@pytest.mark.parametrize("windows", [["1h"], ["3h"], ["1h", "2h", "3h", "4h"]])
def test_the_same_zones_make_up_the_tuned_window_at_every_now(horizon, windows):
    model = ModelConfig(threshold=0.5, horizon=horizon, bucket="1h", windows=windows)
    zones, times = Zones(model), np.arange(0, 2 * DAY, 10 * MINUTE)
    for now in range(DAY, DAY + 120 * MINUTE, 10 * MINUTE):
        tuned = tuned_span(model, now)
        zones.advance(now, tuned.start)
        assert zones.tuned(zones.of(times // SECOND)).tolist() == [tuned.start <= at < tuned.end for at in times]
