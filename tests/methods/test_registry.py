import subprocess
import sys

import pytest

from stroke_core.errors import InputError
from stroke_core.methods.declaration import Context, estimator
from stroke_core.methods.registry import REGISTRY, check_settings, get_method, get_registered_method

METHODS = [
    pytest.param(family, one, id=f"{family}-{one.key}") for family in REGISTRY for one in REGISTRY[family].values()
]


@pytest.mark.parametrize(("family", "method"), METHODS)
def test_declaration_is_consistent(family, method):
    assert check_settings(method, method.defaults) == method.defaults
    for setting in method.settings:
        for value in (*setting.grid, *(setting.search or ())):
            check_settings(method, {setting.name: value})
        assert not setting.log or setting.search[0] > 0
    assert set(method.members) <= set(REGISTRY[family])
    assert bool(method.approximation_note) == bool(method.max_exact_rows)
    assert not method.staged or method.staged[0] in method.defaults
    assert 0 <= method.cost(1_000, 10, method.defaults) <= method.cost(100_000, 10, method.defaults)


def test_importing_registry_loads_no_numerical_library():
    code = "import sys, stroke_core.methods.registry; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_unknown_method_error_lists_valid_keys():
    with pytest.raises(InputError, match=r"'forest' is not one of the classifiers.*random_forest"):
        get_registered_method("classifiers", "forest")


def test_settings_take_their_declared_type():
    checked = check_settings(get_method("classifiers", "catboost"), {"l2_leaf_reg": 5, "depth": 4.0})
    assert repr(checked) == "{'l2_leaf_reg': 5.0, 'depth': 4}"


@pytest.mark.parametrize(
    ("key", "settings", "message"),
    [
        ("catboost", {"trees": 3}, "no setting 'trees'. Its settings are: iterations"),
        ("catboost", {"depth": 2.5}, "a whole number from 1 to 16; got 2.5"),
        ("catboost", {"depth": True}, "got True"),
        ("catboost", {"depth": 10**400}, "from 1 to 16"),
        ("catboost", {"learning_rate": float("nan")}, "got nan"),
        ("decision_tree", {"criterion": "best"}, "one of gini, entropy"),
        ("svm_rbf", {"balanced": 1}, "true or false"),
        ("none", {"depth": 1}, "It has no settings"),
    ],
)
def test_invalid_setting_error_names_setting(key, settings, message):
    with pytest.raises(InputError, match=message):
        check_settings(get_method("selectors" if key == "none" else "classifiers", key), settings)


def test_a_library_estimator_needs_only_its_name():
    built = estimator("sklearn.ensemble:ExtraTreesClassifier")(Context(seed=7, threads=2), n_estimators=9)
    assert (built.random_state, built.n_jobs, built.n_estimators) == (7, 2, 9)
