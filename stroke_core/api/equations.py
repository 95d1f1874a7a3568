"""The equation of a model: its ratios, its formula and the file that is itself a model."""

from pathlib import Path
from typing import TYPE_CHECKING

from stroke_core.api.models import ModelSource, load_model, resolve_workspace
from stroke_core.api.outputs import check_output_path, write_output
from stroke_core.api.run import Run
from stroke_core.api.workspace import Workspace
from stroke_core.errors import InputError

if TYPE_CHECKING:
    from stroke_core.reports.model_equation import ModelEquation
    from stroke_core.training.results import PipelineResult

NO_EQUATION_MESSAGE = (
    "No finished pipeline of this run has an equation. Add logistic regression, a spline model, Cox or Fine–Gray "
    "regression to the study."
)


def get_equation(
    model: ModelSource, pipeline_id: str | None = None, *, workspace: Workspace | None = None, refit: bool = False
) -> ModelEquation:
    """Return a model's equation. Its `terms` are the odds or hazard ratios, and its `predictor` is a model.

    Args:
        model, workspace, refit: As for `load_model`. The first call for a run fits the model and its intervals.
        pipeline_id: A regression pipeline of a run; by default its best one.
    """
    from stroke_core.clinic.equation.derivation import derive_equation
    from stroke_core.clinic.equation.predictor import EquationPredictor
    from stroke_core.clinic.model_bundle import ModelBundle
    from stroke_core.reports.model_equation import ModelEquation

    workspace = resolve_workspace(model, workspace)
    if run := workspace.find_run(model) if isinstance(model, str) else model if isinstance(model, Run) else None:
        focus = run.get_result(pipeline_id)
        if (result := select_equation_result(run, focus)) is None:
            raise InputError(NO_EQUATION_MESSAGE, parameter="classifiers")
        if pipeline_id and result is not focus:
            raise InputError(f"{_describe_substitution(focus, result)} Its id is {result.id}.", parameter="pipeline_id")
        load_model(run, result.id, workspace=workspace, refit=refit)
        return load_run_equation(run, focus, result)
    predictor = load_model(model, pipeline_id, workspace=workspace)
    if isinstance(predictor, EquationPredictor):
        return ModelEquation(predictor)
    assert isinstance(predictor, ModelBundle)
    return ModelEquation(EquationPredictor(derive_equation(predictor)), predictor.model.pipeline, predictor.effects)


def write_equation(
    model: ModelSource,
    path: str | Path,
    *,
    pipeline_id: str | None = None,
    workspace: Workspace | None = None,
    refit: bool = False,
) -> ModelEquation:
    """Write a model's equation as a TOML file that can be edited and used as a model, and return the equation.

    Args:
        model, pipeline_id, workspace, refit: As for `get_equation`.
        path: The file to write, such as "model.toml".
    """
    path = check_output_path(path)
    equation = get_equation(model, pipeline_id, workspace=workspace, refit=refit)
    write_output(path, equation.to_toml().encode())
    return equation


def select_equation_result(run: Run, focus: PipelineResult) -> PipelineResult | None:
    """Return `focus` if it has an equation, else the best pipeline of `run` that has one, else None."""
    from stroke_core.evaluation.ranking import rank_results

    candidates = [focus, *(result for result, _ in rank_results(run.results()))]
    return next((result for result in candidates if result.pipeline and result.pipeline.ratio_name), None)


def load_run_equation(run: Run, focus: PipelineResult, result: PipelineResult) -> ModelEquation:
    """Return the equation of `result`, offered for `focus`. What `run` has not stored is fitted in this process."""
    from stroke_core.clinic.equation.derivation import derive_equation
    from stroke_core.clinic.equation.predictor import EquationPredictor
    from stroke_core.jobs.effects_job import ensure_effects
    from stroke_core.jobs.model_job import ensure_model_bundle
    from stroke_core.reports.model_equation import ModelEquation

    predictor = EquationPredictor(derive_equation(ensure_model_bundle(run, result.id)))
    effects = ensure_effects(run, result.id)
    if result.id == focus.id:
        return ModelEquation(predictor, result.pipeline, effects)
    difference = _compute_auc(result) - _compute_auc(focus)
    return ModelEquation(predictor, result.pipeline, effects, _describe_substitution(focus, result), difference)


def find_report_equation(run: Run, focus: PipelineResult) -> ModelEquation | str:
    """Return the equation for a report on `focus`, or the reason that there is none. It may fit in this process."""
    if (result := select_equation_result(run, focus)) is None:
        return NO_EQUATION_MESSAGE
    try:
        return load_run_equation(run, focus, result)
    except InputError as error:
        return f"The equation is not available. {error}"


def _describe_substitution(focus: PipelineResult, result: PipelineResult) -> str:
    focus_auc, auc = round(_compute_auc(focus), 3), round(_compute_auc(result), 3)
    cost = f"gives up {focus_auc - auc:.3f} of AUC" if focus_auc > auc else "gives up no AUC"
    return (
        f"{focus.label} has no equation. The run's best model with one is {result.label}, which {cost} "
        f"({auc:.3f} against {focus_auc:.3f})."
    )


def _compute_auc(result: PipelineResult) -> float:
    from stroke_core.evaluation.metrics import compute_auc

    assert result.predictions is not None
    return compute_auc(result.predictions)
