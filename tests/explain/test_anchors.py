import numpy as np
import pytest

from stroke_core.explain.agreement import rank_variables
from stroke_core.explain.anchors import AnchorSearch, compute_coverage_mask, explain_anchors_globally
from stroke_core.explain.background import BackgroundData
from stroke_core.explain.conditions import Condition, QuantileBinner
from tests.explain.models import (
    AGE,
    NAN,
    NOISE,
    PLANTED,
    REGION,
    SMOKER,
    FunctionModel,
    compute_interaction_risk,
    get_cohort,
    get_fitted_background,
    make_function_background,
    make_patient,
)


def test_finds_a_planted_rule_in_the_patients_units():
    anchor = AnchorSearch(make_function_background(lambda x: 1.0 * (x[AGE] > 67) * x[SMOKER])).explain(make_patient())
    assert sorted(anchor.rule) == ["Age over 67 years", "Current smoker: Yes"]
    assert anchor.high_risk and anchor.precision == 1
    frame = get_cohort().frame
    assert anchor.coverage == ((frame["age"] > 67) & (frame["smoker"] == "Yes")).mean()


def test_a_condition_may_name_several_levels():
    anchor = AnchorSearch(make_function_background(lambda x: 1.0 * (x[REGION] != 1))).explain(make_patient(region=2))
    assert anchor.rule == ("Region: East or South",)


def test_finds_a_value_too_rare_to_show_in_a_sample():
    X = get_cohort().X.copy()
    X[:, SMOKER] = np.arange(len(X)) < 4
    anchor = AnchorSearch(BackgroundData(FunctionModel(lambda x: x[SMOKER]), X)).explain(make_patient())
    assert (anchor.rule, anchor.precision, anchor.coverage) == (("Current smoker: Yes",), 1, 4 / len(X))


def test_an_answer_that_everyone_gets_needs_no_condition():
    anchor = AnchorSearch(make_function_background(lambda x: 0 * x[AGE])).explain(make_patient())
    assert (anchor.rule, anchor.precision, anchor.coverage) == ((), 1, 1)


def test_gives_its_best_rule_and_says_so_when_none_is_precise():
    anchor = AnchorSearch(
        make_function_background(lambda x: 1.0 * (x[AGE] > 65) * (np.sin(1e4 * x[NOISE]) > -0.5))
    ).explain(make_patient(noise=NAN))
    assert not anchor.is_precise
    assert "noise" not in anchor.names


def test_patients_meet_their_rules_and_the_precision_holds_up():
    background = make_function_background(compute_interaction_risk)
    search, random = AnchorSearch(background), np.random.default_rng(5)
    for patient in background.X[:25]:
        anchor = search.explain(patient)
        assert compute_coverage_mask(anchor.conditions, patient[None]).all()
        donors = background.samples[compute_coverage_mask(anchor.conditions, background.samples)]
        if len(donors) >= 30:
            fresh, held = random.choice(background.samples, 20_000), [each.column_index for each in anchor.conditions]
            fresh[:, held] = random.choice(donors, 20_000)[:, held]
            assert anchor.is_precise
            assert np.mean((compute_interaction_risk(fresh.T) >= 0.2) == anchor.high_risk) == pytest.approx(
                anchor.precision, abs=0.02
            )


def test_the_whole_model_names_the_planted_variables():
    y = get_cohort().y
    explanation = explain_anchors_globally(
        get_fitted_background(), AnchorSearch(get_fitted_background()), np.flatnonzero(y), np.flatnonzero(1 - y)
    )
    assert set(rank_variables(explanation.importances)[:3]) == PLANTED
    assert [one.has_event for one in explanation.patients] == [bool(y[one.row]) for one in explanation.patients]


def test_a_missing_value_meets_no_condition():
    for condition in (
        Condition(column_index=0),
        Condition(column_index=0, up_to=3),
        Condition(column_index=0, levels=(0,)),
    ):
        assert condition.evaluate(np.array([[NAN], [0]])).tolist() == [False, True]


def test_bins_and_their_conditions_select_the_same_rows():
    people = get_fitted_background().samples
    bands = QuantileBinner(get_fitted_background().model.columns, people, 16)
    for position, peer_anchors in enumerate(bands.transform(people).T):
        for band in np.unique(peer_anchors):
            assert (bands.build_condition(position, np.array([band])).evaluate(people) == (peer_anchors == band)).all()
