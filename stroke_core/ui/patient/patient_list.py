"""The parts of the Patient list page. The file and its results are held only in the visitor's session."""

from collections.abc import Callable, Hashable
from typing import Any

import pandas as pd
import streamlit as st

from stroke_core.clinic.list_mapping import ListMapping, map_patient_list
from stroke_core.clinic.patient_list import OUTPUT_COLUMNS, build_list_template, score_patients
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.clinic.risk_statement import describe_estimand, format_risk
from stroke_core.io.raw_table import RawTable
from stroke_core.io.reader import Upload, read_file
from stroke_core.ui.column_mapping_form import select_mapping_overrides
from stroke_core.ui.display import escape_markdown, show_csv_download
from stroke_core.ui.state import open_draft

_MAX_PREVIEW_ROWS = 1000
_MAX_UNUSED_COUNT = 60
_PERCENT_TITLES = {
    "risk": "Risk",
    "risk_low": "95% from",
    "risk_high": "95% to",
    "risk_min": "Lowest possible",
    "risk_max": "Highest possible",
}


def select_table() -> tuple[str, RawTable] | None:
    """Show the upload and the choice of sheet. Return an id of the selected table and the table, if there is one."""
    draft = open_draft("patient-list", private=True)
    uploaded = st.file_uploader(
        "A file with one row for each patient, such as CSV or Excel. It is not stored.",
        key="patient-list-file",
        on_change=draft.clear,
    )
    if uploaded and draft.values.get("file_id") != uploaded.file_id:
        draft.clear()
        draft.values.update(file_id=uploaded.file_id, upload=Upload(uploaded.name, uploaded.getvalue()))
    if (upload := draft.values.get("upload")) is None:
        return None
    if not uploaded:  # the widget forgets its file on a page switch
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Using **{escape_markdown(upload.name)}**.")
            st.button("Remove the file", on_click=draft.clear, type="tertiary")
    table = _memoize("first_sheet", None, lambda: read_file(upload))
    if len(table.sheets) > 1:
        sheet = st.selectbox("Sheet", table.sheets, key=draft.bind("sheet", table.sheet, table.sheets), width=320)
        if sheet != table.sheet:
            table = _memoize("selected_sheet", sheet, lambda: read_file(upload, sheet))
    return f"{draft.values['file_id']}:{table.sheet}", table


def show_column_guide(predictor: RiskPredictor) -> None:
    """Show the columns that `predictor` reads, and offer a template."""
    st.subheader("The columns that it needs")
    guide = [
        {
            "Column": column.name,
            "Meaning": column.label if column in predictor.columns else f"{column.label} (optional)",
            "Values": ", ".join(column.levels) or column.unit or "A number",
        }
        for column in predictor.input_columns
    ]
    st.dataframe(guide, hide_index=True, alt="Columns of a patient list", height="content" if len(guide) < 16 else 500)
    st.caption("Your own column names are matched where possible. A blank cell is unknown.")
    show_csv_download(build_list_template(predictor), "Patient list template", "Download a template")


def show_scored_list(model_key: str, predictor: RiskPredictor, table_id: str, table: RawTable) -> None:
    """Show the risks for `table`, or what must be answered first, above the editable mapping of its columns."""
    scope = f"{model_key}:{table_id}"
    inferred = _memoize("inferred", scope, lambda: map_patient_list(predictor, table))
    results = st.container()
    st.subheader("How the file is read")
    summary, draft = st.container(), open_draft("list-mapping", scope, private=True)
    overrides = select_mapping_overrides(
        predictor, inferred.sources, inferred.mappings, draft, inferred.undecided_inputs
    )
    with results:
        version = (scope, repr(overrides), predictor.has_interval)
        mapping = _memoize("mapping", version, lambda: map_patient_list(predictor, table, overrides))
        for question in mapping.questions:
            st.warning(escape_markdown(question), icon=":material/help:")
        for note in mapping.notes:
            st.info(escape_markdown(note), icon=":material/info:")
        summary.caption(escape_markdown(mapping.describe_unused_columns(_MAX_UNUSED_COUNT)))
        if not mapping.questions:
            with st.spinner("Scoring"):
                scored = _memoize("scored", version, lambda: score_patients(table, mapping))
            _show_results(mapping, scored)


def _memoize[T](name: str, version: Hashable, compute: Callable[[], T]) -> T:
    """Keep the latest result beside the upload, so that it is discarded with it."""
    values = open_draft("patient-list", private=True).values
    if name not in values or values[name][0] != version:
        values[name] = version, compute()
    return values[name][1]


def _show_results(mapping: ListMapping, scored: pd.DataFrame) -> None:
    risks = scored["risk"].dropna()
    unscored_count = len(scored) - len(risks)
    st.subheader(f"{len(risks):,} of {len(scored):,} patients have a figure")
    if len(risks):
        spread = "It runs from {} to {}, with a median of {}.".format(*map(format_risk, risks.quantile([0, 1, 0.5])))
        st.markdown(escape_markdown(f"The figure is the {describe_estimand(mapping.predictor)}. {spread}"))
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        name = f"{mapping.table.name.rpartition('.')[0]} with risks"
        show_csv_download(scored, name, "Download the list", type="primary")
        only_problems = risks.empty or (unscored_count > 0 and st.toggle(f"Show the {unscored_count:,} with a problem"))

    shown = scored[scored["risk"].isna()] if only_problems else scored.loc[risks.sort_values(ascending=False).index]
    preview = shown.head(_MAX_PREVIEW_ROWS)
    leading = ["problems"] * only_problems
    leading += [name for name in ("points", *_PERCENT_TITLES) if name in preview and preview[name].notna().any()]
    file_columns = [name for name in scored.columns if name not in OUTPUT_COLUMNS]
    preview = preview[[*leading, *file_columns, *["assumed"] * (not only_problems)]]
    config: dict[str, Any] = {"points": "Points", "problems": "Problems", "assumed": "Assumed"}
    config |= {name: st.column_config.NumberColumn(title, format="%.1f%%") for name, title in _PERCENT_TITLES.items()}
    st.dataframe(
        preview.convert_dtypes()
        .astype(dict.fromkeys(file_columns, "string"))
        .assign(**{name: 100 * preview[name] for name in _PERCENT_TITLES if name in preview}),
        hide_index=True,
        placeholder="–",
        alt="Patients and their risks",
        column_config=config,
    )
    if len(shown) > _MAX_PREVIEW_ROWS:
        st.caption(f"The first {_MAX_PREVIEW_ROWS:,} are shown. The download has everyone, in the file's order.")
