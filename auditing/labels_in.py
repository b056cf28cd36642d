"""The user's labels on their way into an audit, and the verdict on them on its way out."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.assessment import Cause, LabelAssessment
from inlier.auditing.columns.cells import without_blanks
from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE, posterior_proba
from inlier.auditing.core.ledger import MOST_IF_SURPRISING, Flag
from inlier.auditing.core.words import said
from inlier.auditing.rules.spelling import misspelling_proba
from inlier.inference.label_noise.folds import LEAST_CLASS_ROWS
from inlier.inference.label_noise.posterior import LabelPosterior
from inlier.models.aliases import Array
from inlier.tables.probabilities import class_order
from inlier.tables.schema import first_few, plain, shown

MAX_CLASSES = 100
_LONE_SLIPS = 4.5
"""With this many lone classes, each is as likely a slip as not."""
_SLIP_AGAIN = 0.2
"""How much less likely a slip is than a real class to turn up in one more row."""
_GOOD_FIT, _SLIPS_THAT_FIT = 0.9, 0.25
"""Some class always wins, so a lower probability says nothing. Few slips fit better than a rare class's rows do."""


class CodedLabels(NamedTuple):
    name: Any
    codes: Array
    """Into `classes`; −1 where blank. A misspelt label has the code of the class that was meant."""
    classes: list[Any]
    misspelt: Array
    """The probability of that."""


def read_labels(given: pd.Series, respell: bool = True) -> CodedLabels:
    """Codes into the sorted classes, −1 where blank, with misspelt classes put right."""
    cells, name = without_blanks(given), shown(plain(given.name))
    if (distinct := cells.nunique()) > 2 * MAX_CLASSES:
        raise ValueError(_too_many(name, distinct))
    written, spellings = pd.factorize(cells)
    proba, meant = misspelling_proba(list(spellings), np.bincount(written[written >= 0], minlength=len(spellings)))
    proba = proba if respell else np.zeros(len(proba))
    meant = np.where(proba > FLAGGED_ABOVE, meant, np.arange(len(proba)))
    kept, corrected = np.unique(meant, return_inverse=True)
    levels = [spellings[place] for place in kept]
    if len(levels) > MAX_CLASSES:
        raise ValueError(_too_many(name, len(levels)))
    if len(levels) < 2:
        raise ValueError(f"The label column {name} needs at least two classes, and has {len(levels)}.")
    if any(isinstance(level, float) and level % 1 for level in levels) and len(levels) > len(cells) / 4:
        raise ValueError(f"The label column {name} holds measurements, not classes. Audit it as an ordinary column.")
    order = sorted(range(len(levels)), key=lambda place: class_order(levels[place]))
    codes = np.append(np.argsort(order)[corrected], -1)[written]
    return CodedLabels(given.name, codes, [levels[place] for place in order], np.append(proba, 0)[written])


def _too_many(name: str, classes: int) -> str:
    return f"The label column {name} has {classes:,} classes, and the limit is {MAX_CLASSES}. Is it the right column?"


def lone_label_proba(fit: Array, lone_classes: int, sizes: Array | int = 1) -> Array:
    """For rows whose class is too small to learn, from their probability under the likeliest other class.

    Slips are a share of the lone classes, and the more there are of those, the likelier is a long tail of real ones.
    `fit` is uniform for a real class. For some of the slips, its density rises from `_GOOD_FIT` to 1.
    """
    width = 1 - _GOOD_FIT
    log_ratio = np.log(1 - _SLIPS_THAT_FIT + _SLIPS_THAT_FIT * 2 * np.clip(fit - _GOOD_FIT, 0, width) / width**2)
    log_ratio += (sizes - 1) * np.log(_SLIP_AGAIN)
    proba = posterior_proba(_LONE_SLIPS / (_LONE_SLIPS + max(lone_classes, 2)), log_ratio)
    return np.minimum(proba, MOST_IF_SURPRISING)


def label_assessment(given: pd.Series, labels: CodedLabels, judged: LabelPosterior, sound_row: Any) -> LabelAssessment:
    """`sound_row` is each row's probability of not being junk: a junk row's label is not a finding of its own."""
    classes = np.fromiter(labels.classes, object)
    proba, suggested = judged.proba, judged.suggested
    misspelt = labels.misspelt > FLAGGED_ABOVE
    suggested = np.where(misspelt & (proba <= FLAGGED_ABOVE), labels.codes, suggested)
    proba = np.maximum(proba, labels.misspelt) * np.where(judged.lone | misspelt, 1, sound_row)
    shift = proba.sum() - judged.proba.sum()
    interval = judged.wrong_interval[0] + shift, judged.wrong_interval[1] + shift
    confusion = pd.DataFrame(judged.confusion, *(pd.Index(list(classes), name=side) for side in ("true", "given")))
    written = without_blanks(given).to_numpy()
    return LabelAssessment(labels.name, written, classes[suggested], proba, confusion, interval)


def label_causes(
    assessment: LabelAssessment, labels: CodedLabels, by_group: dict[int, Flag]
) -> dict[tuple[str, Any, int], Cause]:
    causes, sizes = {}, np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.classes))
    for row in map(int, np.flatnonzero(assessment.proba > FLAGGED_ABOVE)):
        suggested, size = said(assessment.suggested[row]), sizes[labels.codes[row]]
        if row in by_group:
            cause = Cause(by_group[row].source, by_group[row].reason, by_group[row].exact)
        elif labels.misspelt[row] > FLAGGED_ABOVE:
            exact = bool(assessment.suggested[row] == labels.classes[labels.codes[row]])
            cause = Cause("spelling", f"other rows spell it {said(labels.classes[labels.codes[row]])}", exact)
        elif size < LEAST_CLASS_ROWS:
            rows = "no other row has" if size == 1 else f"only {size} rows have"
            cause = Cause("label", f"{rows} this label, and the row is most like those labelled {suggested}")
        else:
            cause = Cause("label", f"rows like this one are labelled {suggested}, not {said(assessment.given[row])}")
        causes["label", labels.name, row] = cause
    return causes


def label_notes(labels: CodedLabels, judged: LabelPosterior, start: int = 0) -> list[str]:
    notes, codes = [judged.summary], labels.codes[start:]
    if blank := int((codes < 0).sum()):
        notes.append(f"{blank:,} {'row has' if blank == 1 else 'rows have'} no label, and count as unlabelled.")
    if len(lone := np.unique(codes[judged.lone[start:]])):
        names = first_few([labels.classes[code] for code in lone])
        notes.append(f"Too few rows to learn the class, so its label is a likely typo or cannot be judged: {names}.")
    return notes
