"""Several models' answers to the same labelled cases, as figures to compare."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from moodstream.train.post.metrics import average_precision, confusion, figures, label_figures
from moodstream.train.report import Measured

EXCERPT_CHARS = 300


class Case(NamedTuple):
    row: int
    id: str | None
    text: str | None
    truth: str | set[str]  # a class; or for tags, those that hold
    answers: list[dict[str, float]]  # each model's probabilities
    term: str | None = None
    # For answers that name only a class: how far each leans from negative to positive.
    scores: list[float] | None = None


@dataclass
class Card:
    """For one head. Each dictionary is by model."""

    cases: int
    classes: list[str]
    figures: dict[str, dict[str, dict[str, Any]]]
    changes: dict[str, dict[str, dict[str, Any]]]  # from the first model
    confusion: dict[str, list[list[int]]] = field(default_factory=dict)  # a row for each label
    mistakes: dict[str, list[dict[str, Any]]] = field(default_factory=dict)


def card_of(cases: list[Case], models: list[str], mistakes: int) -> Card:
    classes = list(
        dict.fromkeys(name for case in cases for found in case.answers for name in found)
    )
    guesses = np.array([[[a.get(name, 0) for name in classes] for a in c.answers] for c in cases])
    by_model = dict(zip(models, guesses.swapaxes(0, 1), strict=True))
    are_tags = isinstance(cases[0].truth, set)
    if are_tags:
        truth = np.array([[name in case.truth for name in classes] for case in cases])
    else:
        truth = np.array([classes.index(str(case.truth)) for case in cases])
    measure = _tag_figures if are_tags else label_figures if cases[0].scores else figures
    measured = {model: Measured.of(measure, truth, guess) for model, guess in by_model.items()}
    card = Card(
        len(cases),
        classes,
        {model: _listed(found) for model, found in measured.items()},
        {model: _listed(measured[model] - measured[models[0]]) for model in models[1:]},
    )
    for at, (model, guess) in enumerate(() if are_tags else by_model.items()):
        card.confusion[model] = confusion(truth, guess).tolist()
        wrong = [cases[place] for place in np.flatnonzero(truth != guess.argmax(1))]
        wrong.sort(key=partial(_wrongness, model=at), reverse=True)
        card.mistakes[model] = [_mistake(case, at) for case in wrong[:mistakes]]
    return card


def _tag_figures(truth: np.ndarray, guess: np.ndarray) -> dict[str, float]:
    return {"average_precision": average_precision(truth, guess)}


def _listed(measured: Measured) -> dict[str, dict[str, Any]]:
    intervals = measured.intervals
    return {name: {"value": v, "interval": intervals[name]} for name, v in measured.values.items()}


def _wrongness(case: Case, model: int) -> float:
    """How much surer the model was of its answer than of the label."""
    if case.scores:
        return abs(case.scores[model] - {"negative": -1, "positive": 1}.get(str(case.truth), 0))
    return max(case.answers[model].values()) - case.answers[model].get(str(case.truth), 0)


def _mistake(case: Case, model: int) -> dict[str, Any]:
    answer = case.answers[model]
    said = max(answer, key=answer.__getitem__)
    found: dict[str, Any] = {"row": case.row, "id": case.id, "label": case.truth, "answer": said}
    found |= (
        {"term": case.term, "score": case.scores[model]}
        if case.scores
        else {"probability": answer[said]}
    )
    return found | {"text": (case.text or "")[:EXCERPT_CHARS]}
