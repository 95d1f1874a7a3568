"""Selection of the model to validate and of the validation cohort."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from stroke_core.api.run import Run
from stroke_core.api.saved_models import list_models, open_model
from stroke_core.api.workspace import Workspace
from stroke_core.clinic.cohort_mapping import list_cohort_sources
from stroke_core.clinic.column_mapping import MappingOverrides, infer_column_mappings
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.cohort.cohort import Cohort
from stroke_core.ui.column_mapping_form import select_mapping_overrides
from stroke_core.ui.context import (
    await_job,
    build_cohort_labels,
    get_last_run_id,
    get_workspace,
    select_pipeline,
    show_empty_state,
    show_progress,
)
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.selection import select_item
from stroke_core.ui.state import Draft, stop_page

_KINDS = {"run": "run", "score": "published score"}


def select_model_and_cohort() -> tuple[RiskPredictor, Cohort, str]:
    """Return the model, the cohort and an id of the pair. End the page while either is unavailable."""
    workspace, focus_run_id = get_workspace(), get_last_run_id()
    listings = {listing.key: listing for listing in list_models(workspace)}
    runs = {run.id: run for run in workspace.list_runs()}
    labels = {
        listing.key: f"{listing.name} ({_KINDS.get(listing.kind, listing.kind)})"
        for listing in sorted(listings.values(), key=lambda listing: listing.kind == "score")
    }
    default = next((run_id for run_id in (focus_run_id, *runs) if run_id in listings), None)
    left, right = st.columns(2, gap="large")
    # Putting another run in focus selects that run here too.
    scope = f"validate:{focus_run_id}"
    listing = listings[select_item("model", labels, "Model", default=default, scope=scope, container=left)]
    run = runs.get(listing.run_id)
    cohort_id = _select_cohort(workspace, run, right)

    pipeline_id = None
    if run and listing.kind == "run":
        if run.get_status().is_active:
            show_progress(run.get_status, "Training the model")
            stop_page()
        result = select_pipeline(run)
        pipeline_id = result.id
        st.markdown(f"Pipeline: **{escape_markdown(result.label)}**. :gray[Select another in the sidebar.]")
        await_job(run, "model", pipeline_id, "Fitting the model on all rows")
    predictor = open_model(workspace, listing.key, pipeline_id)
    return predictor, workspace.load_cohort(cohort_id), f"{listing.key}:{cohort_id}"


def select_column_mappings(predictor: RiskPredictor, cohort: Cohort, draft: Draft) -> MappingOverrides:
    """Show how `cohort` supplies the inputs of `predictor`, and return the user's changes, which `draft` keeps."""
    sources = list_cohort_sources(cohort)
    inferred = infer_column_mappings(predictor.input_columns, sources)
    matched_count = sum(inferred[column.name] is not None for column in predictor.columns)
    with st.expander(f"Columns and units: {matched_count} of {len(predictor.columns)} matched by name or meaning"):
        return select_mapping_overrides(predictor, sources, inferred, draft)


def _select_cohort(workspace: Workspace, run: Run | None, container: DeltaGenerator) -> str:
    cohorts = workspace.list_cohorts()
    builtin_ids = {cohort.id for cohort in cohorts if cohort.is_builtin}
    labels = build_cohort_labels(cohort for cohort in cohorts if run is None or cohort.id != run.cohort_id)
    cohort_id = select_item(
        "cohort",
        {"": "Choose a cohort"} | labels if labels.keys() <= builtin_ids else labels,
        "Cohort",
        scope="validate",
        container=container,
        missing_message="The selected cohort is this model's training cohort, or is not in your workspace.",
    )
    if not cohort_id:
        show_empty_state(
            "External validation tests a finished model on participants from another place or period. "
            "Upload that second cohort first.",
            "data",
            "Upload a cohort",
        )
    return cohort_id
