"""scikit-learn's common checks, for every estimator discovered in `stroke_core.methods`."""

import importlib
import inspect
import pkgutil

import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.estimator_checks import check_estimator

from stroke_core import methods

SMALL_PARAMETERS = {"n_estimators": 3}
# scikit-learn exempts its own forests and SVC from these checks too.
WEIGHT_EQUIVALENCE_CHECKS = dict.fromkeys(
    ("check_sample_weight_equivalence_on_dense_data", "check_sample_weight_equivalence_on_sparse_data"),
    "Random draws, inner folds and libsvm treat a weighted row differently from a repeated one.",
)
EXPECTED_FAILURES = dict.fromkeys(("KernelSVM", "LogisticAdaBoost", "Forest"), WEIGHT_EQUIVALENCE_CHECKS)


def discover_estimators():
    """Return the classifiers and transformers that define `fit`. The networks have their own checks."""
    module_names = [info.name for info in pkgutil.walk_packages(methods.__path__, f"{methods.__name__}.")]
    return [
        member
        for module_name in module_names
        if ".networks" not in module_name
        for name, member in inspect.getmembers(importlib.import_module(module_name), inspect.isclass)
        if member.__module__ == module_name
        and not name.startswith("_")
        and issubclass(member, BaseEstimator)
        and issubclass(member, ClassifierMixin | TransformerMixin)
        and hasattr(member, "fit")
    ]


ESTIMATORS = discover_estimators()


def test_discovery_finds_classifiers_and_imputers():
    assert {"SplineLogistic", "Forest", "HotDeckImputer", "ChainedImputer"} <= {each.__name__ for each in ESTIMATORS}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator_class", ESTIMATORS)
def test_estimator_passes_common_checks(estimator_class):
    estimator = estimator_class()
    estimator.set_params(**{name: SMALL_PARAMETERS[name] for name in SMALL_PARAMETERS.keys() & estimator.get_params()})
    results = check_estimator(
        estimator, expected_failed_checks=EXPECTED_FAILURES.get(estimator_class.__name__), on_fail=None
    )
    assert {one["check_name"]: str(one["exception"])[:150] for one in results if one["status"] == "failed"} == {}
