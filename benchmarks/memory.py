"""Peak memory of `strokelab run` and `strokelab export` with logistic regression, on a long and a wide cohort.

    python benchmarks/memory.py [--shapes 1000000x20,3000x2000] [--checkout DIRECTORY]

Memory is the resident set, summed over the command's processes every 50 ms. Time is processor time, summed likewise.
`--checkout` measures another version's source with the same libraries.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy.special import expit

MAX_BYTES = 8e9  # a command is stopped here, to protect the machine


def write_cohort_file(path: Path, row_count: int, column_count: int) -> None:
    """Two thirds of the columns are continuous and the rest binary. Every fourth lacks 5% of its values."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, column_count)).round(3)
    X[:, 2::3] = X[:, 2::3] > 0.5
    y = rng.random(row_count) < expit(-2.5 + X[:, 0] + 0.5 * X[:, 1] + 0.5 * X[:, 2])
    X[:, 3::4][rng.random(X[:, 3::4].shape) < 0.05] = np.nan
    pd.DataFrame(X).add_prefix("marker_").assign(stroke=y.astype(int)).to_csv(path, index=False, float_format="%g")


def measure_command(label: str, arguments: list[str], checkout: Path, workspace_directory: Path) -> str:
    """Print the peak memory and processor time of one command, and return its output."""
    environment = os.environ | {"PYTHONPATH": str(checkout), "STROKELAB_HOME": str(workspace_directory)}
    command = [sys.executable, "-c", "from stroke_core.cli import main; main()", *arguments]
    peak_sizes, seconds_by_pid = [0], {}
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(command, cwd=checkout, env=environment, stdout=output, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                processes = [process, *process.children(recursive=True)]
                peak_sizes = max(peak_sizes, [each.memory_info().rss for each in processes], key=sum)
                seconds_by_pid |= {each.pid: sum(each.cpu_times()[:2]) for each in processes}
            if sum(peak_sizes) > MAX_BYTES:
                process.kill()
            time.sleep(0.05)
        sizes = " + ".join(f"{size / 1e9:.2f}" for size in peak_sizes)
        seconds = sum(seconds_by_pid.values())
        print(
            f"{label:24}{sum(peak_sizes) / 1e9:6.2f} GB{seconds:7.0f} s  exit {process.returncode}  ({sizes})",
            flush=True,
        )
        output.seek(0)
        return output.read()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--shapes", default="1000000x20,3000x2000")
    parser.add_argument("--checkout", type=Path, default=Path(__file__).parents[1])
    options = parser.parse_args()
    for shape in options.shapes.split(","):
        with tempfile.TemporaryDirectory() as name:
            directory = Path(name)
            write_cohort_file(directory / "cohort.csv", *map(int, shape.split("x")))
            train = ["run", "--data", str(directory / "cohort.csv"), "--classifiers", "logistic", "--json"]
            if output := measure_command(f"{shape} run", train, options.checkout, directory / "home"):
                export = ["export", json.loads(output)["run"], "-o", str(directory / "model.strokelab")]
                measure_command(f"{shape} export", export, options.checkout, directory / "home")


if __name__ == "__main__":
    main()
