"""A recommendation's figures in words. Alerts quote them, so that the two never disagree."""

from monitor.decide.evidence import Evidence
from monitor.labels.shift import Expected, Outlook, Shift

_NOTABLE_FACTOR = 1.2  # in the flag rate
_READINGS = {"scale": "only the scale moved", "traffic": "the traffic is really different"}


def gain(evidence: Evidence, when: str) -> str:
    """What the recommended threshold gives, over the one in force."""
    before, after = evidence.before, evidence.after
    changes = [
        f"{name} {new:.3f} (from {old:.3f})"
        for name in dict.fromkeys([evidence.objective, "recall", "precision"])
        if name != "cost" and None not in (old := getattr(before, name, None), new := getattr(after, name, None))
    ]
    if before.cost and after.cost is not None:
        saved = (before.cost - after.cost) / abs(before.cost)
        changes.insert(0, f"{abs(saved):.1%} {'less' if saved >= 0 else 'more'} cost")
    if not changes:
        return f"{after.threshold} is recommended in place of {before.threshold}"
    labels = f"on {evidence.positives:,} positive labels {when}"
    return f"{labels}, {after.threshold} in place of {before.threshold} gives {', '.join(changes)}"


def no_cause(evidence: Evidence, when: str, *, yet: bool) -> str:
    labels, threshold = f"{evidence.positives:,} positive labels {when}", evidence.before.threshold
    if yet:
        return f"the {labels} do not yet call for a move from {threshold}"
    return f"no threshold is clearly better than {threshold}, on {labels}"


def readings(shift: Shift, said: str) -> str:
    """Advice for a person, to follow what has been `said`. Empty if the flag rate is about what it was."""
    low, high = sorted((shift.flag_rate, shift.flag_rate_before))
    if high <= _NOTABLE_FACTOR * low:
        return ""
    text = f"{shift.restoring} would restore the flag rate to {shift.flag_rate_before:.2%}"
    if shift.since not in said:
        text += f", as it was before the scores shifted at {shift.since}"
    if shift.scale is None or shift.traffic is None:
        return text

    def outlook(reading: Outlook) -> str:
        return f"{_ratios(reading.in_force)} now, and {_ratios(reading.restoring)} there"

    if shift.favoured:
        likely = outlook(shift.scale if shift.favoured == "scale" else shift.traffic)
        return f"{text}. The labels suggest that {_READINGS[shift.favoured]}, so expect precision/recall of {likely}"
    return (
        f"{text}. If {_READINGS['scale']}, expect precision/recall of {outlook(shift.scale)}. "
        f"If {_READINGS['traffic']}, expect {outlook(shift.traffic)}"
    )


def _ratios(expected: Expected) -> str:
    return "/".join("-" if value is None else f"{value:.2f}" for value in (expected.precision, expected.recall))
