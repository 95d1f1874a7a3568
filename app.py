"""StrokeLab's dashboard. Start it with `strokelab app` or `streamlit run app.py`."""

import streamlit as st

from stroke_core.server.middleware import MIDDLEWARE, configure_server
from stroke_core.ui.shell import show_error, show_page


def main() -> None:
    """Defined here, because Streamlit looks for `.streamlit/` beside the function that it runs."""
    show_page()


app = st.App(main, middleware=MIDDLEWARE, on_script_error=show_error)
configure_server()

if __name__ == "__main__":
    app.run()
