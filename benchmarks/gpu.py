"""Nested Ant Lion tuning of the hmla network on the GPU and on every core, start-up included. Needs no input.

python benchmarks/gpu.py [--released CHECKOUT] [--imputers knn,mean,median,listwise] [--devices gpu,cpu]

CHECKOUT is a working tree of an earlier release, which is timed in the same run.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

ROW_COUNT = 1840


def simulate_frame():
    random = np.random.default_rng(0)
    X = random.normal(size=(ROW_COUNT, 15))
    X[:, 10:] = X[:, 10:] > 0.5
    log_odds = -2.8 + X[:, 0] + 0.7 * X[:, 1] + 0.5 * X[:, 2] ** 2 + 0.6 * X[:, 3] * X[:, 4] + 0.8 * X[:, 10]
    X[:, 5:10][random.random((ROW_COUNT, 5)) < 0.03] = np.nan
    frame = pd.DataFrame(X.round(2), columns=[f"x{index}" for index in range(15)])
    return frame.assign(stroke=(random.random(ROW_COUNT) < expit(log_odds)).astype(int))


def time_study(device, imputers):
    import stroke_core as strokelab

    cohort = strokelab.load_cohort(simulate_frame(), strokelab.Mapping(outcome="stroke"))
    study = strokelab.load_study("hmla").changed(imputers=imputers, classifiers=["dnn"], device=device)
    with tempfile.TemporaryDirectory() as workspace_directory:
        start = time.perf_counter()
        run = strokelab.run_study(cohort, study, strokelab.Workspace(workspace_directory))
        seconds = time.perf_counter() - start
        if failures := [result.failure for result in run.results() if result.failure]:
            sys.exit(failures[0])
        return {"seconds": seconds, "auc": float(strokelab.leaderboard(run)["auc"].mean())}


def time_in_subprocess(checkout, device, imputers):
    command = [sys.executable, __file__, "--time-one", device, "--imputers", imputers]
    search_path = os.pathsep.join(filter(None, [str(checkout), os.environ.get("PYTHONPATH")]))
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": search_path}))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--released", type=Path)
    parser.add_argument("--imputers", default="knn,mean,median,listwise")
    parser.add_argument("--devices", default="gpu,cpu")
    parser.add_argument("--time-one", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.time_one:
        print(json.dumps(time_study(options.time_one, options.imputers.split(","))))
        return
    print(f"{os.cpu_count()} cores, {ROW_COUNT} rows, imputers {options.imputers}")
    checkouts = {"current": Path(__file__).parents[1]} | ({"released": options.released} if options.released else {})
    baseline = None
    for name, checkout in checkouts.items():
        for device in options.devices.split(","):
            timing = time_in_subprocess(checkout.resolve(), device, options.imputers)
            baseline = baseline or timing["seconds"]
            ratio = timing["seconds"] / baseline
            print(
                f"{name} on the {device}: {timing['seconds']:.1f} s ({ratio:.1f}×), AUC {timing['auc']:.4f}", flush=True
            )


if __name__ == "__main__":
    main()
