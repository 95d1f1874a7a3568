"""Each method's cost at ten times the row count, and the accuracy of the registry's time estimate.

    python benchmarks/scaling.py [--rows 10000] [--columns 12] [FAMILY.KEY ...]

Times are processor seconds on one thread, for a fit and for a quarter as many new rows. Memory is the peak of
NumPy's and Python's allocations, the rows included; the boosters' own allocations are not seen.
"""

import argparse
import time
import tracemalloc

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from stroke_core.methods.declaration import MAX_EXACT_ROWS, Context, Method, Rows
from stroke_core.methods.fitting import fit_classifier
from stroke_core.methods.registry import REGISTRY

SLOW_TO_IMPORT = ("ann", "dnn")  # benchmarks/networks.py times these; name them to include them


def simulate_rows(count: int, levels: tuple[int, ...], has_missing_values: bool) -> Rows:
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random(count) < 0.3 if n else rng.normal(size=count).round(2) for n in levels])
    y = (rng.random(count) < expit(-3.8 + x[:, 0] + 0.5 * x[:, 1] + 0.5 * x[:, 3])).astype(int)
    if has_missing_values:
        x[:, 1::4][rng.random(x[:, 1::4].shape) < 0.05] = np.nan
    return Rows(x if has_missing_values else x.astype(np.float32), y, np.ones(count), np.arange(count))


def run_method(family: str, method: Method, rows: Rows, levels: tuple[int, ...]) -> None:
    built, new = method.build(Context(levels=levels), **method.defaults), rows.x[: len(rows.y) // 4]
    if family == "selectors":
        built(rows)
    elif family == "imputers":
        built.fit_transform(rows.x)
        built.transform(new)
    elif family == "resamplers":
        built.fit_resample(rows.x, rows.y)
    else:
        fit_classifier(built, rows).predict_proba(new)


def measure_method(family: str, method: Method, count: int, column_count: int) -> tuple[float, float]:
    """Seconds and bytes."""
    levels = tuple(0 if column % 3 == 0 or column == 1 else 2 for column in range(column_count))
    rows = simulate_rows(count, levels, has_missing_values=family in ("selectors", "imputers"))

    def time_method() -> float:
        start = time.process_time()
        run_method(family, method, rows, levels)
        return time.process_time() - start

    tracemalloc.start()
    times = [time_method()]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # Tracing slows short runs, so those are repeated without it.
    while len(times) < 5 and sum(times[1:]) < 0.3 and (count <= MAX_EXACT_ROWS or times[0] < 2):
        times.append(time_method())
    return min(times), peak + rows.x.nbytes


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("methods", nargs="*")
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--columns", type=int, default=12)
    options = parser.parse_args()
    print(f"{'':32}{'seconds':>9}{'at 10×':>9}{'time ×':>9}{'memory ×':>10}{'foreseen ÷ measured':>22}")
    for family in ("selectors", "imputers", "resamplers", "classifiers"):
        for key, method in REGISTRY[family].items():
            is_default = not options.methods and key not in ("none", *SLOW_TO_IMPORT) and not method.members
            if not is_default and f"{family}.{key}" not in options.methods:
                continue
            run_method(family, method, simulate_rows(400, (0,) * 4, has_missing_values=False), (0,) * 4)  # imports
            counts = (options.rows, 10 * options.rows)
            with threadpool_limits(1):
                (small, small_bytes), (large, large_bytes) = (
                    measure_method(family, method, count, options.columns) for count in counts
                )
            estimated_seconds = [method.cost(count, options.columns, method.defaults) for count in counts]
            print(
                f"{family + '.' + key:32}{small:9.3f}{large:9.3f}{large / small:9.1f}{large_bytes / small_bytes:10.1f}"
                f"{estimated_seconds[0] / small:15.1f}{estimated_seconds[1] / large:7.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
