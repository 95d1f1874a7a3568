"""An upload's files, the role of each of their tables, and its options as a study file."""

from contextlib import suppress

import streamlit as st
import tomli_w

from stroke_core.cohort.mapping import Mapping
from stroke_core.errors import InputError
from stroke_core.io.reader import Upload, find_table
from stroke_core.io.workbooks import SheetError
from stroke_core.ui.data.fields import list_columns, select_names
from stroke_core.ui.data.upload_session import UploadSession, set_upload_session
from stroke_core.ui.data.uploader import show_uploader
from stroke_core.ui.display import escape_markdown


def show_file_list(session: UploadSession) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        for name in list(session.files):
            if st.button(escape_markdown(name), key=f"remove:{name}", icon=":material/close:", help="Remove this file"):
                session.remove_file(name)
                st.rerun()
        if session.editor.mapping != Mapping() and st.button("Reset options", type="tertiary"):
            session.editor.replace(Mapping())
            session.editor.rejected.clear()
            st.rerun()
        if st.button("Discard", type="tertiary", help="Forget these files and their options"):
            set_upload_session(None)
            st.rerun()
        st.caption("Nothing is stored until you save.")


def show_table_fields(session: UploadSession) -> None:
    """Show the choice of sheet, and of the main, joined and events tables, where the files offer one."""
    editor, mapping = session.editor, session.editor.mapping
    try:
        tables = session.read_tables(mapping)
        sheets = tables[0].sheets
    except InputError as error:
        tables, sheets = [], error.sheets if isinstance(error, SheetError) else ()
    has_several_tables = len(tables) > 1 or any(mapping.join) or bool(mapping.events)
    if len(sheets) < 2 and not has_several_tables and not mapping.sheet:
        return

    def find_table_name(name: str | None) -> str:
        return table.name if (table := find_table(tables, name)) else name or ""

    def set_main_table(current: Mapping, name: str) -> Mapping:
        other_names = [other for other in current.join if not other or find_table_name(other) != name]
        is_events = bool(name) and find_table_name(current.events) == name
        return current.copy_with(sheet=name or None, join=other_names, events=None if is_events else current.events)

    names = [table.name for table in tables]
    main, joined, events = (
        find_table_name(mapping.sheet),
        [find_table_name(name) for name in mapping.join if name],
        find_table_name(mapping.events),
    )
    if len(tables) > 1:
        with suppress(InputError):
            sources = session.assemble(mapping)
            main = main if len(sheets) > 1 else sources.table.name
            joined, events = list(sources.joined_names), sources.events.name if sources.events else ""
    first, second, third = st.columns(3)
    first.selectbox(
        "Sheet" if len(sheets) > 1 else "Main table",
        dict.fromkeys(["", *(sheets if len(sheets) > 1 else names), main]),
        format_func=lambda name: name or "From the file",
        key=editor.bind("sheet", main, set_main_table),
    )
    if not has_several_tables:
        return
    second.multiselect(
        "Join these tables to it",
        dict.fromkeys([*(name for name in names if name != main), *joined]),
        key=editor.bind_option("join", joined, lambda selected: selected or [""]),
        placeholder="None",
        wrap=True,
    )
    third.selectbox(
        "Events table, one row for each event",
        dict.fromkeys(["", *(name for name in names if name != main), events]),
        format_func=lambda name: name or "None",
        key=editor.bind_option("events", events),
    )


def show_join_field(session: UploadSession) -> None:
    """Show the identifier's names, if there are several tables."""
    mapping = session.editor.mapping
    with suppress(InputError):
        if len(tables := session.read_tables(mapping)) > 1:
            label, names = "The identifier's name in each table", list_columns(tables)
            select_names(
                session.editor, "join_on", label, names, mapping.join_on, placeholder="From the files", select_all=False
            )


def show_study_file_fields(session: UploadSession) -> None:
    def apply_study_file(uploads: list[Upload]) -> None:
        from stroke_core.training.study import parse_study

        try:
            session.editor.replace(parse_study(uploads[0].content).data.copy_with(builtin=None))
        except InputError as error:
            st.session_state.study_file_error = str(error)

    show_uploader(
        "Replace these options with the [data] table of a study file", "study_file", apply_study_file, multiple=False
    )
    if message := st.session_state.pop("study_file_error", None):
        st.error(escape_markdown(message), icon=":material/error:")
    show_study_download(session.editor.mapping)


def show_study_download(mapping: Mapping) -> None:
    st.download_button(
        "Download these options as a study file",
        tomli_w.dumps({"data": mapping.model_dump(mode="json", exclude_defaults=True)}),
        file_name="study.toml",
        key="study-download",
        on_click="ignore",
        icon=":material/download:",
    )
