"""The cases that depend on the timing of a browser's events, which a browser test cannot force."""

import pytest
from streamlit.testing.v1 import AppTest


@pytest.fixture(autouse=True)
def _no_url_expiry(monkeypatch):
    monkeypatch.setattr("stroke_core.ui.state._URL_UPDATE_SECONDS", 3600)


def run_sample_page():
    import streamlit as st

    from stroke_core.ui.selection import select_item
    from stroke_core.ui.state import begin_page, open_draft, run_once

    begin_page("sample")
    item_id = select_item("run", st.session_state.setdefault("labels", {"a": "A", "b": "B"}), "Run")
    st.text_input("Name", key=open_draft("form", item_id).bind("name", ""))
    st.text_input("Age", key=open_draft("patient", private=True).bind("age", ""))
    calls = st.session_state.setdefault("calls", [])
    if st.button("Act"):
        run_once(("act", item_id), lambda: calls.append(item_id))


def open_sample_page(**query):
    app = AppTest.from_function(run_sample_page, default_timeout=60)
    app.query_params.update(query)
    return app.run()


def test_outdated_url_does_not_undo_a_change():
    app = open_sample_page()
    outdated_query = dict(app.query_params)
    app.text_input[0].set_value("Edited").run()
    current_query = dict(app.query_params)
    app.query_params = outdated_query
    app.run()
    assert (app.text_input[0].value, dict(app.query_params)) == ("Edited", current_query)


def test_selection_is_independent_of_order_and_labels():
    app = open_sample_page()
    app.session_state["labels"] = {"c": "A", "b": "B", "a": "Renamed"}
    assert app.run().selectbox[0].value == "a"


def test_each_scope_keeps_its_own_draft():
    app = open_sample_page()
    app.text_input[0].set_value("For A").run()
    assert app.selectbox[0].set_value("b").run().text_input[0].value == ""
    assert app.selectbox[0].set_value("a").run().text_input[0].value == "For A"


def test_link_restores_a_shared_draft_but_not_a_private_one():
    app = open_sample_page()
    app.text_input[0].set_value("column name")
    app.text_input[1].set_value("73.41").run()
    assert app.query_params.keys() == {"run", "form"}
    assert "column" not in str(app.query_params)
    assert [field.value for field in open_sample_page(**app.query_params).text_input] == ["column name", ""]


def test_draft_of_another_user_is_reported_as_expired(monkeypatch):
    app = open_sample_page().text_input[0].set_value("Private").run()
    monkeypatch.setattr("stroke_core.ui.state.get_current_owner", lambda: "another user")
    other_app = open_sample_page(**app.query_params)
    assert (other_app.text_input[0].value, "expired" in other_app.warning[0].value) == ("", True)


def test_repeated_click_acts_once_for_each_input(monkeypatch):
    monkeypatch.setattr("stroke_core.ui.state._REPEAT_WINDOW_SECONDS", 3600)
    app = open_sample_page()
    app.button[0].click().run().button[0].click().run()
    app.selectbox[0].set_value("b").run().button[0].click().run()
    assert app.session_state["calls"] == ["a", "b"]
    monkeypatch.setattr("stroke_core.ui.state._REPEAT_WINDOW_SECONDS", 0)
    assert app.button[0].click().run().session_state["calls"] == ["a", "b", "b"]
