from dataclasses import replace

import numpy as np
import pytest

from stroke_core import Study, export_model, load_model, predict_risk
from stroke_core.api.results import list_notes
from stroke_core.clinic.assessment import assess_patient
from stroke_core.clinic.risk_statement import DEATHS_NOT_MARKED, build_risk_statement
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.cohort.target import COMPETING_DEATH, Target
from stroke_core.reports.run_report import build_run_report
from stroke_core.reports.study_report import render_study_report
from tests.training.helpers import train_run_in_process


def simulate_follow_up(has_marked_deaths, min_duration=1.0):
    cohort, rng = simulate_cohort(500), np.random.default_rng(0)
    duration = np.where(cohort.y, rng.uniform(0.1, 5, 500), rng.uniform(min_duration, 15, 500))
    event_type = np.where(has_marked_deaths & (cohort.y == 0) & (rng.random(500) < 0.2), COMPETING_DEATH, cohort.y)
    outcome = cohort.outcome.model_copy(update={"meaning": "future", "horizon_years": 5})
    return replace(cohort, outcome=outcome, target=Target(event_type, duration, has_marked_deaths))


@pytest.mark.parametrize("has_marked_deaths", [False, True])
def test_unmarked_deaths_are_named_wherever_the_risk_appears(workspace, tmp_path, has_marked_deaths):
    cohort = simulate_follow_up(has_marked_deaths)
    run = train_run_in_process(workspace, cohort, Study())
    report = render_study_report(build_run_report(run))
    model = load_model(export_model(run, tmp_path / "model.strokelab", interval=False))
    statement = build_risk_statement(assess_patient(model, model.make_example_inputs()))
    assert ("was a competing event" in report) == has_marked_deaths
    for is_named in (
        "Mean net risk" in report,
        "count as censoring" in " ".join(list_notes(run)),
        "if nobody died first" in statement.meaning,
        DEATHS_NOT_MARKED in statement.cautions,
        "if nobody died first" in predict_risk(model, cohort.frame.head(1))["risk_is"][0],
    ):
        assert is_named != has_marked_deaths


def test_complete_follow_up_gives_an_absolute_risk():
    assert not simulate_follow_up(False, min_duration=6).outcome.is_net_risk
