import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from moodstream.train.post.metrics import average_precision, label_figures
from moodstream.train.report import Findings
from moodstream.train.scorecard import Case, card_of


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(2, 40))
@pytest.mark.filterwarnings("ignore")
def test_the_metrics_are_scikit_learns(seed, count):
    rng = np.random.default_rng(seed)
    truth, shares = rng.integers(3, size=count), rng.random((count, 4)).round(1)
    given, used = (truth, shares.argmax(1)), {"labels": np.unique(truth), "average": "macro"}
    expected = {
        "accuracy": metrics.accuracy_score(*given),
        "weighted_f1": metrics.f1_score(*given, average="weighted"),
        "macro_f1": metrics.f1_score(*given, **used),
        "macro_recall": metrics.recall_score(*given, **used),
    }
    assert label_figures(truth, shares) == pytest.approx({k: 100 * v for k, v in expected.items()})
    tags = np.eye(4, dtype=bool)[truth]
    each = [metrics.average_precision_score(tags[:, at], shares[:, at]) for at in used["labels"]]
    assert average_precision(tags, shares) == pytest.approx(100 * np.mean(each))


def test_before_and_after_have_the_same_digits():
    truth, right = np.array([0, 1]), np.eye(2)
    row = Findings.of("mine", "dev", label_figures, truth, (1 - right, right), None).changes()[0]
    assert [*row.values()][3:] == ["accuracy", "0.0", "100.0", "+100.0 (+100.0 to +100.0)"]


def test_a_small_steady_gain_is_clear_although_the_two_intervals_overlap():
    def answer(right, sure=0.9):
        return {"a": sure, "b": 1 - sure} if right else {"a": 1 - sure, "b": sure}

    cases = [
        Case(n, None, "", "a", [answer(n < 100), answer(n < 112, 0.6 + n / 999)])
        for n in range(200)
    ]
    card = card_of(cases, ["old", "new"], mistakes=2)
    old, new = (card.figures[model]["accuracy"] for model in ("old", "new"))
    change = card.changes["new"]["accuracy"]
    assert (old["value"], new["value"], change["value"]) == pytest.approx((50, 56, 6))
    assert new["interval"][0] < old["interval"][1]
    assert 0 < change["interval"][0] < 6 < change["interval"][1]
    assert card.confusion["new"] == [[112, 88], [0, 0]]
    assert [mistake["row"] for mistake in card.mistakes["new"]] == [199, 198]
