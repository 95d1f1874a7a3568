"""Running a page without a browser."""

import streamlit as st
from streamlit.testing.v1 import AppTest


def run_page(path, **query):
    """Runs the page at the URL path `path` on the workspace in STROKELAB_HOME, without queuing the demo."""
    st.set_option("client.showErrorDetails", "full")
    app = AppTest.from_function(_run_script, args=(path,), default_timeout=120)
    app.query_params.update(query)
    return app.run()


def find_widget(widgets, label):
    return next(widget for widget in widgets if widget.label.replace("\\", "").startswith(label))


def _run_script(path):
    from stroke_core.paths import APP_DIRECTORY
    from stroke_core.ui.state import begin_page

    script = APP_DIRECTORY / "pages" / f"{path.replace('-', '_')}.py"
    begin_page(path)
    exec(compile(script.read_text("utf-8"), script, "exec"), {})
