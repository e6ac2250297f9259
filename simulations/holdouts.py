"""What `auto` makes of blocked payments, with a small holdout or none."""

from dataclasses import dataclass

import numpy as np

from monitor.config.times import DAY
from monitor.engine.reporting import build_report
from simulations.fraud import BLOCK, payments
from simulations.incidents import day_of


@dataclass(frozen=True)
class BlockedWeeks:
    rash_moves: int  # those that rest on the blocked payments, of which a handful or none have labels
    precision_is_right_or_null: list[bool]  # of the tuned window, week by week


def blocked_weeks(seed, days, holdout, threshold):
    stream = payments(seed, days, holdout=holdout)
    costs = BLOCK["costs"] if holdout else {"fn": 10, "fp": 1}
    player, right = stream.player(threshold=threshold, mode="auto", costs=costs), []
    for day in range(67, days + 1, 7):
        series = build_report(player.play(day, every=DAY).engine).series[0]
        window = next(each for each in series.windows if (each.window, each.view) == ("7d", "settled"))
        rows = (stream.day >= day_of(window.start)) & (stream.day < day_of(window.end))
        truth, (low, high) = (
            stream.fraud[rows & (stream.score >= series.threshold)].mean(),
            window.intervals.precision or (0, 1),
        )
        right.append(bool(low <= truth <= high))
    values = np.array([threshold, *(message.threshold for message in player.thresholds)])
    moves = values[1:][np.diff(values) != 0]
    return BlockedWeeks(int((moves > BLOCK["threshold"]).sum() if holdout else len(moves)), right)
