"""Showing why a cohort can't be loaded yet: a question to answer, or an error."""

import streamlit as st

from stroke_core.cohort.questions import Candidate, Question
from stroke_core.errors import InputError
from stroke_core.ui.data.mapping_editor import MappingEditor
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.state import open_draft

_MAX_RADIO_OPTIONS = 8
# For the fields that are folded away. The others are in view.
_TAB_BY_PARAMETER = {
    **dict.fromkeys(("subject", "join_on", "group", "site", "entry", "follow_up.baseline"), "Participants"),
    **dict.fromkeys(("meaning", "subset", "follow_up.end", "follow_up.death_time", "follow_up.origin"), "Follow-up"),
    **dict.fromkeys(("predictors", "exclude", "include"), "Predictors"),
    **dict.fromkeys(("encoding", "decimal", "date_order", "missing_codes", "keep_impossible"), "File format"),
    "columns": "One column",
}


def show_load_error(editor: MappingEditor, error: InputError) -> None:
    if isinstance(error, Question) and error.candidates:
        _ask_question(editor, error)
        return
    keys = ("columns" if parameter.startswith("columns.") else parameter for parameter in error.parameters)
    tabs = dict.fromkeys(_TAB_BY_PARAMETER[key] for key in keys if key in _TAB_BY_PARAMETER)
    hint = f" See More options, under {' or '.join(tabs)}." if tabs else ""
    st.error(escape_markdown(error) + hint, icon=":material/error:")


def _ask_question(editor: MappingEditor, question: Question) -> None:
    """Nothing is preselected, and a button confirms the answer, so that a double click can't answer two questions."""
    candidates = {candidate.label: candidate for candidate in question.candidates}
    draft, name = open_draft("answer", editor.scope, private=True), f"{question.parameter}:{hash(tuple(candidates))}"
    with st.container(border=True, key="question"):
        st.info(escape_markdown(question), icon=":material/help:")
        if question.allows_multiple:
            key = draft.bind(name, [])
            labels = st.multiselect(
                "Your answer", candidates, key=key, select_all=False, accept_new_options=True, wrap=True
            )
        elif len(candidates) <= _MAX_RADIO_OPTIONS:
            labels = [st.radio("Your answer", candidates, None, escape_markdown, key=draft.bind(name, None)) or ""]
        else:
            labels = [st.selectbox("Your answer", candidates, None, key=draft.bind(name, None)) or ""]
        if editor.mapping.encoding is None and not "".join(candidates).isascii():
            st.caption("If the letters look wrong, set the text encoding under More options, File format.")
        if st.button("Continue", type="primary") and any(labels):
            selected = [candidates.get(label) or Candidate(label, label) for label in labels]
            editor.replace(question.apply(editor.mapping, selected))
            draft.clear()
            st.rerun()
