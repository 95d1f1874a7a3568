import numpy as np
import pytest

from stroke_core.cohort.concepts import create_concept_column
from stroke_core.external_validation.case_mix import compare_case_mix
from stroke_core.external_validation.overlap import match_identifiers, match_values


def simulate_rows(count, seed):
    random = np.random.default_rng(seed)
    numbers = random.normal([60, 28, 110, 135], [12, 5, 25, 18], (count, 4)).round(1)
    numbers[random.random(count) < 0.1, 1] = np.nan
    return np.column_stack([numbers, random.integers(3, size=(count, 2))])


def simulate_binary_rows(count, seed):
    return np.random.default_rng(seed).integers(2, size=(count, 10)).astype(float)


@pytest.mark.parametrize("shared", [0, 1, 400])
def test_shared_rows_are_found_and_no_others(shared):
    training = simulate_rows(1000, 0)
    overlap = match_values(training, np.vstack([training[:shared], simulate_rows(3000, 1)]))
    assert overlap.is_conclusive
    assert np.flatnonzero(overlap.is_shared).tolist() == list(range(shared))


@pytest.mark.parametrize("column", [0, 2, 5])
def test_a_column_that_was_changed_since_hides_nobody(column):
    training = simulate_rows(1000, 0)
    validation = np.vstack([training[:400], simulate_rows(3000, 1)])
    validation[:, column] += 0.3
    assert np.flatnonzero(match_values(training, validation).is_shared).tolist() == list(range(400))


def test_unrelated_coarse_rows_are_kept_and_said_to_be_unchecked():
    overlap = match_values(simulate_binary_rows(500, 0), simulate_binary_rows(2000, 1))
    assert not overlap.is_conclusive
    assert not overlap.is_shared.any()


def test_a_coarse_part_of_the_training_data_is_still_found():
    training = simulate_binary_rows(500, 0)
    assert match_values(training, training[:300]).is_shared.all()


@pytest.mark.parametrize("returning", [0, 5, 30, 400])
def test_participants_who_were_measured_again_are_found_by_their_identifier(returning):
    training = simulate_rows(1000, 0)
    later = training[:returning] + np.random.default_rng(2).normal(0, [1, 2, 20, 15, 0, 0], (returning, 6))
    ids = np.concatenate([np.arange(returning), 5000 + np.arange(900)]) + 1
    found = match_identifiers(np.arange(1, 1001), ids, training, np.vstack([later, simulate_rows(900, 1)]))
    assert np.flatnonzero(found).tolist() == list(range(returning))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("count", [30, 100, 3000])
def test_unrelated_rows_that_are_sorted_and_numbered_alike_are_kept(count, seed):
    first, second = (
        rows[np.argsort(rows[:, 0])] for rows in (simulate_rows(count, seed), simulate_rows(count, seed + 100))
    )
    assert match_identifiers(np.arange(1, count + 1), np.arange(1, count + 1), first, second) is None


def test_missing_identifiers_match_nobody():
    assert not match_identifiers(np.zeros(50, int), np.zeros(50, int), simulate_rows(50, 0), simulate_rows(50, 1)).any()


def test_populations_differ_in_standard_deviations():
    columns = [create_concept_column("age"), create_concept_column("smoker")]
    table = compare_case_mix(columns, np.array([[50, 0], [70, 1.0]]), np.array([[55, 1], [75, 1], [np.nan, 1]]))
    assert table["label"].tolist() == ["Age, years", "Current smoker"]
    assert table["difference"].tolist() == pytest.approx([0.5, 0.5 / np.sqrt(0.125)])
