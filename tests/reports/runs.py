"""Small finished runs that exercise what Results can show."""

from dataclasses import replace

import numpy as np

from stroke_core.cohort.schema import Outcome
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.cohort.target import Target
from stroke_core.persistence.result_files import write_result
from stroke_core.training.results import PipelineResult
from stroke_core.training.study import Study
from tests.training.helpers import train_run_in_process

MARKUP_TEXT = "<img src=x onerror=alert(1)> ![x](x.png) </script>"


def create_grid_run(workspace):
    """A grid of methods, tuned, resampled, repeated and audited, with a failure and a partial score."""
    study = Study(
        name="Grid",
        selectors=("pearson", "chi_square"),
        imputers=("hot_deck", "median"),
        resamplers=("smote",),
        classifiers=("logistic", "naive_bayes"),
        tuner="grid",
        tuned=("logistic",),
        grids={"logistic": {"C": (0.1, 1.0)}},
        settings={"selectors": {"pearson": {"top": 3}, "chi_square": {"top": 4}}},
        validation={"folds": 2, "repeats": 2, "inner_folds": 2},
        audit=True,
    )
    run = train_run_in_process(workspace, simulate_cohort(600), study)
    last = study.pipelines[-1]
    write_result(run.directory / "results", PipelineResult(last.id, last.label, last, failure="It ran out of memory."))
    age = next(each.predictions for each in run.yardsticks() if each.id == "age")
    write_result(
        run.directory / "results", PipelineResult("chs-2002", "A published score", None, age.take(age.row < 400))
    )
    return run


def create_edge_case_run(workspace):
    """One hold-out of a case-control sample with markup in its names, one censored subject and a constant model."""
    cohort = simulate_cohort(500)
    is_censored = np.arange(500) == np.flatnonzero(cohort.y == 0)[0]
    cohort = replace(
        cohort,
        name=MARKUP_TEXT,
        columns=tuple(
            column.model_copy(update={"label": MARKUP_TEXT}) if column.name == "sex" else column
            for column in cohort.columns
        ),
        frame=cohort.frame.assign(noise=np.where(is_censored, 777.0, cohort.frame["noise"])),
        outcome=Outcome(column="stroke", meaning="case_control", horizon_years=5),
        target=Target(cohort.y, np.where(is_censored, 1.0, 5.0)),
    )
    study = Study(name=MARKUP_TEXT, classifiers=("logistic", "naive_bayes"), validation={"scheme": "hold_out"})
    run = train_run_in_process(workspace, cohort, study)
    result = run.results()[1]
    constant = replace(result.predictions, risk=np.full(len(result.predictions.y), 0.2))
    write_result(run.directory / "results", replace(result, predictions=constant))
    return run
