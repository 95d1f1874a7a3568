"""A small run whose explanations are stored, shared by the tests of the store, the command and the pages."""

from functools import cache, partial
from unittest import mock

from stroke_core.explain.qlattice import explain_qlattice_globally
from stroke_core.jobs.explanation_job import PipelineExplanations
from stroke_core.persistence.job_table import EXPLANATION_JOB

LOGISTIC = "none.pmm.none.logistic"


@cache
def compute_explanations(run):
    with mock.patch(
        "stroke_core.explain.qlattice.explain_qlattice_globally", partial(explain_qlattice_globally, epochs=1)
    ):
        run.perform_job(EXPLANATION_JOB, LOGISTIC)
    return PipelineExplanations(run, LOGISTIC)
