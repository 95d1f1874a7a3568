"""Timing a study in an empty workspace, up to a complete leaderboard."""

import tempfile
import threading
import time
from concurrent.futures import wait
from dataclasses import dataclass

import pandas as pd
import psutil

from stroke_core import Workspace, leaderboard
from stroke_core.execution.executors import LocalExecutor
from stroke_core.jobs.training_job import train_in_process


@dataclass
class Timing:
    seconds: float
    estimated_seconds: float
    fit_count: int
    peak_gb: float
    leaderboard: pd.DataFrame


def start_warm_executor(*imports):
    executor = LocalExecutor(imports=imports)
    for _ in range(3):
        wait([executor.submit(time.sleep, 0.5) for _ in range(executor.worker_count)])
    return executor


def time_study(cohort, study, executor):
    peak, done = 0, threading.Event()

    def sample_memory():
        nonlocal peak
        while not done.wait(0.5):
            peak = max(peak, sum(each.memory_info().rss for each in (psutil.Process(), *psutil.Process().children())))

    with tempfile.TemporaryDirectory() as workspace_directory:
        workspace = Workspace(workspace_directory)
        cohort_id = workspace.add_cohort(cohort)
        estimated = workspace.estimate_run(cohort_id, study).seconds
        threading.Thread(target=sample_memory, daemon=True).start()
        start = time.perf_counter()
        run = workspace.create_run(cohort_id, study)
        train_in_process(run, executor)
        board = leaderboard(run)
        seconds = time.perf_counter() - start
        done.set()
        for result in run.results():
            if result.failure:
                print(f"{result.id} failed: {result.failure}")
        return Timing(seconds, estimated, run.read_record().fit_count, peak / 1e9, board)
