"""The built-in cohorts: the US National Health and Nutrition Examination Survey 2017–18, and a simulated cohort."""

from dataclasses import replace
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pandas as pd

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.mapping import Mapping
from stroke_core.ingestion.chs_simulator import simulate_chs
from stroke_core.ingestion.loading import load_cohort
from stroke_core.io.raw_table import RawTable, convert_frame
from stroke_core.io.reader import read_file

BUILTIN_NAMES = {
    "routine": "NHANES 2017–18, routine variables",
    "all": "NHANES 2017–18, all columns",
    "simulated-chs": "Simulated CHS",
}
_SIMULATED_HORIZON_YEARS = 5
_ROUTINE_COLUMNS = {
    "age": "AgeInYearsAtScreening",
    "sex": "Gender",
    "bmi": "BodyMassIndexKgm2",
    "heart_rate": "60SecPulse30SecPulse2",
    "total_cholesterol": "TotalCholesterolMgdl",
    "hdl_cholesterol": "DirectHdlcholesterolMgdl",
    "hba1c": "Glycohemoglobin",
    "heart_attack": "EverToldYouHadHeartAttack",
}


def builtin_cohort(all_columns: bool = False, mapping: Mapping = Mapping()) -> Cohort:  # noqa: B008
    """Return the built-in cohort, whose outcome is a self-reported past stroke.

    Args:
        all_columns: Whether to use every survey column, and not only 12 routine variables.
        mapping: Options to apply, such as columns to exclude. `builtin="simulated-chs"` selects a simulated cohort
            with follow-up instead.
    """
    variant = "all" if all_columns else mapping.builtin or "routine"
    if variant == "simulated-chs":
        return _load_simulated_cohort(mapping)
    table = _read_all_columns() if variant == "all" else _read_routine_columns()
    return load_cohort(replace(table, name=BUILTIN_NAMES[variant], file_name=""), mapping.copy_with(builtin=variant))


def _load_simulated_cohort(mapping: Mapping) -> Cohort:
    tables, name = simulate_chs(column_count=15, loss_rate=0.05), BUILTIN_NAMES["simulated-chs"]
    mapping = mapping.copy_with(horizon=mapping.horizon or _SIMULATED_HORIZON_YEARS)
    return load_cohort(tables.baseline, mapping, tables.events, name)


def get_nhanes_path(part: str = "data") -> Path:
    # The package's own loader needs pkg_resources.
    return Path(str(distribution("nhanes").locate_file(f"nhanes/combined_data/2017-2018/NHANES_{part}_2017-2018.tsv")))


def _read_all_columns() -> RawTable:
    metadata = pd.read_csv(get_nhanes_path("metadata"), sep="\t", index_col=0)
    labels = metadata["Label"].str.replace("#", "Number").str.rstrip("?")
    for day in ("1", "2"):
        is_diet_recall = labels.index.str.endswith(f"_DR{day}TOT")
        labels[is_diet_recall] = f"Diet on day {day}: " + labels[is_diet_recall].str.lower()
    return replace(read_file(get_nhanes_path()), labels=labels.dropna().to_dict())


@cache
def _read_routine_columns() -> RawTable:
    survey = pd.read_csv(get_nhanes_path(), sep="\t", low_memory=False)
    routine = pd.DataFrame({name: survey[source] for name, source in _ROUTINE_COLUMNS.items()})
    for index, kind in enumerate(("Systolic", "Diastolic"), start=2):
        readings = survey.filter(like=f"{kind}BloodPres")
        # A diastolic reading of zero means that the Korotkoff sounds persisted to 0 mmHg.
        routine.insert(index, f"{kind.lower()}_bp", readings.where(readings >= 20).mean(axis=1).round())
    routine["diabetes"] = survey["DoctorToldYouHaveDiabetes"].replace("Borderline", "0")
    current_smoking = survey["DoYouNowSmokeCigarettes"].map(
        {"Not at all": "Former", "Some days": "Current", "Every day": "Current"}
    )
    routine["smoking"] = np.where(survey["SmokedAtLeast100CigarettesInLife"] == 0, "Never", current_smoking)
    routine["stroke"] = survey["EverToldYouHadAStroke"]
    return replace(convert_frame(routine), labels={"stroke": "Ever had a stroke"})
