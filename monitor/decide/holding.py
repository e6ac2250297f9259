"""The first reason, beyond the tuned window's own counts, not to move a version's threshold."""

from monitor.alerts.hold import labels_stopped
from monitor.decide import holds
from monitor.decide.holds import Hold
from monitor.labels.estimates import Assessment


def first_hold(assessment: Assessment) -> Hold | None:
    model, tuned = assessment.model, assessment.tuned
    return (
        holds.conflicting_ids(assessment.watch.ledger.counts.lately)
        or labels_stopped(assessment.watch.alerts.outages, assessment.tuned_span)
        or holds.scores_out_of_range(tuned.histogram, model.score_range)
        or (Hold("selective_labels", tuned.doubt) if tuned.doubt else None)
        or holds.horizon_too_short(assessment.delays, model.horizon or model.step)
    )
