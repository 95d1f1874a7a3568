import numpy as np
import pytest

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.errors import InputError
from stroke_core.explain.example_patients import EXAMPLE_KINDS
from stroke_core.explain.registry import EXPLAINER_LABELS
from stroke_core.jobs import explanation_job as store
from stroke_core.training import final_model
from stroke_core.training.study import Study
from tests.explain.models import NAN, make_patient
from tests.explain.stored import compute_explanations
from tests.training.helpers import train_run_in_process


def test_misses_and_false_alarms_are_judged_on_held_out_risks(finished_run):
    explanations = compute_explanations(finished_run)
    examples, threshold = explanations.overview.examples, explanations.overview.threshold
    predictions = explanations.result.predictions
    assert list(examples) == list(EXAMPLE_KINDS)
    for kind, stroke in (("missed", True), ("false_alarm", False)):
        (risk,) = predictions.risk[predictions.row == examples[kind].row]
        assert finished_run.load_cohort().y[examples[kind].row] == stroke
        assert (risk < threshold) == stroke
        assert examples[kind].held_out_risk == risk
    assert examples["low"].risk < threshold < examples["high"].risk
    assert examples["borderline"].risk == pytest.approx(threshold, abs=0.02)


def test_a_typed_patient_gets_the_stored_answer_and_leaves_no_trace(finished_run):
    explanations = compute_explanations(finished_run)
    files = {path: path.read_bytes() for path in finished_run.directory.rglob("*") if path.is_file()}
    example = explanations.overview.examples["high"]
    for method in EXPLAINER_LABELS:
        typed = explanations.explain_patient(method, explanations.make_patient(example.values))
        assert typed == explanations.read_stored(method).patients["high"]
        assert not any(
            explanations.explain_patient(method, explanations.make_patient(make_patient() * NAN)).importances.values()
        )
    assert files == {path: path.read_bytes() for path in finished_run.directory.rglob("*") if path.is_file()}


def test_one_failure_stops_no_other_method_and_held_out_people_stay_unseen(workspace, monkeypatch):
    run = train_run_in_process(workspace, simulate_cohort(200), Study())
    explanations, fit_model, refits, tested = store.PipelineExplanations(run), final_model.fit_model, [], []
    run.model()

    def broken(held_out):
        tested.extend(getattr(held_out, "test", ()))
        raise RuntimeError("no luck")

    with monkeypatch.context() as patched:
        patched.setattr("stroke_core.explain.lime.explain_lime_globally", broken)
        patched.setattr("stroke_core.explain.qlattice.explain_qlattice_globally", broken)
        patched.setattr(final_model, "fit_model", lambda *given: refits.append(given[3]) or fit_model(*given))
        store.store_explanations(run, explanations.result.id)
    assert [method for method in EXPLAINER_LABELS if explanations.read_stored(method).failure] == ["lime", "qlattice"]
    with pytest.raises(InputError, match=r"LIME could not explain this model\. RuntimeError: no luck"):
        explanations.explain_model("lime")
    assert len(refits) == 1
    assert np.array_equal(np.sort([*refits[0], *tested]), np.arange(200))
    assert not explanations.compute("lime").failure
