"""The presets as shipped, through `strokelab run` from start to exit, against an earlier release in the same run.

python benchmarks/presets.py KAGGLE [--brfss FILE] [--released CHECKOUT] [--only NAME,NAME]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

HMLA_ROW_COUNT = 1840
RUN_COMMAND = "import sys; from stroke_core.cli import main; sys.argv[0] = 'strokelab'; main()"


def list_cases(kaggle, brfss, directory):
    sample = directory / "sample.csv"
    pd.read_csv(kaggle).sample(HMLA_ROW_COUNT, random_state=0).to_csv(sample, index=False)
    cases = {
        "quick": ["quick", "--data", kaggle],
        "fuzzy-knn": ["fuzzy-knn", "--data", kaggle],
        "logistic-ab": ["logistic-ab", "--data", kaggle],
        "xai-stack": ["xai-stack", "--data", kaggle, "--repeats", "1"],
        "hmla-network": ["hmla", "--data", sample, "--imputers", "knn", "--classifiers", "dnn"],
    }
    return cases | ({"quick-brfss": ["quick", "--data", brfss]} if brfss else {})


def time_command(checkout, arguments):
    """Return the elapsed seconds and the best AUC of one run in an empty workspace."""
    with tempfile.TemporaryDirectory() as workspace_directory:
        environment = os.environ | {"PYTHONPATH": str(checkout), "STROKELAB_HOME": workspace_directory}
        command = [sys.executable, "-P", "-c", RUN_COMMAND, "run", *map(str, arguments), "--json"]
        start = time.perf_counter()
        output = subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL)
        return time.perf_counter() - start, json.loads(output)["results"][0]["auc"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kaggle", type=Path)
    parser.add_argument("--brfss", type=Path)
    parser.add_argument("--released", type=Path)
    parser.add_argument("--only")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        cases = list_cases(options.kaggle, options.brfss, Path(directory))
        for name in options.only.split(",") if options.only else cases:
            seconds, auc = time_command(Path(__file__).resolve().parents[1], cases[name])
            line = f"{name}: {seconds:.1f} s, best AUC {auc:.4f}"
            if options.released:
                released_seconds, released_auc = time_command(options.released.resolve(), cases[name])
                line += f"; released {released_seconds:.1f} s ({released_seconds / seconds:.2f}×), {released_auc:.4f}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
