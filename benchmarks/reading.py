"""Reading and checking a cohort: `python benchmarks/reading.py [--limits]`.

Uses the Kaggle and BRFSS files when STROKELAB_TEST_DATA names their directory, and synthetic files otherwise.
The peer is the least that a researcher would do in pandas: read, describe, count missing values and find duplicates.
"""

import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from stroke_core.ingestion.loading import load_cohort


def read_with_pandas(path: Path) -> None:
    frame = pd.read_csv(path)
    frame.describe(include="all"), frame.isna().sum(), frame.duplicated().sum()


def measure_reader(read, path: Path) -> tuple[float, float, float]:
    wall, processor = time.perf_counter(), time.process_time()
    read(path)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - wall, time.process_time() - processor, megabytes


def write_cohort(path: Path, row_count: int, column_count: int) -> Path:
    random = np.random.default_rng(0)
    kinds = (
        lambda: random.normal(50, 10, row_count).round(1),
        lambda: pa.array(["No", "Yes"]).take(random.integers(2, size=row_count)),
        lambda: random.integers(18, 90, row_count),
    )
    table = {f"v{number}": kinds[number % 3]() for number in range(column_count)}
    pyarrow.csv.write_csv(
        pa.table(table | {"id": np.arange(row_count), "stroke": random.random(row_count) < 0.05}), path
    )
    return path


def call_in_subprocess(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> None:
    data_directory = os.environ.get("STROKELAB_TEST_DATA")
    shapes = [] if data_directory else [(5_110, 10), (320_000, 17)]
    shapes += [(1_000_000, 95), (48_000, 2_000)] if "--limits" in sys.argv else []
    names = ("kaggle/healthcare-dataset-stroke-data.csv", "brfss/heart_2020_cleaned.csv.zip")
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(data_directory, name) for name in names] if data_directory else []
        paths += [
            call_in_subprocess(write_cohort, Path(directory, f"{rows}x{columns}.csv"), rows, columns)
            for rows, columns in shapes
        ]
        for path in paths:
            (wall, processor, megabytes), peer = (
                call_in_subprocess(measure_reader, read, path) for read in (load_cohort, read_with_pandas)
            )
            print(
                f"{path.name} ({path.stat().st_size / 2**20:.1f} MB): {wall:.2f} s, {processor:.2f} s of processor, "
                f"peak {megabytes:.0f} MB; pandas {peer[0]:.2f} s, {peer[1]:.2f} s of processor, peak {peer[2]:.0f} MB"
            )


if __name__ == "__main__":
    main()
