"""The sign-in page and the sign-out button."""

import streamlit as st

from stroke_core.errors import InputError
from stroke_core.server.login import get_current_owner, is_login_required
from stroke_core.server.sign_ins import ERROR_PARAMETER
from stroke_core.ui.display import escape_markdown

_ERROR_MESSAGES = {
    "unreachable": "The sign-in provider is not responding. Try again in a few minutes, or tell your administrator.",
    "incomplete": "The sign-in provider did not complete the sign-in. Try again, or tell your administrator.",
}


def show_sign_in() -> None:
    st.space("large")
    with st.container(horizontal_alignment="center"), st.container(border=True, width=520):
        st.title("Sign in to StrokeLab")
        if not st.user.is_logged_in:
            if message := _ERROR_MESSAGES.get(st.query_params.get(ERROR_PARAMETER, "")):
                st.warning(message, icon=":material/cloud_off:")
            st.write("Your cohorts and runs on this server are yours alone.")
            st.button("Sign in", type="primary", icon=":material/login:", on_click=st.login)
            return
        try:
            get_current_owner()
        except InputError as error:
            st.warning(escape_markdown(error))
        st.button("Use another account", on_click=st.logout)


def show_account() -> None:
    if is_login_required():
        label = f"Sign out {escape_markdown(st.user.email)}"
        st.sidebar.button(label, type="tertiary", icon=":material/logout:", on_click=st.logout)
