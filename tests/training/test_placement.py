import numpy as np
import pytest

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.execution.tasks import sort_pending_tasks
from stroke_core.methods import devices
from stroke_core.methods.networks import classifier, trainer
from stroke_core.training import placement
from stroke_core.training.cost_estimate import estimate_study_cost
from stroke_core.training.cross_validation import build_output_tasks
from stroke_core.training.final_model import fit_model
from stroke_core.training.study import Study, load_study
from tests.training.helpers import InProcessExecutor, validate_pipelines


class SimulatedGpuExecutor(InProcessExecutor):
    def has_gpu(self, library):
        return True


@pytest.fixture
def gpu_host(monkeypatch):
    for module in (devices, placement):
        monkeypatch.setattr(module, "count_gpus", lambda: 1)
    monkeypatch.setattr(devices, "get_cuda_version", lambda: 13)
    monkeypatch.setattr(devices, "is_distribution_installed", lambda name: True)


def list_gpu_methods(cohort, study, core_count=4):
    outputs = [output.task for output in build_output_tasks(cohort, study, core_count)]
    return {task.arguments[0].key for task in sort_pending_tasks(outputs, lambda task: False).values() if task.gpu}


def test_auto_requests_a_gpu_only_for_large_repeatable_work():
    cohort, boosters = simulate_cohort(5000), Study(classifiers=("xgboost", "catboost", "dnn", "logistic"))
    assert list_gpu_methods(cohort, load_study("quick")) == list_gpu_methods(cohort, boosters) == set()
    assert list_gpu_methods(cohort, load_study("hmla")) == {"dnn"}
    assert list_gpu_methods(cohort, load_study("hmla").changed(device="cpu")) == set()
    assert list_gpu_methods(cohort, boosters.changed(device="gpu")) == {"xgboost", "catboost", "dnn"}


def test_estimate_names_gpu_methods_and_explains_the_rest(gpu_host, monkeypatch):
    cohort, study = simulate_cohort(2000), load_study("hmla").changed(classifiers=["dnn", "catboost"])
    description = estimate_study_cost(cohort, study, 4).placement.description
    assert "Deep neural network will use the GPU" in description
    assert "CatBoost stays on the CPU: its GPU training is not repeatable" in description
    monkeypatch.setattr(devices, "is_distribution_installed", lambda name: False)
    assert "installed without CUDA support" in estimate_study_cost(cohort, study, 4).placement.description


def test_tuning_round_is_one_batch_across_folds_and_imputers(gpu_host, monkeypatch):
    batch_sizes = []

    def train_on_cpu(networks, device):
        batch_sizes.append((device, len(networks)))
        return trainer.train_networks(networks, "cpu")

    monkeypatch.setattr(classifier, "train_networks", train_on_cpu)
    settings = {"tuners": {"random": {"candidates": 3}}, "classifiers": {"ann": {"epochs": 2}}}
    options = {"imputers": ("mean", "median"), "tuner": "random", "validation": {"folds": 3, "inner_folds": 2}}
    cohort, study = simulate_cohort(300), Study(classifiers=("ann",), settings=settings, device="gpu", **options)
    batched = validate_pipelines(cohort, study, executor=SimulatedGpuExecutor())
    assert batch_sizes == [("gpu", 2 * 3 * 2 * 3), ("gpu", 2 * 3)]
    for pipeline_id, expected in validate_pipelines(cohort, study.changed(device="cpu")).items():
        np.testing.assert_array_equal(batched[pipeline_id].predictions.risk, expected.predictions.risk)
        assert (batched[pipeline_id].splits[0].gpu_methods, expected.splits[0].gpu_methods) == (["ann"], [])


def test_xgboost_fallback_to_the_cpu_is_recorded(gpu_host, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    study = Study(classifiers=("xgboost",), device="gpu", calibrate=False, validation={"folds": 2})
    (result,) = validate_pipelines(simulate_cohort(300), study).values()
    assert [split.gpu_methods for split in result.splits] == [[], []]


def test_gpu_study_gives_its_model_on_a_host_without_a_gpu():
    cohort, study = simulate_cohort(300), Study(classifiers=("catboost",), device="gpu", calibrate=False)
    expected = fit_model(cohort, study.changed(device="cpu"), study.pipelines[0]).risk(cohort.frame)
    np.testing.assert_array_equal(fit_model(cohort, study, study.pipelines[0]).risk(cohort.frame), expected)
