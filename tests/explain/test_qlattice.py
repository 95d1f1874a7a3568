import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from stroke_core.explain.engines.engine import QLATTICE
from stroke_core.explain.formula import Formula, Node
from stroke_core.explain.qlattice import convert_to_node, explain_qlattice_globally, explain_qlattice_locally
from tests.explain.models import NAN, PLANTED, get_cohort, get_fitted_background, get_held_out_fit

pytestmark = pytest.mark.skipif(not QLATTICE.is_installed, reason="needs: strokelab install qlattice")
PROBE = replace(QLATTICE, script=Path(__file__).with_name("feyn_probe.py"))


INPUTS = {
    f"x{number}": Node(operation="input", column_index=position, level=level)
    for number, (position, level) in enumerate([(0, None), (2, None), (3, 1), (5, 2)])
}


def build_table():
    inputs = {name: node.evaluate(get_fitted_background().samples[:200]).tolist() for name, node in INPUTS.items()}
    return inputs | {"outcome": (get_cohort().y[get_fitted_background().rows[:200]] == 1).tolist()}


@pytest.fixture(scope="module")
def explanation():
    return explain_qlattice_globally(get_held_out_fit(), epochs=2)


def test_names_the_planted_variables_and_follows_the_model(explanation):
    assert set(explanation.importances) == PLANTED
    assert explanation.auc == pytest.approx(explanation.model_auc, abs=0.03)
    assert explanation.correlation > 0.9


def test_is_repeatable(explanation):
    assert explain_qlattice_globally(get_held_out_fit(), epochs=2).formula == explanation.formula


def test_the_search_opens_no_socket():
    assert PROBE.search(task="sockets", script=str(QLATTICE.script), columns=build_table()) == []


def test_a_patients_contributions_add_up_and_a_missing_value_has_none(explanation):
    explained = explain_qlattice_locally(explanation, {"age": 80, "systolic_bp": 160, "smoker": 1})
    assert explained.estimate == pytest.approx(explanation.formula.predict_risk(np.array([[80.0, 160, 1]]))[0])
    assert (
        explain_qlattice_locally(explanation, {"age": NAN, "systolic_bp": 160, "smoker": 1}).contributions["age"] == 0
    )


def test_our_formula_and_its_text_give_feyns_own_risks():
    columns, people = get_fitted_background().model.columns, get_fitted_background().samples[:200]
    models = PROBE.search(task="models", script=str(QLATTICE.script), columns=build_table())
    assert len(models) > 20
    values = {node.get_input_name(columns): node.evaluate(people) for node in INPUTS.values()}
    for model, risks in models:
        formula = Formula(columns=columns, log_odds=convert_to_node(model, 0, INPUTS, list(range(7))))
        assert formula.predict_risk(people) == pytest.approx(risks, abs=1e-9)
        python = re.sub(r"\[(.*?)\]", r"values['\1']", formula.text).translate({0xD7: "*", 0x2212: "-", 0xB2: "**2"})
        printed = eval(python, {"values": values, "tanh": np.tanh, "exp": np.exp})
        assert expit(printed) == pytest.approx(formula.predict_risk(people), abs=5e-3)
