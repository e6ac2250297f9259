"""What approve, pin, rollback and resume do to a threshold, with no broker."""

import msgspec
import pytest

from monitor.config.root import Config
from monitor.engine.commands import Command, plan
from monitor.engine.decider import DeciderState
from monitor.errors import UsageError
from tests.oracle import DAY, T0
from tests.streams import MODEL, Rig, calibrated, in_time_order

PREDICTIONS, LABELS = calibrated(4000, days=3)
POOR = MODEL | {"threshold": 0.8, "horizon": "6h", "segments": []}  # F1 is best near 0.3
DECISIONS = {"horizon": "6h", "decisions": {"review": {"threshold": 0.2}, "block": {"threshold": 0.8}}}
NOW = T0 + 3 * DAY + DAY // 4


def swept(model=POOR, predictions=PREDICTIONS):
    rig = Rig(model).feed(*in_time_order(predictions, LABELS))
    rig.sweep(NOW)
    return rig


def give(rig, name, value=None, **options):
    command = Command(**{"id": "1", "name": name, "model": "m", "value": value, "user": "ops"} | options)
    messages, outcome = plan(command, rig.engine, wall_time=T0 * 1000)
    rig.engine.confirm(messages)
    rig.published += [msgspec.json.decode(message.encode()) for message in messages]
    return outcome


def in_force(rig, later=0, **changes):
    """After a restart with these changes to the model, and a sweep."""
    saved = msgspec.json.decode(msgspec.json.encode(rig.engine.snapshot()), type=DeciderState)
    rig.engine.restore(saved)
    if changes:
        rig.engine.configure(Config(models={"m": POOR | changes}))
    return [each["threshold"] for each in rig.report(NOW + later)["thresholds"]]


def test_an_approved_value_stays_in_advise_until_resume_or_a_new_configured_value():
    rig = swept()
    recommended = rig.published[-1]["recommended"]
    assert recommended < 0.8
    give(rig, "approve", recommended)
    assert in_force(rig, DAY // 2) == [recommended]
    assert rig.published[-1]["recommended"] < recommended
    give(rig, "resume")
    assert in_force(rig, DAY // 2) == [0.8]
    give(rig, "approve")
    assert in_force(rig, DAY // 2, threshold=0.9) == [0.9]
    assert rig.published[-1]["change"]["by"] == "configuration"


def test_a_pin_suspends_auto_in_either_mode_and_auto_resumes_by_a_guarded_step():
    rig = swept(POOR | {"mode": "auto"})
    first_step = rig.published[-1]
    assert (first_step["previous"], first_step["change"]["by"]) == (0.8, "auto")
    assert give(rig, "rollback").after.threshold == 0.8
    assert in_force(rig, DAY // 2) == in_force(rig, DAY // 2, mode="advise") == [0.8]
    assert in_force(rig, DAY // 2, mode="auto") == [0.8]
    assert rig.published[-1]["recommended"] < first_step["threshold"] - 0.02
    assert give(rig, "resume").after.threshold == 0.8
    assert in_force(rig, DAY // 2) == [pytest.approx(first_step["threshold"], abs=0.01)]
    assert in_force(rig, DAY // 2, mode="advise") == [0.8]


def test_approving_while_auto_is_pinned_keeps_the_pin():
    rig = swept(POOR | {"mode": "auto"})
    give(rig, "pin", 0.9)
    after = give(rig, "approve").after
    assert after.pinned
    assert in_force(rig, DAY // 2) == [after.threshold] != [0.9]


def test_before_and_after_come_with_the_figures_of_the_rows_since_the_scores_shifted():
    shifted = [each | {"score": round(each["score"] ** 0.3, 4)} for each in PREDICTIONS[2000:]]
    outcome = give(swept(predictions=PREDICTIONS[:2000] + shifted), "pin", 0.4)
    positive = {label["id"] for label in LABELS if label["label"]} & {each["id"] for each in shifted}
    for setting, threshold in ((outcome.before, 0.8), (outcome.after, 0.4)):
        flagged = {each["id"] for each in shifted if each["score"] >= threshold}
        assert setting.figures.precision == pytest.approx(len(flagged & positive) / len(flagged), abs=0.01)
        assert setting.figures.recall == pytest.approx(len(flagged & positive) / len(positive), abs=0.01)


def test_a_version_need_be_named_only_among_several():
    assert give(swept(predictions=[each | {"version": "a"} for each in PREDICTIONS]), "pin", 0.4).owner.version == "a"
    rig = swept(predictions=[each | {"version": "ab"[n % 2]} for n, each in enumerate(PREDICTIONS)])
    with pytest.raises(UsageError, match="several versions; name one of 'a', 'b'"):
        give(rig, "pin", 0.4)
    give(rig, "pin", 0.4, version="b")
    assert in_force(rig) == [0.8, 0.4]


def test_auto_does_not_cross_a_pinned_decision():
    rig = swept(DECISIONS)
    give(rig, "pin", 0.79, decision="review")
    rig.engine.configure(Config(models={"m": DECISIONS | {"mode": "auto"}}))
    block, review = in_force(rig)
    assert in_force(rig) == [block, review]
    assert block >= review == 0.79


@pytest.mark.parametrize(
    ("model", "name", "options", "said"),
    [
        (POOR, "pin", {"value": 0.4, "model": "n"}, "no model 'n'"),
        (POOR, "pin", {"value": 0.4, "version": "v9"}, "no version 'v9'"),
        (POOR, "pin", {"value": 0.4, "segment": "eu"}, "no thresholds by segment"),
        (POOR, "pin", {"value": 50}, "outside m's score_range"),
        (POOR, "pin", {"value": float("nan")}, "outside m's score_range"),
        (POOR | {"guardrails": {"min_threshold": 0.2}}, "pin", {"value": 0.1}, "outside the guardrails"),
        (POOR, "rollback", {}, "nothing to roll back"),
        (POOR, "resume", {}, "not pinned"),
        (POOR, "approve", {"value": 0.123}, "has moved"),
        (POOR | {"mode": "auto"}, "approve", {}, "is in force"),
        (POOR | {"guardrails": {"min_positives": 10**6}}, "approve", {}, "no recommendation"),
        (DECISIONS, "pin", {"value": 0.4}, "review, block"),
        (DECISIONS, "pin", {"value": 0.9, "decision": "review"}, "review <= block"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(model, name, options, said):
    rig = swept(model)
    states = dict(rig.engine.thresholds.states)
    with pytest.raises(UsageError, match=said):
        give(rig, name, **options)
    assert rig.engine.thresholds.states == states
