"""Loading, applying, exporting and importing models."""

from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

from stroke_core.api import saved_models
from stroke_core.api.outputs import check_output_path, write_output
from stroke_core.api.run import Run
from stroke_core.api.workspace import Workspace
from stroke_core.clinic.column_mapping import MappingOverrides
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.errors import InputError, check_type

if TYPE_CHECKING:
    import pandas as pd

ModelSource = RiskPredictor | Run | str | Path
_INTERVAL_SECONDS = 10.0  # less than the worker takes, since the caller is waiting


def resolve_workspace(source: object, workspace: Workspace | None) -> Workspace:
    """Return `workspace` if given, else the one that holds `source` if that is a run, else the default one."""
    check_type("workspace", workspace, Workspace | None, "a Workspace")
    if workspace is None and isinstance(source, Run):
        return Workspace(source.database.directory, *([] if source.is_demo else [source.owner]))
    return workspace or Workspace()


def load_model(
    model: ModelSource,
    pipeline_id: str | None = None,
    *,
    workspace: Workspace | None = None,
    refit: bool = False,
    trusted_types: Sequence[type | str] = (),
) -> RiskPredictor:
    """Return a model that is ready for `predict_risk`, `validate_model` and `export_model`.

    Args:
        model: A run or its id, the path of a model or equation file, a saved model's key or name, or a score.
        pipeline_id: One of a run's pipelines; by default the best. The first call fits it on all rows.
        workspace: Where to look for runs and saved models; by default the one that `STROKELAB_HOME` names.
        refit: Fit a run's model again if the stored one no longer loads.
        trusted_types: For a model file with your own estimator: the classes, or their dotted paths, that it may hold.
            Opening the file runs their code, so name only those that you know.
    """
    check_type("trusted_types", trusted_types, list | tuple, "a list of classes or dotted paths")
    check_type("model", model, ModelSource, "a Run, a result of load_model, a key or a path")
    if isinstance(model, RiskPredictor):
        if pipeline_id:
            raise InputError("Only a run has pipelines, and this model is already loaded.", parameter="pipeline_id")
        return model
    if trusted_types and not isinstance(model, Run) and Path(model).is_file():
        from stroke_core.persistence.model_files import check_file_size, deserialize_model

        path = Path(model)
        check_file_size(path.stat().st_size, path.name)
        names = [each if isinstance(each, str) else f"{each.__module__}.{each.__name__}" for each in trusted_types]
        return deserialize_model(path.read_bytes(), path.name, trusted_types=names).detach_from_run()
    return saved_models.find_model(resolve_workspace(model, workspace), _get_key(model), pipeline_id, refit=refit)


def predict_risk(
    model: ModelSource,
    patients: pd.DataFrame | str | Path,
    *,
    sheet: str | None = None,
    horizon: float | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str | float] | None = None,
    levels: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Return `patients` with each row's `risk`, from 0 to 1, or with the `problems` that prevent one.

    The result's `attrs["notes"]` says which column supplied each input, and which columns were unused.

    Args:
        model: What `load_model` takes or returns.
        patients: A data frame or a file, with one row for each patient and values as they were recorded.
        sheet: The sheet of a workbook, by name or number.
        horizon: The years within which the risk is predicted, for a model that has more than one horizon.
        columns: The column of `patients` for a model's input, where it is not matched; "" if there is none.
        units: The unit of that column for a model's input, or the factor that converts it.
        levels: The model's level for a value of `patients`, keyed by "INPUT:VALUE".
    """
    import pandas as pd

    from stroke_core.clinic.list_mapping import map_patient_list
    from stroke_core.clinic.patient_list import score_patients
    from stroke_core.io.reader import read_file

    check_type("patients", patients, pd.DataFrame | str | Path, "a data frame or a path")
    check_type("horizon", horizon, Real | None, "a number of years")
    table, predictor = read_file(patients, sheet), load_model(model)
    if horizon is not None:
        predictor = predictor.select_horizon(float(horizon))
    mapping = map_patient_list(predictor, table, build_mapping_overrides(columns, units, levels))
    scored = score_patients(table, mapping)
    if isinstance(patients, pd.DataFrame) and patients.shape == (len(scored), len(table.columns)):
        # The caller's own index and dtypes, so that the result aligns with the frame.
        inputs = patients.set_axis(scored.columns[: patients.shape[1]], axis="columns")
        scored = pd.concat([inputs, scored.iloc[:, patients.shape[1] :].set_axis(patients.index)], axis="columns")
    scored.attrs["notes"] = mapping.describe()
    return scored


def build_mapping_overrides(
    columns: Mapping[str, str] | None, units: Mapping[str, str | float] | None, levels: Mapping[str, str] | None
) -> MappingOverrides:
    """Return the arguments of `predict_risk` or `validate_model` with these names, checked and as text."""
    overrides = []
    for parameter, values in (("columns", columns), ("units", units), ("levels", levels)):
        check_type(parameter, values, Mapping | None, "a dictionary")
        overrides.append({str(key): "" if value is None else str(value) for key, value in (values or {}).items()})
    return MappingOverrides(*overrides)


def export_model(
    model: ModelSource,
    path: str | Path,
    *,
    pipeline_id: str | None = None,
    name: str | None = None,
    note: str | None = None,
    interval: bool = True,
    with_patient_rows: bool = False,
    workspace: Workspace | None = None,
    refit: bool = False,
) -> RiskPredictor:
    """Write a model as one file, which another StrokeLab can import, and return the model as written.

    An equation or a published score is written as an equation file.

    Args:
        model, pipeline_id, workspace, refit: As for `load_model`.
        path: The file to write, such as "model.strokelab".
        name: What clinicians see the model as.
        note: The population that it is for.
        interval: If `model` is a run, first estimate its uncertainty interval, unless that is stored.
        with_patient_rows: Consent to real patients' rows in the file, which some methods need.
    """
    from stroke_core.jobs import effects_job, model_job

    path, workspace = check_output_path(path), resolve_workspace(model, workspace)
    predictor = load_model(model, pipeline_id, workspace=workspace, refit=refit)
    saved_models.check_exportable(workspace, predictor, with_patient_rows=with_patient_rows)
    renamed = predictor.rename(name or predictor.label, predictor.note if note is None else note)
    card, run = predictor.card, saved_models.find_source_run(workspace, predictor)
    if card and run and run.id == _get_key(model) and interval and not predictor.has_interval:
        model_job.store_uncertainty(run, card.pipeline_id, _INTERVAL_SECONDS)
        renamed = run.read_stored_model(card.pipeline_id).rename(renamed.label, renamed.note)
    if card and run and run.id == _get_key(model) and interval:
        effects_job.ensure_effects(run, card.pipeline_id)
    content = saved_models.serialize_for_export(workspace, renamed, with_patient_rows=with_patient_rows)
    write_output(path, content, is_private=bool(card and card.keeps_rows))
    return renamed


def make_model_file_name(stem: str) -> str:
    """Return the usual name of a model file: `stem` with its suffix."""
    from stroke_core.persistence.listing_files import MODEL_FILE_SUFFIX

    return stem + MODEL_FILE_SUFFIX


def import_model(path: str | Path, workspace: Workspace | None = None) -> str:
    """Copy the model or equation file at `path` into `workspace`, for the Patient page, and return its key."""
    check_type("path", path, str | Path, "a path")
    if not Path(path).is_file():
        raise InputError(f"There is no file '{path}'.", parameter="path")
    return saved_models.import_model(resolve_workspace(path, workspace), Path(path).read_bytes(), Path(path).name).key


def publish_model(
    model: ModelSource, name: str, note: str = "", *, pipeline_id: str | None = None, workspace: Workspace | None = None
) -> str:
    """Offer a model to every user of the workspace, and return the published model's key.

    Args:
        model, pipeline_id, workspace: As for `load_model`.
        name: What clinicians see the model as.
        note: The population that it is for.
    """
    workspace = resolve_workspace(model, workspace)
    predictor = load_model(model, pipeline_id, workspace=workspace).rename(name, note)
    return saved_models.publish_predictor(workspace, predictor).key


def _get_key(model: ModelSource) -> str:
    return model.id if isinstance(model, Run) else str(model)
