"""The advanced options of the study form. Each function returns changes to `base_study`, and keeps edits in `draft`."""

from typing import Any

import streamlit as st

from stroke_core.cohort.cohort import Cohort
from stroke_core.methods.declaration import Setting, Value
from stroke_core.methods.registry import REGISTRY
from stroke_core.training.screening import matches_column
from stroke_core.training.study import Study
from stroke_core.ui.state import Draft

_SCHEMES = {
    "k_fold": "Cross-validation",
    "hold_out": "Hold-out",
    "by_site": "Hold out each site",
    "temporal": "Hold out later entrants",
}
_SCALERS = {"standard": "Mean 0, SD 1", "min_max": "From 0 to 1", "none": "Unscaled"}
_CENSORING_METHODS = {"auto": "Modelled on predictors and site where needed", "kaplan_meier": "Kaplan–Meier"}
_DEVICES = {"auto": "GPU if there is one", "cpu": "CPU", "gpu": "GPU"}


def select_validation(base_study: Study, draft: Draft, classifiers: list[str]) -> dict[str, Any]:
    """Return the validation scheme, the tuning of `classifiers`, and the run's own options."""
    changes = {"validation": _select_scheme(base_study, draft)} | _select_tuning(base_study, draft, classifiers)
    name_column, seed_column, device_column, budget_column = st.columns(4)
    name = name_column.text_input("Name of the run", max_chars=200, key=draft.bind("name", base_study.name))
    budget_minutes = budget_column.number_input(
        "Time budget, minutes",
        0.0,
        value=None,
        step=1.0,
        placeholder="None",
        key=draft.bind("budget_minutes", base_study.budget_minutes),
    )
    return changes | {
        "name": name or base_study.name,
        "seed": seed_column.number_input("Seed", 0, 2**31 - 1, key=draft.bind("seed", base_study.seed)),
        "device": _select_key(device_column, "Device", _DEVICES, draft.bind("device", base_study.device)),
        "budget_minutes": budget_minutes or None,
        "calibrate": st.checkbox("Calibrate the predicted risks", key=draft.bind("calibrate", base_study.calibrate)),
        "audit": st.checkbox(
            "Leakage audit: also report the performance with preprocessing before the split",
            key=draft.bind("audit", base_study.audit),
        ),
    }


def select_follow_up(base_study: Study, draft: Draft) -> dict[str, Any]:
    """Return the options that apply to a cohort with follow-up."""
    times_column, censoring_column = st.columns(2)
    times = times_column.text_input(
        "Evaluate time-to-event models at, years",
        placeholder="Round times within the follow-up",
        help="Separate the times by commas, as in 5, 10, 20.",
        key=draft.bind("times", ", ".join(f"{years:.12g}" for years in base_study.times)),
    )
    key = draft.bind("censoring", base_study.censoring)
    return {
        "times": times.replace(",", " ").split(),
        "censoring": _select_key(censoring_column, "Censoring weights", _CENSORING_METHODS, key),
    }


def select_screening(base_study: Study, draft: Draft, cohort: Cohort) -> dict[str, Any]:
    """Return the screening steps for the predictors of `cohort`."""
    defaults = base_study.screening

    def select_columns(step: str, label: str, is_categorical: bool | None) -> tuple[str, ...]:
        columns = {column.name: column for column in cohort.predictors if is_categorical in (None, bool(column.levels))}
        patterns = getattr(defaults, step)
        default = [name for name, column in columns.items() if matches_column(patterns, column)]
        selected = st.multiselect(
            label,
            list(columns),
            format_func=lambda name: columns[name].title,
            key=draft.bind(f"{step}:{cohort.fingerprint}", default),
            placeholder="None",
        )
        # The study's own names are kept unless edited, so that the run can report the steps that this cohort skips.
        return patterns if selected == default else tuple(selected)

    left, right = st.columns(2)
    with left:
        screening: dict[str, Any] = {
            "drop": select_columns("drop", "Exclude predictors", None),
            "log": select_columns("log", "Log-transform", False),
            "outliers": select_columns("outliers", "Drop training rows with outliers in", False),
            "rare_levels": select_columns("rare_levels", "Drop training rows with a rare level of", True),
        }
    with right:
        default_percent = round(defaults.most_missing * 100)
        percent = st.slider(
            "Drop predictors with more missing values than",
            1,
            100,
            format="%d%%",
            key=draft.bind("most_missing", default_percent),
        )
        screening["most_missing"] = defaults.most_missing if percent == default_percent else percent / 100
        screening["scaler"] = _select_key(st, "Scaling", _SCALERS, draft.bind("scaler", defaults.scaler))
        screening["drop_duplicates"] = st.checkbox(
            "Drop duplicate training rows", key=draft.bind("drop_duplicates", defaults.drop_duplicates)
        )
    return screening


def select_forced_predictors(base_study: Study, draft: Draft, cohort: Cohort) -> list[str]:
    """Return the names of the predictors of `cohort` that every selector must keep."""
    titles = {column.name: column.title for column in cohort.predictors}
    default = [column.name for column in cohort.predictors if matches_column(base_study.force, column)]
    return st.multiselect(
        "Prespecified predictors",
        list(titles),
        format_func=titles.__getitem__,
        key=draft.bind(f"force:{cohort.fingerprint}", default),
        placeholder="None",
        help="Every selector keeps these, in addition to its own selection.",
    )


def select_method_settings(
    base_study: Study, draft: Draft, keys_by_family: dict[str, Any]
) -> dict[str, dict[str, dict[str, Value]]]:
    """Return the non-default settings of the methods in `keys_by_family`, by family and method."""
    settings: dict[str, dict[str, dict[str, Value]]] = {}
    for family, methods in REGISTRY.items():
        for method in (
            methods[key] for key in base_study.expand_members(family, keys_by_family[family]) if methods[key].settings
        ):
            st.markdown(f"**{method.label}**", help=method.summary)
            defaults = base_study.get_settings(family, method.key)
            with st.container(horizontal=True, vertical_alignment="bottom"):
                for setting in method.settings:
                    default = defaults[setting.name]
                    key = draft.bind(f"{family}:{method.key}:{setting.name}", default)
                    if (value := _show_setting_input(setting, type(default), key)) != setting.default:
                        settings.setdefault(family, {}).setdefault(method.key, {})[setting.name] = value
    return settings


def _select_scheme(base_study: Study, draft: Draft) -> dict[str, Any]:
    defaults, columns = base_study.validation, st.columns(4)
    scheme = _select_key(columns[0], "Scheme", _SCHEMES, draft.bind("scheme", defaults.scheme))
    validation: dict[str, Any] = {"scheme": scheme}
    if scheme == "k_fold":
        validation["folds"] = columns[1].number_input("Folds", 2, 50, key=draft.bind("folds", defaults.folds))
    elif scheme != "by_site":
        validation["test_share"] = columns[1].number_input(
            "Fraction held out", 0.05, 0.5, step=0.05, key=draft.bind("test_share", defaults.test_share)
        )
    if scheme in ("k_fold", "hold_out"):
        validation["repeats"] = columns[2].number_input("Repeats", 1, 100, key=draft.bind("repeats", defaults.repeats))
    else:
        st.caption(f"Set the cohort's {'site' if scheme == 'by_site' else 'entry date'} column on the Data page.")
    validation["inner_folds"] = columns[3].number_input(
        "Inner folds",
        2,
        20,
        key=draft.bind("inner_folds", defaults.inner_folds),
        help="For tuning, stacking and calibration.",
    )
    return validation


def _select_tuning(base_study: Study, draft: Draft, classifiers: list[str]) -> dict[str, Any]:
    tuner_column, tuned_column = st.columns([1, 3])
    tuners = {key: method.label for key, method in REGISTRY["tuners"].items()}
    tuner = _select_key(tuner_column, "Tuner", tuners, draft.bind("tuner", base_study.tuner))
    methods = REGISTRY["classifiers"]
    tunable = [key for key in base_study.expand_members("classifiers", classifiers) if methods[key].settings]
    tuned = tuned_column.multiselect(
        "Tune only",
        tunable,
        format_func=lambda key: methods[key].label,
        placeholder="Every classifier",
        disabled=tuner == "none",
        key=draft.bind("tuned", list(base_study.tuned), tunable),
    )
    return {"tuner": tuner, "tuned": tuned}


def _select_key(container: Any, label: str, options: dict[str, str], key: str) -> str:
    return container.selectbox(label, list(options), format_func=options.__getitem__, key=key)


def _show_setting_input(setting: Setting, value_type: type, key: str) -> Value:
    if value_type is bool:
        return st.checkbox(setting.label, key=key)
    if value_type is str:
        return st.selectbox(setting.label, setting.choices, key=key, width=210)
    low, high = map(value_type, setting.limits) if setting.limits else (None, None)
    step, number_format = (1, "%d") if value_type is int else (0.01, "%g")
    return st.number_input(setting.label, low, high, step=step, format=number_format, key=key, width=210)
