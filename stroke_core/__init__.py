"""StrokeLab's Python API. Names load on first use, so that the command line starts quickly."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # for editors; `_MODULE_BY_NAME` has the same names
    from stroke_core.api.cohorts import edit_cohort as edit_cohort
    from stroke_core.api.comparisons import compare_pipelines as compare_pipelines
    from stroke_core.api.equations import get_equation as get_equation
    from stroke_core.api.equations import write_equation as write_equation
    from stroke_core.api.explanations import ExplanationReport as ExplanationReport
    from stroke_core.api.explanations import explain_model as explain_model
    from stroke_core.api.models import export_model as export_model
    from stroke_core.api.models import import_model as import_model
    from stroke_core.api.models import load_model as load_model
    from stroke_core.api.models import predict_risk as predict_risk
    from stroke_core.api.models import publish_model as publish_model
    from stroke_core.api.reports import write_report as write_report
    from stroke_core.api.results import get_added_value as get_added_value
    from stroke_core.api.results import get_metrics as get_metrics
    from stroke_core.api.results import get_metrics_over_time as get_metrics_over_time
    from stroke_core.api.results import get_predictions as get_predictions
    from stroke_core.api.results import get_site_metrics as get_site_metrics
    from stroke_core.api.results import leaderboard as leaderboard
    from stroke_core.api.results import plot_performance as plot_performance
    from stroke_core.api.results import summarize_run as summarize_run
    from stroke_core.api.run import Run as Run
    from stroke_core.api.training import resume_run as resume_run
    from stroke_core.api.training import run_study as run_study
    from stroke_core.api.validation import ValidationReport as ValidationReport
    from stroke_core.api.validation import validate_model as validate_model
    from stroke_core.api.workspace import Workspace as Workspace
    from stroke_core.cohort.cohort import Cohort as Cohort
    from stroke_core.cohort.mapping import Mapping as Mapping
    from stroke_core.errors import InputError as InputError
    from stroke_core.ingestion.builtin import builtin_cohort as builtin_cohort
    from stroke_core.ingestion.loading import load_cohort as load_cohort
    from stroke_core.training.study import Study as Study
    from stroke_core.training.study import load_study as load_study

_MODULE_BY_NAME = {
    "edit_cohort": "api.cohorts",
    "ExplanationReport": "api.explanations",
    "explain_model": "api.explanations",
    "get_equation": "api.equations",
    "write_equation": "api.equations",
    "export_model": "api.models",
    "import_model": "api.models",
    "load_model": "api.models",
    "predict_risk": "api.models",
    "publish_model": "api.models",
    "write_report": "api.reports",
    "compare_pipelines": "api.comparisons",
    "get_added_value": "api.results",
    "get_site_metrics": "api.results",
    "get_metrics": "api.results",
    "get_metrics_over_time": "api.results",
    "get_predictions": "api.results",
    "plot_performance": "api.results",
    "summarize_run": "api.results",
    "Run": "api.run",
    "resume_run": "api.training",
    "run_study": "api.training",
    "ValidationReport": "api.validation",
    "validate_model": "api.validation",
    "Workspace": "api.workspace",
    "Cohort": "cohort.cohort",
    "Mapping": "cohort.mapping",
    "InputError": "errors",
    "leaderboard": "api.results",
    "builtin_cohort": "ingestion.builtin",
    "load_cohort": "ingestion.loading",
    "Study": "training.study",
    "load_study": "training.study",
}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'stroke_core' has no attribute '{name}'")
    return pkgutil.resolve_name(f"stroke_core.{_MODULE_BY_NAME[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
