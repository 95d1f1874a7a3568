"""With real file permissions, in a process that they bind."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXPECTED = json.loads((FIXTURES / "format-1-full-workspace.json").read_text())
# Runs each command in turn. Permissions don't bind root, so on Linux it first gives up all its capabilities.
SCRIPT = """
import contextlib, ctypes, io, json, os, sys
if os.geteuid() == 0:
    assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0
from stroke_core.cli import main
outcomes = []
for arguments in json.loads(sys.argv[1]):
    sys.argv, output = ["strokelab", *arguments], io.TextIOWrapper(io.BytesIO())
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        try:
            main()
        except SystemExit as exit:
            output.seek(0)
            outcomes.append([exit.code, output.read()])
print(json.dumps(outcomes))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux permissions")
def test_read_only_format_1_workspace_predicts_and_refuses_changes(tmp_path):
    home, patients = tmp_path / "home", str(tmp_path / "patients.csv")
    shutil.unpack_archive(FIXTURES / "format-1-full-workspace.zip", home)
    Path(patients).write_text("age,sex,systolic_bp,smoker,bmi,region\n70,Female,160,Yes,30,East\n")
    contents = {path: path.is_file() and path.read_bytes() for path in (home, *home.rglob("*"))}
    for path in contents:
        path.chmod(0o500)
    commands = [
        ["predict", EXPECTED["run_id"], patients],
        ["predict", "Recalibrated model", patients],
        ["predict", EXPECTED["interrupted_run_id"], patients],  # its model is not stored
        ["list"],
        ["delete", EXPECTED["run_id"]],
    ]
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT, json.dumps(commands)],
        env=os.environ | {"STROKELAB_HOME": str(home)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stderr
    codes, outputs = zip(*json.loads(process.stdout), strict=True)
    assert codes == (0, 0, 0, 0, 2), outputs
    risks = [pd.read_csv(io.StringIO(output), nrows=1)["risk"][0] for output in outputs[:2]]
    expected_risks = [EXPECTED["run_risks"][0], EXPECTED["saved_model_risks"]["Recalibrated model"][0]]
    assert risks == pytest.approx(expected_risks, abs=1e-4)
    assert "read-only" in outputs[-1]
    assert contents == {path: path.is_file() and path.read_bytes() for path in (home, *home.rglob("*"))}
