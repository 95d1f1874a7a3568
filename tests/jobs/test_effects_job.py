from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.jobs import effects_job
from stroke_core.training.study import Study
from tests.training.helpers import train_run_in_process


def test_effects_are_not_estimated_beyond_the_column_limit(workspace, monkeypatch):
    run = train_run_in_process(workspace, simulate_cohort(200), Study(validation={"folds": 2}))
    monkeypatch.setattr(effects_job, "MAX_EFFECT_COLUMNS", 6)
    assert effects_job.ensure_effects(run, run.best().id) is None
    monkeypatch.setattr(effects_job, "MAX_EFFECT_COLUMNS", 7)
    assert len(effects_job.ensure_effects(run, run.best().id).contrasts) == 7
