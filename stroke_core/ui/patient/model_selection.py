"""Selecting, importing, publishing and withdrawing the model of the clinic's pages."""

from typing import TYPE_CHECKING

import streamlit as st

from stroke_core.api import saved_models
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.errors import InputError
from stroke_core.ui.context import get_last_run_id, get_workspace, show_progress
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.selection import select_item
from stroke_core.ui.state import peek_parameter, run_once, set_parameter, stop_page

if TYPE_CHECKING:
    from stroke_core.api.run import Run
    from stroke_core.api.workspace import Workspace

_KIND_LABELS = {"score": "published score", "run": "your run"}
_SCOPE = "clinic"


def select_model() -> tuple[str, RiskPredictor]:
    """Return the selected model's key and the model. Only the user changes it, and it is kept for the next visit."""
    with st.container():  # a message that appears in here does not redraw the fields that are being typed in below
        workspace = get_workspace()
        listing = _select_listing(workspace)
        if listing.kind == "run":
            predictor = _load_run_model(workspace.run(listing.key))
        else:
            with st.spinner("Opening the model"):
                predictor = saved_models.open_model(workspace, listing.key)
        if predictor.note:
            st.markdown(f"**For:** {escape_markdown(predictor.note)}")
        return listing.key, predictor


def _select_listing(workspace: Workspace) -> saved_models.ModelListing:
    listings = {listing.key: listing for listing in saved_models.list_models(workspace)}
    remembered_key, run_id = saved_models.read_model_choice(workspace), get_last_run_id()
    if not peek_parameter("model", _SCOPE) and (key := run_id if run_id in listings else remembered_key):
        set_parameter("model", key, _SCOPE)  # even one that is gone, so that no other model silently replaces it
    row = st.container(horizontal=True, vertical_alignment="bottom", gap="small")
    selector = row.container()
    with row.popover("Import", icon=":material/upload_file:"):
        _show_import(workspace)
    labels = {key: f"{listing.name} — {_describe_kind(listing)}" for key, listing in listings.items()}
    message = "The selected model has been withdrawn or deleted, or is not yours. No other is used in its place."
    key = select_item(
        "model", labels, "Model", scope=_SCOPE, container=selector, missing_message=message, filter_mode=None
    )
    if key != remembered_key:
        saved_models.save_model_choice(workspace, key)
    if listings[key].kind not in _KIND_LABELS and listings[key].owner == workspace.owner:
        with row:
            _show_owner_actions(workspace, listings[key])
    return listings[key]


def _describe_kind(listing: saved_models.ModelListing) -> str:
    return "research and teaching" if listing.key == "demo" else _KIND_LABELS.get(listing.kind, listing.kind)


def _show_owner_actions(workspace: Workspace, listing: saved_models.ModelListing) -> None:
    name = escape_markdown(listing.name)
    if listing.kind != "published":
        with st.popover("Publish", icon=":material/publish:"):
            st.markdown(f"Everyone who uses this StrokeLab will be able to select **{name}**.")
            if st.button("Yes, publish it", type="primary", key=f"publish:{listing.key}"):
                try:
                    published = saved_models.publish_predictor(
                        workspace, saved_models.open_model(workspace, listing.key)
                    )
                except InputError as error:
                    st.error(escape_markdown(error))
                else:
                    set_parameter("model", published.key, _SCOPE)
                    st.rerun()
    with st.popover("Withdraw" if listing.kind == "published" else "Remove", icon=":material/delete:"):
        st.markdown(f"**{name}** will leave this page for everyone who sees it.")
        if st.button("Yes, remove it", type="primary", key=f"withdraw:{listing.key}"):
            run_once(("withdraw", listing.key), lambda: saved_models.withdraw_model(workspace, listing.key))
            st.rerun()


def _load_run_model(run: Run) -> RiskPredictor:
    from stroke_core.ui.results.publish import load_bundle_or_show_status, show_imputer_alternative

    if run.get_status().is_active:
        show_progress(run.get_status, "Training the demo")
        st.caption("This page fills in by itself. The published scores in the list above are ready now.")
        stop_page()
    # A resumed run can gain a better pipeline, which must not replace the one in use.
    pipeline_id = st.session_state.get(state_key := f"clinical-pipeline:{run.id}") or run.select_clinical_result().id
    bundle = load_bundle_or_show_status(run, pipeline_id)
    if bundle is None or show_imputer_alternative(run, bundle):
        stop_page()
    st.session_state[state_key] = pipeline_id
    if not bundle.has_interval and run.request_job("uncertainty", pipeline_id).is_active:
        _poll_interval_job(run, pipeline_id)
    return bundle


@st.fragment(run_every=3)
def _poll_interval_job(run: Run, pipeline_id: str) -> None:
    if not run.request_job("uncertainty", pipeline_id).is_active:
        st.rerun()
    st.caption("An uncertainty interval is being computed, and will appear by itself. The figure won't change.")


def _show_import(workspace: Workspace) -> None:
    upload = st.file_uploader("A model file or an equation file", max_upload_size=200, key="model-file")
    st.caption("Only you will see it. Import files only from people you trust.")
    if upload and st.session_state.get("imported_file_id") != upload.file_id:
        try:
            with st.spinner("Checking the model"):
                listing = saved_models.import_model(workspace, upload.getvalue(), upload.name)
        except InputError as error:
            st.error(escape_markdown(error))
        else:
            st.session_state.imported_file_id = upload.file_id
            set_parameter("model", listing.key, _SCOPE)
            st.rerun()
