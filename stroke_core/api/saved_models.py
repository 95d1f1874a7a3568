"""The models that a user can apply: published scores, saved models, and the best pipeline of each run."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from stroke_core.api.workspace import Workspace
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.clinic.scores import SCORES
from stroke_core.errors import InputError
from stroke_core.persistence import listing_files
from stroke_core.persistence.errors import DamagedFileError, DiskFullError, ReadOnlyError
from stroke_core.persistence.listing_files import ModelListing

if TYPE_CHECKING:
    from stroke_core.api.run import Run


def list_models(workspace: Workspace) -> list[ModelListing]:
    """Return the saved models, the scores, and the runs that have a model. The demo is listed while it trains."""
    runs = []
    for run in workspace.list_runs():
        with suppress(DamagedFileError):
            if _offers_model(run):
                cohort_name = workspace.get_cohort_name(run.cohort_id)
                runs.append(ModelListing(key=run.id, name=f"{run.name} · {cohort_name}", kind="run", run_id=run.id))
    return [*list_clinical_models(workspace), *runs]


def list_clinical_models(workspace: Workspace) -> list[ModelListing]:
    """Return the saved models that this user can see, and the published scores."""
    scores = [ModelListing(key=key, name=score.label, kind="score") for key, score in SCORES.items()]
    return [*workspace.model_repository.list_visible(), *scores]


def open_model(workspace: Workspace, key: str, pipeline_id: str | None = None) -> RiskPredictor:
    """Return the score, saved model or run `key`. A run's model is fitted in this process if it is not stored."""
    if key in SCORES:
        return SCORES[key]
    for listing in workspace.model_repository.list_visible():
        if listing.key == key:
            return workspace.model_repository.load(listing)

    from stroke_core.jobs.model_job import ensure_model_bundle

    return ensure_model_bundle(workspace.run(key), pipeline_id)


def find_model(
    workspace: Workspace, text: str, pipeline_id: str | None = None, *, refit: bool = False
) -> RiskPredictor:
    """As `open_model`, but `text` may also be a saved model's name or a path. Never pass it text from a web page."""
    if run := workspace.find_run(text):
        if refit:
            from stroke_core.jobs.model_job import discard_stale_model

            discard_stale_model(run, run.get_result(pipeline_id).id)
        return open_model(workspace, text, pipeline_id)
    if pipeline_id:
        raise InputError(f"Only a run has pipelines, and there is no run '{text}' in this workspace.")
    if text in SCORES:
        return SCORES[text]
    if Path(text).is_file():
        from stroke_core.persistence.predictor_files import read_predictor

        return read_predictor(Path(text).resolve()).detach_from_run()
    matches = [listing for listing in workspace.model_repository.list_visible() if text in (listing.key, listing.name)]
    if len(matches) > 1:
        raise InputError(f"Several models are named '{text}'. Give a key: {', '.join(each.key for each in matches)}.")
    if not matches:
        raise InputError(
            f"'{text}' is not a run, a saved model, a model file or a score ({', '.join(SCORES)}). Choose one of those."
        )
    return workspace.model_repository.load(matches[0])


def find_source_run(workspace: Workspace, predictor: RiskPredictor) -> Run | None:
    """Return the run that trained `predictor`, if this user may open it."""
    return workspace.find_run(predictor.card.run_id) if predictor.card else None


def publish_model(workspace: Workspace, run: Run, pipeline_id: str, name: str, note: str = "") -> ModelListing:
    """Share a pipeline's model with every user of the workspace. `note` says whom the model is for."""
    return publish_predictor(workspace, run.model(pipeline_id).rename(name, note))


def publish_predictor(workspace: Workspace, predictor: RiskPredictor) -> ModelListing:
    """Share `predictor` with every user of the workspace, under its own label."""
    repository = workspace.model_repository
    predictor.require_uninformative_missingness()
    key = repository.compute_key(predictor, "published")
    other_names = [each.name for each in repository.list_visible() if each.kind == "published" and each.key != key]
    if predictor.label.casefold() in map(str.casefold, [*other_names, *(score.label for score in SCORES.values())]):
        raise InputError(f"A published model is already named '{predictor.label}'. Choose another name.")
    return repository.add(predictor, "published")


def import_model(workspace: Workspace, content: bytes, file_name: str) -> ModelListing:
    """Check and save the model file or equation file `content`. `file_name` identifies it in an error."""
    from stroke_core.persistence.predictor_files import deserialize_predictor

    predictor = deserialize_predictor(content, file_name)
    predictor.require_uninformative_missingness()
    return workspace.model_repository.add(predictor, "imported")


def save_recalibrated_model(workspace: Workspace, predictor: RiskPredictor, name: str) -> ModelListing:
    """Save `predictor`, a result of `recalibrate_model`, as `name`."""
    predictor.require_uninformative_missingness()
    return workspace.model_repository.add(predictor.rename(name), "recalibrated")


def serialize_for_export(workspace: Workspace, predictor: RiskPredictor, *, with_patient_rows: bool = False) -> bytes:
    """Return the file of `predictor`, if `check_exportable` allows it."""
    from stroke_core.clinic.model_bundle import ModelBundle
    from stroke_core.persistence.effect_files import read_effects
    from stroke_core.persistence.model_files import check_file_size
    from stroke_core.persistence.predictor_files import serialize_predictor

    check_exportable(workspace, predictor, with_patient_rows=with_patient_rows)
    if isinstance(predictor, ModelBundle) and (run := find_source_run(workspace, predictor)):
        predictor = replace(predictor, effects=read_effects(run.get_pipeline_directory(predictor.card.pipeline_id)))
    content = serialize_predictor(predictor.detach_from_run())
    check_file_size(len(content), predictor.label)
    return content


def check_exportable(workspace: Workspace, predictor: RiskPredictor, *, with_patient_rows: bool) -> None:
    """Raise `InputError` for another user's model, or one that holds training rows without `with_patient_rows`."""
    predictor.require_uninformative_missingness()
    if (card := predictor.card) is None:
        return
    if card.run_id and find_source_run(workspace, predictor) is None:
        raise InputError("Only the user who trained a model can export it.")
    if card.keeps_rows and not with_patient_rows:
        raise InputError(
            f"{card.method} can't work without its training rows, so the file would hold real patients' data. "
            "Confirm that you may share them.",
            parameter="with_patient_rows",
        )


def withdraw_model(workspace: Workspace, key: str) -> None:
    """Delete this user's saved model `key`."""
    workspace.model_repository.delete(key)


def list_run_models(workspace: Workspace, run_id: str) -> list[ModelListing]:
    """Return the saved models from the run `run_id` that this user can see."""
    return [listing for listing in workspace.model_repository.list_visible() if listing.run_id == run_id]


def save_model_choice(workspace: Workspace, key: str) -> None:
    """Remember that this user chose the model `key`, if the workspace can be written."""
    with suppress(ReadOnlyError, DiskFullError):
        listing_files.write_model_choice(workspace.home, workspace.owner, key)


def read_model_choice(workspace: Workspace) -> str | None:
    """Return the key of the model that this user last chose."""
    return listing_files.read_model_choice(workspace.home, workspace.owner)


def _offers_model(run: Run) -> bool:
    if run.is_demo:
        return not run.study.audit
    state = run.get_status().state
    return state == "finished" or (state == "timed_out" and any(result.predictions for result in run.results()))
