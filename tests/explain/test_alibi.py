import numpy as np
import pytest

from stroke_core.explain.alibi import explain_with_alibi, parse_term
from stroke_core.explain.anchors import compute_coverage_mask
from stroke_core.explain.conditions import Condition
from stroke_core.explain.engines.engine import ALIBI
from tests.explain.models import (
    NAN,
    NOISE,
    PLANTED,
    SMOKER,
    get_fitted_background,
    make_function_background,
    make_patient,
)

needs_alibi = pytest.mark.skipif(not ALIBI.is_installed, reason="needs: strokelab install alibi")


def test_reads_each_form_of_condition():
    assert parse_term("-1.50 < x12 <= 3.00") == Condition(column_index=12, above=-1.5, up_to=3)
    assert parse_term("x0 > 7.25") == Condition(column_index=0, above=7.25)
    assert parse_term("x1 = 2") == Condition(column_index=1, levels=(2,))


@needs_alibi
def test_finds_a_planted_rule_with_its_exact_cut():
    cut = np.quantile(get_fitted_background().samples[:, NOISE], 0.75, method="lower")
    anchor = explain_with_alibi(
        make_function_background(lambda x: 1.0 * (x[NOISE] > cut) * x[SMOKER]), make_patient(noise=2, bmi=NAN)
    )
    assert sorted(anchor.rule) == ["Current smoker: Yes", f"Noise over {cut:.5g}"]
    assert anchor.precision == 1


@needs_alibi
def test_alibi_gives_a_repeatable_rule_for_the_default_model():
    background, patient = get_fitted_background("auto"), make_patient(age=88, bmi=NAN)
    anchor = explain_with_alibi(background, patient)
    assert anchor == explain_with_alibi(background, patient)
    assert anchor.names[0] in PLANTED
    assert compute_coverage_mask(anchor.conditions, patient[None]).all()
