import numpy as np

from stroke_core.evaluation.predictions import build_test_set_predictions


def test_intervals_resample_rows_only_if_the_groups_are_a_few_centres():
    rows = np.arange(400)

    def count_units(groups):
        return len(set(build_test_set_predictions(rows % 2, rows / 400, group=groups).group))

    assert (count_units(rows % 4), count_units(rows % 40)) == (400, 40)
