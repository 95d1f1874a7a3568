"""Editing a saved cohort, which gives a new version of it."""

from contextlib import suppress

import streamlit as st

from stroke_core.api.cohorts import make_version_name
from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.mapping import ColumnOptions, Mapping
from stroke_core.cohort.questions import Question
from stroke_core.errors import InputError
from stroke_core.ingestion.editing import FileRequiredError, apply_mapping, preview_columns
from stroke_core.io.reader import Upload
from stroke_core.ui.data.column_editor import show_column_grid
from stroke_core.ui.data.fields import enter_horizon
from stroke_core.ui.data.mapping_editor import MappingEditor
from stroke_core.ui.data.questions import show_load_error
from stroke_core.ui.data.saving import save_cohort, show_save_buttons
from stroke_core.ui.data.upload_session import UploadSession, set_upload_session
from stroke_core.ui.data.uploader import show_uploader
from stroke_core.ui.data.views import show_summary
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.state import Draft


def show_cohort_editor(draft: Draft, cohort_id: str, cohort: Cohort, existing_names: list[str]) -> None:
    """Show the editor. The field `mapping` of `draft` holds the edited mapping as JSON, which survives a reload."""
    editor = st.session_state.setdefault(f"editor:{cohort_id}", MappingEditor(f"edit-{cohort_id}", cohort.mapping))
    if (mapping := Mapping.model_validate_json(draft.values["mapping"])) != editor.mapping:
        editor.replace(mapping)  # after a reload or Back
    editor.read_edits()
    draft.set("mapping", editor.mapping.model_dump_json())

    with st.container():
        edited = _preview_edits(editor, cohort)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width=130):
            enter_horizon(editor)
        label_key = editor.bind_option(
            ("columns", cohort.outcome.column, "label"), _get_outcome_label(cohort, editor.mapping), str.strip
        )
        st.text_input("The outcome's label", key=label_key, width=160)
        name, page = show_save_buttons(draft.bind("name", make_version_name(cohort.name, existing_names)))
        if st.button("Cancel", type="tertiary"):
            draft.clear()
            st.rerun()
    if page and edited and not editor.rejected:
        save_cohort(edited, name, page, on_saved=draft.clear)

    def continue_with_files(uploads: list[Upload]) -> None:
        session = UploadSession(name=name)
        session.editor.replace(editor.mapping)
        for upload in uploads:
            session.add_file(upload)
        set_upload_session(session)
        draft.clear()

    def check_edit(mapping: Mapping) -> None:
        with suppress(FileRequiredError, Question):  # the page asks
            apply_mapping(cohort, mapping.copy_with(horizon=cohort.mapping.horizon))

    label = "Add the file again, to restore an excluded column or change the outcome. These edits are kept."
    with st.expander("Add the file again", expanded=edited is None):
        show_uploader(label, "original_file", continue_with_files)
    show_column_grid(editor, edited.columns if edited else preview_columns(cohort, editor.mapping), check_edit)


def _get_outcome_label(cohort: Cohort, mapping: Mapping) -> str:
    return mapping.columns.get(cohort.outcome.column, ColumnOptions()).label or cohort.outcome.label


def _preview_edits(editor: MappingEditor, cohort: Cohort) -> Cohort | None:
    """Show the summary of the edited cohort, or else why it can't be made."""
    for _, error in editor.rejected.values():
        show_load_error(editor, error)
    try:
        edited = apply_mapping(cohort, editor.mapping)
    except Question as question:
        show_load_error(editor, question)
        return None
    except InputError as error:
        st.warning(escape_markdown(error), icon=":material/warning:")
        return None
    show_summary(edited)
    st.caption("Saving makes a new version. This cohort and its runs stay as they are.")
    return edited
