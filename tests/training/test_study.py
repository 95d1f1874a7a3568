import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from stroke_core.errors import InputError
from stroke_core.training.study import PRESETS, Study, load_study, parse_study

WORDS = st.sampled_from(
    [*Study.model_fields, "folds", "logistic", "catboost", "depth", "C", "grid", "outcome", "columns", "drop", ""]
)
VALUES = st.recursive(
    WORDS | st.integers(-5, 10**12) | st.floats() | st.booleans() | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize("preset", PRESETS)
def test_presets_round_trip_through_toml(preset):
    study = load_study(preset)
    assert parse_study(study.to_toml()) == study


def test_parse_study_accepts_bom_and_crlf():
    assert parse_study('\ufeffname = "Étude"\r\nseed = 3\r\n'.encode()) == Study(name="Étude", seed=3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('classifiers = ["logistc"]', "logistc.*logistic"),
        ("classifiers = []", "at least one"),
        ("[validation]\nfolds = 1", "validation.folds.*2; got 1"),
        ("clasifiers = 1", "clasifiers"),
        ("[settings.classifiers.catboost]\ndepht = 2", "depht"),
        ("format = 3\nnovelty = true", "Upgrade StrokeLab"),
        ("id,age\n1,2", "not TOML"),
    ],
)
def test_invalid_study_error_names_the_setting(text, message):
    with pytest.raises(InputError, match=message):
        parse_study(text)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.binary(max_size=60) | st.dictionaries(WORDS, VALUES, max_size=2).map(tomli_w.dumps))
def test_any_file_round_trips_or_raises_input_error(content):
    try:
        study = parse_study(content)
    except InputError:
        return
    assert parse_study(study.to_toml()) == study


@pytest.mark.parametrize(
    ("arguments", "parameter"),
    [({"seed": -1}, "seed"), ({"validation": {"folds": 1}}, "validation.folds"), ({"imputers": []}, "imputers")],
)
def test_constructor_raises_input_error_with_parameter(arguments, parameter):
    with pytest.raises(InputError) as raised:
        Study(**arguments)
    assert raised.value.parameter == parameter
