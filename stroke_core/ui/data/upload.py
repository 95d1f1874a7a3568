"""Reviewing uploaded files before they are saved as a cohort."""

from contextlib import suppress

import streamlit as st

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.mapping import Mapping
from stroke_core.cohort.questions import Question
from stroke_core.errors import InputError
from stroke_core.io.raw_table import RawTable
from stroke_core.ui.data import mapping_form
from stroke_core.ui.data.column_editor import show_column_fields, show_column_grid
from stroke_core.ui.data.files import show_file_list, show_join_field, show_study_file_fields, show_table_fields
from stroke_core.ui.data.questions import show_load_error
from stroke_core.ui.data.saving import save_cohort, show_save_buttons
from stroke_core.ui.data.upload_session import UploadSession, set_upload_session
from stroke_core.ui.data.views import show_summary, show_views
from stroke_core.ui.state import open_draft

_TABS = ("Participants", "Follow-up", "Predictors", "One column", "File format", "Study file")


def show_upload_review(session: UploadSession) -> None:
    editor = session.editor
    editor.read_edits()
    show_file_list(session)
    if not session.files:
        return
    with st.container():
        cohort = _load_cohort(session)
    with st.container(border=True):
        _show_form(session, cohort)
    if cohort is None:
        return
    draft = open_draft("upload_name", editor.scope, private=True)
    name, page = show_save_buttons(draft.bind("name", session.name or cohort.name))
    if page and not editor.rejected:
        save_cohort(cohort, name, page, on_saved=lambda: set_upload_session(None))

    def check_edit(mapping: Mapping) -> None:
        with suppress(Question):  # the page asks it
            session.load_cohort(mapping)

    show_views(cohort, lambda: show_column_grid(editor, cohort.columns, check_edit))


def _load_cohort(session: UploadSession) -> Cohort | None:
    """Show the cohort's summary, or else the question or error that stands in its way."""
    editor = session.editor
    for _, error in editor.rejected.values():
        show_load_error(editor, error)
    try:
        with st.spinner("Checking the cohort…"):
            cohort = session.load_cohort(editor.mapping)
    except InputError as error:
        show_load_error(editor, error)
        return None
    show_summary(cohort)
    return cohort


def _show_form(session: UploadSession, cohort: Cohort | None) -> None:
    """Show as many fields as the files allow, also while an option is invalid, so that it can be corrected."""
    editor, mapping = session.editor, session.editor.mapping
    table: RawTable | None = None
    events, resolved = None, mapping
    with suppress(InputError):
        sources = session.assemble(mapping)
        table, events = sources.table, sources.events
        resolved = session.resolve(mapping)
    with st.container():
        show_table_fields(session)
    with st.container():
        if table:
            mapping_form.show_outcome_fields(editor, table, events, resolved)
    participants, follow_up, predictors, one_column, file_format, study_file = st.expander("More options").tabs(_TABS)
    with file_format:
        mapping_form.show_format_fields(editor)
    with study_file:
        show_study_file_fields(session)
    with participants:
        show_join_field(session)
    if table is None:
        return
    names = list(
        dict.fromkeys([*table.columns, *(column.name for column in cohort.columns)] if cohort else table.columns)
    )
    with participants:
        mapping_form.show_participant_fields(editor, table, resolved)
    with follow_up:
        mapping_form.show_follow_up_fields(editor, table, events, resolved)
    with predictors:
        mapping_form.show_predictor_fields(editor, names)
    with one_column:
        all_names = dict.fromkeys([*names, *(events.columns if events else ()), *mapping.columns])
        show_column_fields(editor, list(all_names), resolved.columns)
