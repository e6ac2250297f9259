"""`thresholds_by`, judged by plain loops over the rows and by the optimum that the scores were made to have."""

import math
import random
from datetime import datetime

import msgspec
import pytest

from monitor.config.root import Config
from monitor.engine.commands import Command, plan
from monitor.engine.decider import DeciderState
from monitor.engine.messages import SegmentThresholdMessage, ThresholdMessage
from monitor.errors import UsageError
from tests.engine.test_commands import give
from tests.oracle import DAY, HOUR, T0
from tests.streams import Rig, in_time_order

SHIFTS = {"en": 0.0, "de": 1.5, "tr": -1.5}  # the true log odds, less those of the score
BY_LANG = {
    "threshold": 0.5,
    "mode": "auto",
    "horizon": "6h",
    "bucket": "6h",
    "windows": ["1d", "4d"],
    "segments": ["region", "lang"],
    "thresholds_by": "lang",
    "objective": "cost",
    "costs": {"fn": 2, "fp": 1},
}
END = T0 + 6 * DAY


def chance(score, lang):
    return 1 / (1 + (1 - score) / score * math.exp(-SHIFTS.get(lang, 0)))


def posts(a_day, days=6, seed=0):
    """Rows with their labels. Twenty are in a fourth language, and some name none."""
    rng, count = random.Random(seed), a_day * days
    rows = []
    for number in range(count):
        lang = "fi" if number % (count // 20) == 7 else None if number % 100 == 0 else rng.choice([*SHIFTS])
        score = min(max(round(1 / (1 + math.exp(-rng.gauss(-1.5, 1.7))), 3), 0.001), 0.999)
        row = {"id": f"p{number}", "ts": T0 + number * days * DAY // count, "score": score, "lang": lang}
        rows.append(row | {"region": rng.choice(["eu", "us"]), "label": int(rng.random() < chance(score, lang))})
    return rows


ROWS = posts(5000)


def played(rows=ROWS, until=END, **changes):
    rig = Rig(BY_LANG | changes)
    return rig, rig.play(in_time_order(rows), until, 6 * HOUR)


def last(rig, name="threshold"):
    """What a follower has: by value, with None for the version's."""
    return {each.get("segment", {}).get("lang"): each[name] for each in rig.published}


def flagged(rows, thresholds):
    return [row for row in rows if row["score"] >= thresholds.get(row["lang"], thresholds[None])]


def assert_counts_are_by_each_rows_threshold(report, thresholds):
    for series in report["series"]:
        own = [row for row in ROWS if (series["segment"] or {}).items() <= row.items()]
        for window in [*series["windows"], series["latest"]]:
            start, end = (datetime.fromisoformat(window[key]).timestamp() * 1000 for key in ("start", "end"))
            rows = [row for row in own if start <= row["ts"] < end]
            labels = [row["label"] for row in flagged(rows, thresholds)]
            expected = sum(labels), len(labels) - sum(labels), sum(row["label"] for row in rows) - sum(labels)
            assert (window["tp"], window["fp"], window["fn"]) == expected, (series["segment"], window["view"])
            assert window["precision"] == (pytest.approx(sum(labels) / len(labels)) if labels else None)


@pytest.fixture(scope="module")
def tuned():
    return played()


def test_each_segment_reaches_its_own_optimum_and_a_small_one_keeps_the_versions(tuned):
    rig, report = tuned
    thresholds = last(rig)
    assert thresholds.keys() == {None, *SHIFTS}
    for lang in SHIFTS:
        assert chance(thresholds[lang], lang) == pytest.approx(1 / 3, abs=0.05)
    shown = {
        each["segment"]["lang"]: each["threshold"] for each in report["series"] if "lang" in (each["segment"] or {})
    }
    assert shown == {lang: thresholds[lang] for lang in SHIFTS} | {"fi": thresholds[None]}
    (version,) = report["thresholds"]
    assert {each["segment"]["lang"]: each["threshold"] for each in version["segments"]}.items() < thresholds.items()


def test_every_series_counts_each_row_by_its_own_threshold(tuned):
    assert_counts_are_by_each_rows_threshold(tuned[1], last(tuned[0]))


def test_the_versions_threshold_is_what_it_would_be_without_segments(tuned):
    assert last(played(thresholds_by=None)[0]) == {None: last(tuned[0])[None]}


def test_a_segment_that_breaks_a_constraint_alerts_though_the_whole_meets_it():
    rig, report = played(mode="advise", constraints={"min_precision": 0.6})
    (alert,) = report["alerts"]
    assert (alert["name"], alert["segment"]) == ("constraint_broken", {"lang": "tr"})
    assert set(last(rig).values()) == {0.5}

    approved = give(rig, "approve", segment="tr").after
    labels = [row["label"] for row in ROWS if row["lang"] == "tr" and row["score"] >= approved.threshold]
    assert sum(labels) / len(labels) >= 0.6
    assert [each["name"] for each in rig.report(END + 6 * HOUR)["alerts"]] == ["predictions_stopped"]


@pytest.mark.parametrize("budget", [{"max_flag_rate": 0.12}, {"max_flags_per_day": 600}])
def test_a_flag_budget_goes_where_it_catches_most(budget):
    rig, report = played(objective="recall", costs=None, constraints=budget)
    ours = flagged(ROWS, last(rig))
    assert 0.8 * 0.12 < len(ours) / len(ROWS) <= 0.12
    assert not [alert for alert in report["alerts"] if alert["name"] == "constraint_broken"]

    def caught(order):
        return sum(row["label"] for row in sorted(ROWS, key=order, reverse=True)[: len(ours)])

    best, pooled = caught(lambda row: chance(row["score"], row["lang"])), caught(lambda row: row["score"])
    assert sum(row["label"] for row in ours) > pooled + 0.8 * (best - pooled)


def test_a_daily_budget_is_kept_through_a_flood_in_one_segment_with_no_labels():
    flood = [
        row | {"id": f"{row['id']}-{copy}", "ts": row["ts"] + 6 * DAY, "label": None}
        for row in ROWS[:25_000]
        for copy in range(3 if row["lang"] == "de" else 1)
    ]
    rig, _ = played(ROWS + flood, END + 5 * DAY, objective="recall", costs=None, constraints={"max_flags_per_day": 600})
    assert 0.7 * 600 < len(flagged(flood, last(rig))) / 5 <= 600


def test_a_segment_uses_its_versions_threshold_unless_it_has_been_given_its_own():
    rig, _ = played(ROWS[:10_000], T0 + 2 * DAY, mode="advise")

    def in_force(**changes):
        """After a restart."""
        rig.engine.restore(msgspec.json.decode(msgspec.json.encode(rig.engine.snapshot()), type=DeciderState))
        rig.engine.configure(Config(models={"m": BY_LANG | {"mode": "advise"} | changes}))
        (version,) = rig.report(T0 + 2 * DAY)["thresholds"]
        return {None: version["threshold"]} | {
            each["segment"]["lang"]: each["threshold"] for each in version["segments"]
        }

    give(rig, "pin", 0.9, segment="fi")
    give(rig, "pin", 0.8, segment="tr")
    assert give(rig, "pin", 0.4).unchanged == ["fi", "tr"]
    assert in_force() == {None: 0.4, "en": 0.4, "de": 0.4, "tr": 0.8, "fi": 0.9}
    assert give(rig, "rollback", segment="tr").after.threshold == 0.5
    assert give(rig, "resume", segment="tr").inherited
    assert in_force()["tr"] == 0.4
    assert set(in_force(threshold=0.6).values()) == {0.6}
    give(rig, "pin", 0.9, segment="fi")
    assert set(in_force(threshold=0.6, thresholds_by=None).values()) == {0.6}
    assert rig.published[-1]["inherited"]


def test_a_small_segment_goes_back_to_its_version_when_auto_resumes():
    rig, _ = played(ROWS[:10_000], T0 + 2 * DAY)
    give(rig, "pin", 0.9, segment="fi")
    assert give(rig, "resume", segment="fi").after.threshold == last(rig)[None]
    for value, said in [("xx", "has lang 'xx'; there are 'de', 'en'"), ("other", "use the version's")]:
        with pytest.raises(UsageError, match=said):
            give(rig, "pin", 0.9, segment=value)


def served(rig, later=0, **changes):
    """What each language gets after a sweep, in a daemon that has restarted with only the thresholds topic."""
    newest = {message.key: message for message in map(parsed, rig.published)}
    rig.engine.restore(DeciderState())
    rig.engine.configure(Config(models={"m": BY_LANG | changes}))
    rig.engine.adopt(list(newest.values()))
    rig.report(T0 + 2 * DAY + later)
    return last(rig)


def parsed(message):
    return (SegmentThresholdMessage if "segment" in message else ThresholdMessage).model_validate(message)


def test_a_versions_pin_reaches_its_segments_but_the_pinned_and_rollback_gives_them_back_their_own():
    rig, _ = played(ROWS[:10_000], T0 + 2 * DAY)
    give(rig, "pin", 0.8, segment="tr")
    own = served(rig)
    assert len(set(own.values())) > 2
    outcome = give(rig, "pin", 1.001)
    assert (outcome.moved["de"], outcome.unchanged) == ((own["de"], 1.001), ["tr"])
    assert served(rig) == {None: 1.001, "en": 1.001, "de": 1.001, "tr": 0.8}
    give(rig, "rollback")
    assert served(rig) == served(rig, mode="advise") == served(rig) == own
    give(rig, "rollback")
    give(rig, "resume")
    resumed = served(rig)
    assert resumed["de"] < resumed["en"] < 1
    assert resumed["tr"] == 0.8


def test_a_versions_pin_suspends_auto_in_its_segments_while_recommendations_go_on():
    rig, _ = played(ROWS[:10_000], T0 + 2 * DAY)
    own, dearer_misses = last(rig), {"costs": {"fn": 10, "fp": 1}, "guardrails": {"cooldown": "1s"}}
    assert not give(rig, "pin", own[None]).moved
    assert served(rig, HOUR, **dearer_misses) == own
    assert last(rig, "recommended")["tr"] < own["tr"]
    give(rig, "resume")
    assert served(rig, 2 * HOUR, **dearer_misses)["tr"] < own["tr"]


def test_rollback_undoes_the_segments_changes_since_the_versions_last_and_no_older_one():
    rig, _ = played(ROWS[:10_000], T0 + 2 * DAY, mode="advise")
    de = give(rig, "approve", segment="de").after.threshold
    give(rig, "approve")
    give(rig, "approve", segment="tr")
    served(rig, mode="advise")
    give(rig, "rollback")
    assert served(rig, mode="advise") == {None: 0.5, "en": 0.5, "de": de, "tr": 0.5}


def test_a_segment_that_missed_a_move_of_its_version_is_not_rolled_back_to_the_value_before_that():
    rig, _ = played(ROWS[:10_000], T0 + 2 * DAY, mode="advise")
    messages, _ = plan(Command(id="1", name="pin", model="m", value=0.6, user="ops"), rig.engine, T0 * 1000)
    rig.engine.confirm(messages[:1])
    give(rig, "pin", 0.7)
    give(rig, "rollback")
    assert set(served(rig, mode="advise").values()) == {0.6}
