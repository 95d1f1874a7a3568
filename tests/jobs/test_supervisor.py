import queue
from types import SimpleNamespace

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.jobs import supervisor
from stroke_core.training.study import Study


def test_worker_that_exits_is_restarted_while_a_job_is_pending(workspace, monkeypatch):
    commands = queue.Queue()

    def start_exited_process(command, **options):
        commands.put(command)
        return SimpleNamespace(poll=lambda: 1, wait=lambda: 1)

    cohort_id = workspace.add_cohort(simulate_cohort(300))
    monkeypatch.setattr(supervisor, "subprocess", SimpleNamespace(Popen=start_exited_process, DEVNULL=None))
    run = workspace.submit_run(cohort_id, Study(device="cpu"))
    try:
        for _ in range(2):
            assert commands.get(timeout=60)[2:4] == ["stroke_core.jobs.worker", str(workspace.home)]
    finally:
        run.cancel()
    assert not supervisor.has_pending_jobs(workspace.database)
