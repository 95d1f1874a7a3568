"""What users stored in format 2 opens in every later version.

Release 0.2.0 wrote the fixtures and their expected values from a simulated cohort. They are never regenerated.
"""

import json
import shutil
from pathlib import Path

import numpy as np

from stroke_core import Workspace, leaderboard, load_model, load_study
from stroke_core.workspace.model_store import read_stored_bundle

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXPECTED_RISKS = json.loads((FIXTURES / "format-2-risks.json").read_text())


def test_workspace_study_file_and_model_file_open_with_their_risks(tmp_path):
    shutil.unpack_archive(FIXTURES / "format-2-workspace.zip", tmp_path)
    (run,) = Workspace(tmp_path).list_runs()
    frame = run.load_cohort().frame.head(8)
    assert set(leaderboard(run)["id"]) == EXPECTED_RISKS.keys()
    assert load_study(FIXTURES / "format-2-study.toml") == run.study
    for pipeline_id, expected in EXPECTED_RISKS.items():
        np.testing.assert_allclose(read_stored_bundle(run, pipeline_id).risk(frame), expected, atol=1e-6)
    exported = load_model(FIXTURES / "format-2.strokelab")
    np.testing.assert_allclose(exported.risk(frame), EXPECTED_RISKS["none.pmm.none.cox"], atol=1e-6)
