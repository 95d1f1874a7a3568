import os
import subprocess
import sys
from contextlib import closing

from stroke_core.execution.executors import LocalExecutor


def test_local_executor_does_not_interfere_with_joblib():
    script = """
import joblib, numpy
from stroke_core.execution.executors import LocalExecutor
LocalExecutor(1).close()
print(joblib.Parallel(2)(joblib.delayed(len)(rows) for rows in [numpy.zeros(200_000)] * 4))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[200000, 200000, 200000, 200000]\n", "")


def test_worker_is_not_restarted_after_memory_growth():
    grow = "import os, time; os.kept = b'1' * 400_000_000; time.sleep(1.2)"  # loky looks once a second
    with closing(LocalExecutor(1)) as workers:
        before = workers.submit(os.getpid).result()
        workers.submit(exec, grow, {}).result()
        assert workers.submit(os.getpid).result() == before
