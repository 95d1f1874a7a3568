"""The repository of published, imported and recalibrated models, and read access to a run's stored models."""

import hashlib
import json
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from stroke_core.errors import InputError
from stroke_core.persistence.database import Database
from stroke_core.persistence.errors import NewerFormatError
from stroke_core.persistence.listing_files import (
    MODEL_FILE_SUFFIX,
    ModelKind,
    ModelListing,
    get_saved_model_path,
    read_listings,
    remove_saved_model,
    write_saved_model,
)
from stroke_core.workspace.run_store import RunRepository
from stroke_core.workspace.stored_run import StoredRun

if TYPE_CHECKING:
    from stroke_core.clinic.model_bundle import ModelBundle
    from stroke_core.clinic.predictor import RiskPredictor


# The models of user estimators that this process fitted. Their files may hold classes that no reader trusts.
_user_bundles: dict[Path, ModelBundle] = {}


class StaleModelError(InputError):
    """A run's stored model no longer loads, or no longer reproduces its recorded risks. Refitting repairs it."""


def get_run_model_path(run: StoredRun, pipeline_id: str) -> Path:
    """Return the path at which a pipeline's model is stored once it is fitted."""
    return run.get_pipeline_directory(pipeline_id) / f"model{MODEL_FILE_SUFFIX}"


def retain_user_bundle(run: StoredRun, pipeline_id: str, bundle: ModelBundle) -> None:
    """If `bundle` is of a user's estimator, let `read_stored_bundle` return it in this process without loading it."""
    if bundle.model.pipeline.classifier in run.study.estimators:
        _user_bundles[get_run_model_path(run, pipeline_id)] = bundle


def read_stored_bundle(run: StoredRun, pipeline_id: str) -> ModelBundle:
    """Read the model of a pipeline whose model job has finished."""
    from stroke_core.persistence.model_files import read_model

    path = get_run_model_path(run, pipeline_id)
    try:
        return _user_bundles.get(path) or read_model(path, pipeline_id, limited=False)
    except NewerFormatError:
        raise
    except InputError as error:
        raise StaleModelError(
            f"The stored model {error} The run's results are unaffected. Fit it again from its study.",
            parameter="refit",
        ) from None


@dataclass(frozen=True)
class ModelRepository:
    database: Database
    owner: str

    def list_visible(self) -> list[ModelListing]:
        """Return the owner's saved models and every published one, newest first."""
        listings = read_listings(self.database.directory)
        return [listing for listing in listings if listing.kind == "published" or listing.owner == self.owner]

    def add(self, predictor: RiskPredictor, kind: ModelKind) -> ModelListing:
        """Store `predictor`. Its key is a hash of its content, so saving the same model twice stores it once."""
        from stroke_core.persistence.predictor_files import serialize_predictor

        listing = ModelListing(
            key=self.compute_key(predictor, kind),
            name=predictor.label,
            kind=kind,
            owner=self.owner,
            run_id=predictor.card.run_id if predictor.card else "",
            pipeline_id=predictor.card.pipeline_id if predictor.card else "",
            created=time.time(),
        )
        write_saved_model(self.database.directory, listing, serialize_predictor(predictor))
        return listing

    def compute_key(self, predictor: RiskPredictor, kind: ModelKind) -> str:
        """Return the key under which `add` stores `predictor`."""
        from stroke_core.persistence.predictor_files import encode_identity

        identity = json.dumps([self.owner, kind, encode_identity(predictor)], sort_keys=True)
        return f"model-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"

    def load(self, listing: ModelListing) -> RiskPredictor:
        """Read a saved model. One published before its interval was ready takes that from its run."""
        from stroke_core.persistence.predictor_files import read_predictor, serialize_predictor

        path = get_saved_model_path(self.database.directory, listing.key)
        try:
            predictor = read_predictor(path, listing.name, limited=False)
        except NewerFormatError:
            raise
        except InputError as error:
            remedy = "Its owner can withdraw it and save it again." if listing.run_id else "Import it again."
            raise InputError(f"{error} {remedy}") from None
        is_run_model = listing.kind == "published" and predictor.card and not predictor.card.is_recalibrated
        if is_run_model and listing.run_id and not predictor.has_interval:
            with suppress(InputError):
                run = RunRepository(self.database, listing.owner, StoredRun).get(listing.run_id)
                if (source := read_stored_bundle(run, listing.pipeline_id)).has_interval:
                    predictor = source.rename(predictor.label, predictor.note)
                    write_saved_model(self.database.directory, listing, serialize_predictor(predictor))
        return predictor

    def delete(self, key: str) -> None:
        """Delete one of the owner's saved models."""
        if not any(listing.key == key and listing.owner == self.owner for listing in self.list_visible()):
            raise InputError("You have no such model. Only its owner can withdraw one.")
        remove_saved_model(self.database.directory, key)

    def delete_run_models(self, run: StoredRun) -> None:
        """Delete every user's models from `run`, since they hold what was learnt from its cohort."""
        for listing in read_listings(self.database.directory):
            if listing.run_id == run.id:
                remove_saved_model(self.database.directory, listing.key)
