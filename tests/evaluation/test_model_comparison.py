from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

from stroke_core.evaluation.metrics import compute_auc
from stroke_core.evaluation.model_comparison import ComparisonOutcome, classify_difference, compare_models
from stroke_core.evaluation.paired_tests import Difference
from stroke_core.evaluation.predictions import Predictions
from stroke_core.evaluation.ranking import rank_results, select_scorable
from stroke_core.reports.comparison_text import describe_comparison
from stroke_core.training.results import PipelineResult

ROW = np.arange(2000)
Y = (ROW < 200).astype(int)


def simulate_result(name, separation, seed):
    risk = expit(np.random.default_rng(seed).normal(Y * separation - 2))
    return PipelineResult(
        name, name.capitalize(), None, Predictions(ROW, ROW % 10, 0 * ROW, ROW, Y, np.ones(2000), risk)
    )


def compare_results(pipelines, comparators):
    return compare_models(rank_results(pipelines), select_scorable(comparators))


def test_headline_names_the_best_and_its_outcome_against_each_comparator():
    pipelines = [simulate_result("weak", 0.3, 0), simulate_result("forest", 1.5, 1), simulate_result("close", 1.4, 2)]
    comparison = compare_results(pipelines, [simulate_result("age", 0.5, 3), simulate_result("logistic", 1.3, 4)])
    sentence = describe_comparison(comparison)
    assert sentence.startswith(f"{comparison.best_label} is the best of 3 pipelines, with an AUC of 0.8")
    assert "and it beats age alone (0.6" in sentence
    assert "but does not differ significantly from plain logistic regression (0.8" in sentence
    assert classify_difference(comparison.pipeline_tests["weak"]) is ComparisonOutcome.BETTER
    for test in comparison.comparator_tests:
        assert test.difference.value == pytest.approx(comparison.best_auc.value - test.comparator_auc.value)


@pytest.mark.parametrize(
    ("value", "p_value", "expected"),
    [
        (0.009, 1e-9, "TIED"),
        (-0.009, 0.9, "TIED"),
        (0.02, 0.2, "INCONCLUSIVE"),
        (0.011, 0.01, "BETTER"),
        (-0.1, 0, "WORSE"),
    ],
)
def test_difference_under_the_margin_is_a_tie_whatever_its_p_value(value, p_value, expected):
    assert classify_difference(Difference(value, -1, 1, p_value)) is ComparisonOutcome[expected]


def test_better_comparator_is_never_the_best():
    comparison = compare_results([simulate_result("tree", 0.3, 0)], [simulate_result("logistic", 1.5, 1)])
    assert describe_comparison(comparison).startswith("Tree has an AUC")
    assert "but it is worse than plain logistic regression" in describe_comparison(comparison)


def test_calibrated_model_is_not_compared_with_itself():
    best = simulate_result("best", 1.5, 0)
    uncalibrated = replace(best.predictions, risk=expit(logit(best.predictions.risk) + ROW % 10 / 20))
    comparison = compare_results([best], [replace(best, id="logistic", predictions=uncalibrated)])
    assert (comparison.comparator_tests, comparison.identical_comparators) == ((), ("logistic",))
    assert "logistic" not in describe_comparison(comparison)


def test_best_of_many_equal_pipelines_rarely_beats_any_equal_model():
    outcomes = []
    for trial in range(25):
        *pipelines, comparator = (simulate_result(f"p{index}", 0, 100 * trial + index) for index in range(21))
        comparison = compare_results(pipelines, [comparator])
        tests = [*comparison.pipeline_tests.values(), comparison.comparator_tests[0].difference]
        outcomes.append(ComparisonOutcome.BETTER in map(classify_difference, tests))
    assert sum(outcomes) <= 1


def test_partial_score_is_compared_on_the_subjects_it_covers():
    best, score = simulate_result("forest", 1.5, 0), simulate_result("framingham-2017", 1.0, 1)
    is_covered = ROW % 4 < 2
    (test,) = compare_results([best], [replace(score, predictions=score.predictions.take(is_covered))]).comparator_tests
    assert test.is_partial
    assert test.best_auc == pytest.approx(compute_auc(best.predictions.take(is_covered)))
