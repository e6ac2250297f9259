"""One row as the score and label of several classes, each against the rest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitor.config.inputs import Layout, class_field
from monitor.config.words import NO, NOTHING, YES, word, words
from monitor.counts.arrays import Floats, Ints
from monitor.intake import values
from monitor.intake.batch import NEGATIVE, NO_LABEL, POSITIVE, RETRACTED
from monitor.intake.outcomes import IGNORED, class_scores
from monitor.intake.raw import Faults, RawRows
from monitor.intake.values import BAD

_BETWEEN_NAMES = re.compile(r"""[\[\]{}'",;|]""")  # of a list as JSON, Python, NumPy or PostgreSQL writes it


@dataclass(frozen=True)
class ClassOutcome:
    name: str
    score: Floats  # NaN where it has none
    label: Ints


def read_classes(rows: RawRows, faults: Faults, unscored: Faults, layout: Layout) -> Iterator[ClassOutcome]:
    """A bad label goes to `faults`. A bad score goes to `unscored`, since it costs only its own class."""
    given = values.listed(rows.column("label"))
    with_lists = not values.all_are(given, str | None)
    distinct = [tuple(own) if type(own) is list else own for own in given] if with_lists else given
    verdicts = values.coded(distinct, lambda label: _verdicts(label, layout))
    labels = np.array(verdicts.values, np.int8).reshape(-1, len(layout.classes))[verdicts.codes]  # [row, class]
    if rows.deleted is not None:
        labels[rows.deleted] = RETRACTED
    need = "expected a class's name or a list of names; name any other value under labels, as negative or ignored"
    faults.reject(labels[:, 0] == BAD, "bad_label", "label", need)

    members = [values.numbers(rows.column(class_field(name))) for name in layout.classes]
    has_scores = values.present(rows.columns["score"]) if "score" in rows.columns else ~np.isnan(members).all(axis=0)
    hint = f" (a list needs class_names, unless it has just the {len(members)} classes)"
    hint *= "score" in rows.columns and not layout.class_names
    for number, (name, score) in enumerate(zip(layout.classes, members, strict=True)):
        if (lacking := np.isnan(score) & has_scores).any():
            score[lacking] = class_scores(rows.where(lacking), layout.class_names or layout.classes, name)
        unusable = has_scores & ~np.isfinite(score)
        unscored.reject(unusable, "bad_score", "score", f"expected a finite number for class {name}{hint}")
        yield ClassOutcome(name, np.where(unusable, np.nan, score), labels[:, number])


def _verdicts(label: object, layout: Layout) -> list[int]:
    """For each class. A number or a boolean says nothing of any class, unless it is named."""
    classes, named = list(map(word, layout.classes)), layout.labels
    negatives, spelling = words(named.negative), word(label)
    if spelling in words(named.ignored):
        return [IGNORED] * len(classes)
    if spelling == NOTHING and NOTHING not in negatives:
        return [NO_LABEL] * len(classes)
    if isinstance(label, str) and spelling not in (*classes, *negatives):
        only_classes = set(map(word, spaced := _BETWEEN_NAMES.sub(" ", label).split())) <= set(classes)
        label = spaced if only_classes else [name for name in _BETWEEN_NAMES.split(label) if name.strip()]
    names = set(map(word, label)) if isinstance(label, tuple | list) else {spelling}
    for other in names - {*classes, *negatives}:
        if negatives or other in (None, YES, NO) or not re.search(r"[^\W\d]", other or "") or ":" in (other or ""):
            return [BAD] * len(classes)
    return [POSITIVE if name in names else NEGATIVE for name in classes]
