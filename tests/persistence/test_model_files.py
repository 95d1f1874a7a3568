import io
import json
import pickle
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import skops.io

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.errors import InputError
from stroke_core.persistence.errors import NewerFormatError
from stroke_core.persistence.model_files import (
    MAX_FILE_BYTES,
    deserialize_model,
    read_model,
    serialize_model,
)
from tests.clinic.model_bundles import fit_bundle, get_simulated_bundle

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1.strokelab"
FIXTURE_RISKS = [[0.459296, 0.024141], [0.314105, 0.012326], [0.611744, 0.046748]]  # the risks, and their intervals


@pytest.fixture(scope="module")
def content():
    return serialize_model(get_simulated_bundle())


def rewrite_archive(content, compression=zipfile.ZIP_DEFLATED, **changes):
    """`changes` give a function of each member's bytes, by the member's stem."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, changes.get(Path(name).stem, bytes)(old.read(name)))
    return result.getvalue()


def edit_manifest(content, **changes):
    return rewrite_archive(content, model=lambda text: json.dumps(json.loads(text) | changes))


class CreatesFileWhenUnpickled:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_file_of_format_1_still_opens_and_gives_the_same_risks():
    bundle = read_model(FIXTURE)
    rows = np.array([[70, 0, 160, 1, 30, 0, 0], [50, 1, 120, 0, np.nan, 2, 1]])
    risks = bundle.predict_encoded_risk(rows)
    np.testing.assert_allclose(risks, FIXTURE_RISKS[0], atol=1e-6)
    # Release 0.1.0 clipped the logit at 1e-6 when it centred an interval, where it is now shrunk by 1e-4.
    np.testing.assert_allclose(bundle.predict_interval(rows, risks), FIXTURE_RISKS[1:], atol=5e-4)
    assert bundle.card.name == "Simulated logistic model"


def test_round_trip_preserves_card_population_columns_and_risks(content):
    before, after = get_simulated_bundle(), deserialize_model(content, "model")
    assert (after.card, after.population, after.columns) == (before.card, before.population, before.columns)
    np.testing.assert_array_equal(
        after.predict_encoded_risk(after.background), before.predict_encoded_risk(before.background)
    )
    assert "scikit-learn" in json.loads(zipfile.ZipFile(io.BytesIO(content)).read("model.json"))["versions"]


def test_newer_model_format_is_refused_unchanged(content, tmp_path):
    path = tmp_path / "newer.strokelab"
    path.write_bytes(newer := edit_manifest(content, format=3, something_new=1))
    with pytest.raises(NewerFormatError, match=r"format 3.*Upgrade"):
        read_model(path)
    assert path.read_bytes() == newer


@pytest.mark.parametrize("member", ["file", "fitted", "background"])
def test_pickle_is_never_loaded(content, tmp_path, member):
    payload_object = CreatesFileWhenUnpickled(tmp_path / "mark")
    array = io.BytesIO()
    np.save(array, np.array([payload_object]), allow_pickle=True)
    payload = array.getvalue() if member == "background" else pickle.dumps(payload_object)
    with pytest.raises(InputError, match="is a pickle" if member == "file" else "not a whole"):
        deserialize_model(
            payload if member == "file" else rewrite_archive(content, **{member: lambda _: payload}), "model"
        )
    assert not payload_object.path.exists()


@pytest.mark.parametrize(("untrusted", "name"), [(Counter(), "collections.Counter"), (pickle.loads, "loads")])
def test_an_untrusted_type_is_refused_by_name(content, untrusted, name):
    with pytest.raises(InputError, match=f"untrusted type.*{name}"):
        deserialize_model(rewrite_archive(content, fitted=lambda _: skops.io.dumps((untrusted, None))), "model")


def test_tree_with_out_of_range_index_is_refused():
    bundle = fit_bundle(simulate_cohort(), "decision_tree")
    content, model = serialize_model(bundle), bundle.model
    model.classifier.tree_.children_left[0] = 10**9
    with pytest.raises(InputError, match="not a whole"):
        deserialize_model(
            rewrite_archive(content, fitted=lambda _: skops.io.dumps((model.preprocessor, model.classifier))), "model"
        )


def test_model_with_changed_risks_is_refused_naming_changed_libraries(content):
    changed = edit_manifest(content, calibration={"intercept": 0.3, "slope": 1.0}, versions={"numpy": "0.1"})
    with pytest.raises(InputError, match=r"check patients.*numpy 0\.1 to"):
        deserialize_model(changed, "model")


def test_damaged_model_file_raises_only_input_error(content):
    random = np.random.default_rng(0)
    for damaged in (b"", b"age,sex\n1,2\n", *(content[:end] for end in random.integers(len(content) - 1, size=20))):
        with pytest.raises(InputError, match="not a whole"):
            deserialize_model(damaged, "model")
    for member in ("model", "fitted", "background", "check_patients"):
        with pytest.raises(InputError, match="not a whole"):
            deserialize_model(
                rewrite_archive(content, **{member: lambda content: content[: len(content) // 2]}), "model"
            )
    with pytest.raises(InputError, match="not a whole"):
        deserialize_model(edit_manifest(content, population={"spreads": [], "ranks": [], "peers": []}), "model")


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 2_000_000)
    with pytest.raises(InputError, match="202 MB; a model file can have 200"):
        read_model(tmp_path / "big")


def test_decompression_bomb_is_refused(content):
    with pytest.raises(InputError, match="unpacks to 70 MB"):
        deserialize_model(rewrite_archive(content, fitted=lambda _: bytes(70_000_000)), "model")
    with pytest.raises(InputError, match="BadZipFile"):
        deserialize_model(rewrite_archive(content, fitted=rewrite_archive), "model")

    inner = io.BytesIO()
    with zipfile.ZipFile(inner, "w") as archive:
        archive.writestr("one.npy", bytes(1_000_000))
        archive.writestr("schema.json", json.dumps([{"file": "one.npy"}] * 5000))
    with pytest.raises(InputError, match="LargeZipFile"):
        deserialize_model(rewrite_archive(content, fitted=lambda _: inner.getvalue()), "model")
