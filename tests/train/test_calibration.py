import numpy as np
import pytest
from scipy.special import softmax

from moodstream.train.post.calibration import fit_calibration
from moodstream.train.post.metrics import calibration_error, class_weights, figures, measure
from moodstream.train.report import with_intervals


def test_calibration_undoes_overconfidence_and_the_class_mix():
    rng, prior = np.random.default_rng(0), np.array([0.1, 0.3, 0.6])
    truth = rng.choice(3, 20_000, p=prior)
    evidence = np.eye(3)[truth] + rng.normal(size=(len(truth), 3))  # the true log-likelihood
    logits = 3 * (evidence + np.log(prior))
    fitted = fit_calibration(logits, truth, class_weights(truth))
    assert fitted.temperature == pytest.approx(3, rel=0.05)
    assert calibration_error(truth, softmax(logits, axis=1)) > 0.2
    assert (
        calibration_error(truth, softmax(logits / fitted.temperature + fitted.bias, axis=1)) < 0.02
    )


def test_metrics_on_a_case_worked_by_hand():
    truth, probabilities = np.array([0, 0, 0, 1]), np.array([[0.9, 0.1]] * 4)
    assert measure("accuracy", truth, probabilities) == 75
    assert measure("macro_recall", truth, probabilities) == 50
    assert measure("macro_f1", truth, probabilities) == pytest.approx(100 * 3 / 7)
    assert measure("weighted_f1", truth, probabilities) == pytest.approx(75 * 6 / 7)
    assert calibration_error(truth, probabilities, balance=1) == pytest.approx(0.4)
    assert calibration_error(truth, probabilities, balance=0) == pytest.approx(0.15)
    assert with_intervals(figures, truth.repeat(100), probabilities.repeat(100, 0))[1][
        "accuracy"
    ] == pytest.approx((70.8, 79.2), abs=1)
