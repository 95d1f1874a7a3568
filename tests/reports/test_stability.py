import re

import numpy as np
import pytest

from stroke_core import Study
from stroke_core.clinic.uncertainty import estimate_uncertainty
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.jobs.model_job import store_uncertainty
from stroke_core.reports.run_report import build_run_report
from stroke_core.reports.study_report import render_study_report
from stroke_core.training.final_model import fit_model
from tests.training.helpers import train_run_in_process


def test_simulated_refits_move_as_far_as_the_real_ones():
    cohort, study, refits = simulate_cohort(500), Study(calibrate=False), []
    model = fit_model(cohort, study, study.pipelines[0])

    def refit(rows):
        refits.append(fit_model(cohort, study, study.pipelines[0], rows))
        return refits[-1]

    uncertainty, risk = estimate_uncertainty(model, cohort, refit, max_refit_count=25), model.risk(cohort.frame)
    expected = np.abs(np.column_stack([each.risk(cohort.frame) for each in refits]) - risk[:, None]).mean()
    actual = np.abs(uncertainty.simulate_refit_risks(model, cohort.X, risk) - risk[:, None]).mean()
    assert actual == pytest.approx(expected, rel=0.1)


def test_report_has_the_instability_plot_only_once_the_refits_exist(workspace):
    run = train_run_in_process(workspace, simulate_cohort(400), Study())
    assert "Prediction instability" not in render_study_report(build_run_report(run))
    store_uncertainty(run, run.best().id, seconds=0.05)
    assert re.search(r"Prediction instability.*on \d+ bootstrap samples", render_study_report(build_run_report(run)))
