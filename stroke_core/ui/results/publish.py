"""Publishing a pipeline on this server, and exporting it as a model file."""

from typing import TYPE_CHECKING

import streamlit as st

from stroke_core.errors import InputError
from stroke_core.ui.context import get_workspace, show_progress
from stroke_core.ui.display import escape_markdown, make_file_stem
from stroke_core.ui.navigation import navigate_to, show_page_link
from stroke_core.ui.state import open_draft

if TYPE_CHECKING:
    from stroke_core.api.run import Run
    from stroke_core.clinic.model_bundle import ModelBundle


def show_publish_panel(run: Run, pipeline_id: str) -> None:
    from stroke_core.api import saved_models
    from stroke_core.clinic.model_card import MAX_NAME_LENGTH, MAX_NOTE_LENGTH

    bundle = load_bundle_or_show_status(run, pipeline_id)
    if bundle is None or show_imputer_alternative(run, bundle):
        return
    run.request_job("effects", pipeline_id)  # an exported regression model includes them
    status = run.request_job("uncertainty", pipeline_id)
    workspace = get_workspace()
    st.markdown("Put this pipeline, fitted on all rows, on the Patient page. Clinicians will read this about it:")
    st.caption(escape_markdown(bundle.provenance))
    draft = open_draft("publish", f"{run.id}:{pipeline_id}")
    name = st.text_input("Name", max_chars=MAX_NAME_LENGTH, key=draft.bind("name", bundle.label))
    note = st.text_input(
        "Whom it is for",
        max_chars=MAX_NOTE_LENGTH,
        placeholder="Adults over 65 with no earlier stroke",
        key=draft.bind("note", ""),
    )
    left, right = st.columns(2, border=True)
    with left:
        st.markdown("**Publish** it for everyone who uses this StrokeLab. They see no row of your cohort.")
        if st.button("Publish", type="primary", icon=":material/publish:"):
            try:
                saved_models.publish_model(workspace, run, pipeline_id, name, note)
            except InputError as error:
                st.error(escape_markdown(error))
        for listing in saved_models.list_run_models(workspace, run.id):
            if (listing.kind, listing.pipeline_id) == ("published", pipeline_id):
                with st.container(horizontal=True, vertical_alignment="center"):
                    show_page_link("patient", f"Published as {escape_markdown(listing.name)}", model=listing.key)
                    if listing.owner == workspace.owner:
                        st.button(
                            "Withdraw", listing.key, on_click=saved_models.withdraw_model, args=[workspace, listing.key]
                        )
    with right:
        _show_export(bundle.rename(name.strip() or bundle.label, note))
        if status.is_active:
            show_progress(lambda: run.request_job("uncertainty", pipeline_id), "Adding the uncertainty interval")
        elif not bundle.uncertainty:
            st.caption(f"It has no uncertainty interval. {escape_markdown(status.cause)}")


def load_bundle_or_show_status(run: Run, pipeline_id: str) -> ModelBundle | None:
    """Return the stored model, or show its progress or its failure with a retry button and return None."""
    status = run.request_job("model", pipeline_id)
    if status.is_active:
        show_progress(lambda: run.request_job("model", pipeline_id), "Fitting the model on all rows")
        return None
    try:
        if status.state == "finished":
            with st.spinner("Opening the model"):
                return run.read_stored_model(pipeline_id)
        st.error(f"The model could not be fitted. {escape_markdown(status.cause)}")
    except InputError as error:
        st.error(escape_markdown(error))
    st.button("Fit it again", type="primary", on_click=run.discard_stale_model, args=[pipeline_id])
    return None


def show_imputer_alternative(run: Run, bundle: ModelBundle) -> bool:
    """If missingness is informative in `bundle`, warn, offer the default imputer and return True."""
    try:
        bundle.require_uninformative_missingness()
    except InputError as error:
        st.warning(f"This pipeline can't be used on patients. {escape_markdown(error)}")
        pipeline, study = run.make_default_imputer_study(bundle.model.pipeline)
        if any(result.id == pipeline.id and not result.failure for result in run.results()):
            show_page_link(
                "results",
                "Open the same pipeline with the default imputer",
                run=run.id,
                pipeline=pipeline.id,
                view="publish",
            )
        elif st.button("Train it with the default imputer", type="primary"):
            navigate_to("results", run=get_workspace().submit_run(run.cohort_id, study).id, view="publish")
        return True
    return False


def _show_export(bundle: ModelBundle) -> None:
    from stroke_core.api.models import make_model_file_name
    from stroke_core.api.saved_models import serialize_for_export

    workspace, consent = get_workspace(), False
    if bundle.card.keeps_rows:
        st.markdown("**Export** it as one file. This method needs its training rows, so the file holds patients' data.")
        consent = st.checkbox("I am allowed to share these patients' data")
    else:
        st.markdown("**Export** it as one file, for another StrokeLab. The file holds no patient's row.")
    st.download_button(
        "Export",
        lambda: serialize_for_export(workspace, bundle, with_patient_rows=consent),
        file_name=make_model_file_name(make_file_stem(bundle.label)),
        mime="application/zip",
        key="export-model",
        on_click="ignore",
        icon=":material/download:",
        disabled=bundle.card.keeps_rows and not consent,
    )
