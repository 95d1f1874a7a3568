"""The list of pages, and links between them."""

from typing import NamedTuple, NoReturn

import streamlit as st
from streamlit.navigation.page import Page

from stroke_core.paths import APP_DIRECTORY
from stroke_core.ui.state import expect_navigation


class _PageEntry(NamedTuple):
    section: str
    title: str
    icon: str


PAGES = {
    "home": _PageEntry("", "Home", "home"),
    "data": _PageEntry("Research", "Data", "table"),
    "train": _PageEntry("Research", "Train", "play_circle"),
    "results": _PageEntry("Research", "Results", "monitoring"),
    "validate": _PageEntry("Research", "Validate", "fact_check"),
    "workspace": _PageEntry("Research", "Runs and cohorts", "inventory_2"),
    "explain-model": _PageEntry("Explain", "The model", "account_tree"),
    "explain-patient": _PageEntry("Explain", "One patient", "person_search"),
    "present": _PageEntry("Explain", "Present", "slideshow"),
    "patient": _PageEntry("Clinic", "Patient", "stethoscope"),
    "patient-list": _PageEntry("Clinic", "Patient list", "patient_list"),
}


def create_page(path: str) -> Page:
    entry = PAGES[path]
    script = APP_DIRECTORY / "pages" / f"{path.replace('-', '_')}.py"
    return st.Page(script, title=entry.title, icon=f":material/{entry.icon}:", url_path=path, default=path == "home")


def group_pages_by_section() -> dict[str, list[Page]]:
    grouped: dict[str, list[Page]] = {}
    for path, entry in PAGES.items():
        grouped.setdefault(entry.section, []).append(create_page(path))
    return grouped


def show_page_link(path: str, label: str, **query: str) -> None:
    st.page_link(create_page(path), label=label, query_params=query)


def navigate_to(path: str, **query: str) -> NoReturn:
    expect_navigation()
    st.switch_page(create_page(path), query_params=query)
