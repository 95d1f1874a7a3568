"""The layout, navigation and error handling that every page shares."""

import streamlit as st

from stroke_core.errors import InputError
from stroke_core.paths import ASSETS_DIRECTORY
from stroke_core.server.login import is_authorized
from stroke_core.ui.account import show_account, show_sign_in
from stroke_core.ui.context import get_workspace
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.navigation import group_pages_by_section
from stroke_core.ui.state import begin_page


def show_page() -> None:
    st.set_page_config(page_icon=ASSETS_DIRECTORY / "icon.svg", layout="wide", initial_sidebar_state=272)
    st.logo(ASSETS_DIRECTORY / "logo.svg", icon_image=ASSETS_DIRECTORY / "icon.svg", size="large")
    st.html(ASSETS_DIRECTORY / "style.css")
    with st.container(key="script-shell"):
        script = "".join((ASSETS_DIRECTORY / name).read_text("utf-8") for name in ("shell.js", "chart_export.js"))
        st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
    is_allowed = is_authorized()
    page = st.navigation(group_pages_by_section(), position="sidebar" if is_allowed else "hidden", expanded=True)
    st.set_page_config(page_title=f"{page.title} · StrokeLab")
    if not is_allowed:
        show_sign_in()
        return
    show_account()
    begin_page(page.url_path)
    try:
        if "demo_queued" not in st.session_state:
            get_workspace().ensure_demo()
            st.session_state.demo_queued = True
        page.run()
    except InputError as error:
        show_error(error)


def show_error(error: Exception) -> bool:
    """Show `error`. Streamlit also calls this for callbacks and fragments; True marks the error as handled."""
    if isinstance(error, InputError):
        st.error(escape_markdown(error), icon=":material/error:")
    else:
        st.error(
            "An internal error occurred on this page. Your cohorts and runs are unchanged. "
            "Reload to try again; the server's log says where it happened.",
            icon=":material/error:",
        )
    return True
