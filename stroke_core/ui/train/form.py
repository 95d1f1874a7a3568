"""The widgets that build a `Study`. They iterate over the registry, so a new method needs no change here."""

from typing import Any

import streamlit as st

from stroke_core.api.workspace import Workspace
from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.mapping import Mapping
from stroke_core.errors import InputError
from stroke_core.methods.registry import REGISTRY
from stroke_core.training.resolution import adapt_study
from stroke_core.training.study import PRESETS, Study, load_study, parse_study
from stroke_core.ui.context import build_run_labels
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.selection import select_item, select_option
from stroke_core.ui.state import Draft, open_draft
from stroke_core.ui.train.options import (
    select_follow_up,
    select_forced_predictors,
    select_method_settings,
    select_screening,
    select_validation,
)

_FAMILIES = {
    "classifiers": ("Classifiers", "Every combination of the selected methods is trained."),
    "selectors": ("Selectors", "Select the predictors that the model uses."),
    "imputers": ("Imputers", "Impute missing values."),
    "resamplers": ("Resamplers", "Balance the classes of the training rows, never the held-out rows. It seldom helps."),
}


def show_study_form(workspace: Workspace, cohort: Cohort) -> Study | None:
    """Return the study to train on `cohort`. If the selections are invalid, show the reason and return None."""
    try:
        base_study, scope = _select_base_study(workspace)
        if base_study is None:
            return None
        if base_study.estimators:
            st.warning(
                f"Left out, since they run only from Python: {escape_markdown(', '.join(base_study.estimators))}."
            )
            built_in = [key for key in base_study.classifiers if key not in base_study.estimators]
            base_study = base_study.changed(classifiers=built_in, estimators={})
        base_study = adapt_study(base_study, cohort)
        draft = open_draft("form", scope)
        if scope.startswith("file") and base_study.data not in (Mapping(), cohort.mapping):
            st.warning("This study file used other data options. To reproduce it, set them on the Data page.")
        _show_caption(base_study, draft)
        if draft.values.keys() - {"name", "device"}:
            # The name and the summary describe the unchanged study.
            base_study = base_study.changed(
                name=f"{base_study.name.removesuffix(', modified')[:190]}, modified", summary=""
            )
        return base_study.changed(**_select_changes(base_study, draft, cohort))
    except InputError as error:
        st.error(escape_markdown(error))
        return None


def _select_base_study(workspace: Workspace) -> tuple[Study | None, str]:
    """Return the starting study and the scope of its edits, so that each starting point keeps its own."""
    presets = {key: load_study(key) for key in PRESETS}
    options = {key: study.name for key, study in presets.items()} | {"run": "Earlier run", "file": "Study file"}
    choice = select_option("view", options, "Start from", label_visibility="visible")
    if choice in presets:
        return presets[choice], choice
    if choice == "run":
        if not (labels := build_run_labels(workspace)):
            st.info("There is no earlier run.")
            return None, ""
        run_id = select_item("base_run", labels, "Run to start from")
        return workspace.run(run_id).study, run_id

    file_draft = open_draft("study_file")
    if upload := st.file_uploader("A study file, as downloaded from Results", type="toml"):
        parse_study(upload.getvalue())  # only a valid study is kept for a reload, never another file's content
        file_draft.set("content", upload.getvalue())
    if not (content := file_draft.values.get("content")):
        return None, ""
    return parse_study(content), f"file{hash(content)}"


def _select_changes(base_study: Study, draft: Draft, cohort: Cohort) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for container, family in zip([st.container(), *st.columns(len(_FAMILIES) - 1)], _FAMILIES, strict=True):
        with container:
            changes[family] = _select_methods(family, base_study, draft)
    options = st.expander("More options", key="train:options", on_change="rerun")
    # Dozens of widgets are slow to draw, so they are left out until they are opened or hold an edit.
    if not options.open and draft.values.keys() <= _FAMILIES.keys():
        return changes
    validation_tab, screening_tab, settings_tab = options.tabs(
        ["Validation and tuning", "Preprocessing", "Method settings"]
    )
    with validation_tab:
        changes |= select_validation(base_study, draft, changes["classifiers"])
        if cohort.has_follow_up or base_study.times:
            changes |= select_follow_up(base_study, draft)
    with screening_tab:
        changes["screening"] = select_screening(base_study, draft, cohort)
        changes["force"] = select_forced_predictors(base_study, draft, cohort)
    with settings_tab:
        changes["settings"] = select_method_settings(base_study, draft, changes | {"tuners": [changes["tuner"]]})
    return changes


def _select_methods(family: str, base_study: Study, draft: Draft) -> list[str]:
    methods, (label, description) = REGISTRY[family], _FAMILIES[family]
    summaries = "".join(f"\n- **{method.label}**: {method.summary}" for method in methods.values())
    return st.multiselect(
        label,
        list(methods),
        format_func=lambda key: methods[key].label,
        help=f"{description}\n{summaries}",
        key=draft.bind(family, list(getattr(base_study, family))),
    )


def _show_caption(base_study: Study, draft: Draft) -> None:
    container = st.container(horizontal=True, vertical_alignment="center")
    if not draft.values:
        container.caption(escape_markdown(base_study.summary or base_study.name))
        return
    container.caption(f"{escape_markdown(base_study.name)}, with your changes.", width="content")
    container.button("Undo the changes", type="tertiary", icon=":material/undo:", on_click=draft.clear)
