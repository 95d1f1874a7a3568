"""What common variables mean in any cohort: their names, units and physical limits."""

from dataclasses import dataclass, field
from typing import Literal

from stroke_core.cohort.schema import Column, Kind

SECTIONS = ("About the person", "Measurements", "Blood tests", "Medical history", "Lifestyle")
DEMOGRAPHICS, MEASUREMENTS, BLOOD_TESTS, HISTORY, LIFESTYLE = SECTIONS
NO_YES = ("No", "Yes")


@dataclass(frozen=True)
class Concept:
    label: str
    section: str  # of the patient form
    name_pattern: str = ""  # a pattern for its other column names, in lower case and without punctuation
    unit: str = ""
    conversions: dict[str, tuple[float, float]] = field(default_factory=dict)  # other unit: (factor, offset) to `unit`
    limits: tuple[float, float] | None = None  # what is physically possible, in `unit`
    median_range: tuple[float, float] | None = None  # where a cohort's median lies; distinguishes the units
    levels: tuple[str, ...] = ()
    healthy_direction: Literal["lower", "higher"] | None = None  # set only where a person can change it
    healthy_target: float | None = None  # no further benefit is assumed past this value

    @property
    def kind(self) -> Kind:
        return "number" if not self.levels else "binary" if len(self.levels) == 2 else "category"

    @property
    def units(self) -> tuple[str, ...]:
        return (self.unit, *self.conversions)

    def convert(self, value: float, source: str, target: str) -> float:
        """Convert `value`, a number or an array, from the unit `source` to `target`; both are among `units`."""
        if source == target:
            return value
        factor, offset = self.conversions.get(source, (1.0, 0.0))
        target_factor, target_offset = self.conversions.get(target, (1.0, 0.0))
        return (value * factor + offset - target_offset) / target_factor

    def get_limits(self, unit: str) -> tuple[float, float] | None:
        if self.limits is None or unit not in self.units:
            return None
        low, high = (float(f"{self.convert(limit, self.unit, unit):.3g}") for limit in self.limits)
        return low, high


def _create_condition(label: str, names: str = "") -> Concept:
    return Concept(label, HISTORY, names, levels=NO_YES)


_CHOLESTEROL = {"mmol/L": (38.67, 0.0)}

# fmt: off
CONCEPTS: dict[str, Concept] = {
    "age": Concept("Age", DEMOGRAPHICS, "age(in)?(years|yrs|y)|ageat(baseline|entry|exam)|baselineage", "years",
                   limits=(0, 120), median_range=(15, 100)),
    "sex": Concept("Sex", DEMOGRAPHICS, "gender", levels=("Female", "Male")),
    "systolic_bp": Concept("Systolic blood pressure", MEASUREMENTS, "sbp|sys(tolic)?(bp|bloodpressure)?|bpsys(tolic)?",
                           "mmHg", limits=(50, 300), median_range=(90, 190), healthy_direction="lower",
                           healthy_target=120),
    "diastolic_bp": Concept("Diastolic blood pressure", MEASUREMENTS, "dbp|diabp|diastolic(bp|bloodpressure)?|bpdia",
                            "mmHg", limits=(20, 200), median_range=(50, 110), healthy_direction="lower",
                            healthy_target=80),
    "heart_rate": Concept("Heart rate", MEASUREMENTS, "pulse|heartrte", "beats/min", limits=(20, 250),
                          median_range=(50, 110)),
    "bmi": Concept("Body mass index", MEASUREMENTS, "bodymassindex", "kg/m²",
                   limits=(8, 120), median_range=(15, 50), healthy_direction="lower", healthy_target=25),
    "weight": Concept("Weight", MEASUREMENTS, "bodyweight", "kg", {"lb": (0.45359237, 0.0)}, (1, 400), (40, 110)),
    "height": Concept("Height", MEASUREMENTS, "", "cm", {"m": (100.0, 0.0), "in": (2.54, 0.0)}, (40, 250), (140, 195)),
    "waist": Concept("Waist", MEASUREMENTS, "waistcircumference", "cm", {"in": (2.54, 0.0)}, (30, 250), (60, 130)),
    "walk_seconds": Concept("Time to walk 15 feet", MEASUREMENTS, "walktime", "s", limits=(1, 120),
                            median_range=(2, 15)),
    "glucose": Concept("Glucose", BLOOD_TESTS, "(avg|average|mean|fasting|blood)?glucose(level)?", "mg/dL",
                       {"mmol/L": (18.016, 0.0)}, (20, 1500), (60, 250), healthy_direction="lower", healthy_target=100),
    "hba1c": Concept("HbA1c", BLOOD_TESTS, "a1c|hba1clevel|glycohemoglobin", "%", {"mmol/mol": (0.09148, 2.152)},
                     (2, 25), (4, 12), healthy_direction="lower", healthy_target=5.6),
    "total_cholesterol": Concept("Total cholesterol", BLOOD_TESTS, "(tot|total|serum)?chol(esterol)?", "mg/dL",
                                 _CHOLESTEROL, (40, 1000), (120, 320), healthy_direction="lower", healthy_target=200),
    "hdl_cholesterol": Concept("HDL cholesterol", BLOOD_TESTS, "hdl(c|chol)?", "mg/dL",
                               _CHOLESTEROL, (3, 250), (25, 90), healthy_direction="higher", healthy_target=60),
    "ldl_cholesterol": Concept("LDL cholesterol", BLOOD_TESTS, "ldl(c|chol)?", "mg/dL",
                               _CHOLESTEROL, (5, 800), (50, 220), healthy_direction="lower", healthy_target=100),
    "creatinine": Concept("Creatinine", BLOOD_TESTS, "creat|serumcreatinine", "mg/dL", {"µmol/L": (1 / 88.42, 0.0)},
                          (0.1, 30), (0.5, 3)),
    "egfr": Concept("eGFR", BLOOD_TESTS, "gfr|estimatedgfr|egfrckdepi", "mL/min/1.73 m²",
                    limits=(1, 300), median_range=(20, 130)),
    "hypertension": _create_condition("Hypertension", "htn|highbp|highbloodpressure"),
    "bp_treated": _create_condition("On blood pressure treatment", "bpmeds?|bptreatment|antihypertensives?"),
    "statin": _create_condition("On a statin", "(on)?statins?(use|therapy|treatment)?"),
    "diabetes": _create_condition("Diabetes", "diabetic|dm|diabetesmellitus"),
    "impaired_fasting_glucose": _create_condition("Impaired fasting glucose", "ifg"),
    "cardiovascular_disease": _create_condition("Cardiovascular disease", "heartdisease"),
    "heart_attack": _create_condition("Earlier heart attack", "(prior|previous|prev)mi"),
    "heart_failure": _create_condition("Heart failure", "chf|congestiveheartfailure"),
    "vascular_disease": _create_condition("Vascular disease"),
    "atrial_fibrillation": _create_condition("Atrial fibrillation", "af|afib"),
    "left_ventricular_hypertrophy": _create_condition("Left ventricular hypertrophy on ECG", "(ecg)?lvh"),
    "prior_stroke": _create_condition("Earlier stroke", "(prev(ious|alent)?|past|historyof|hx)stroke|strokehistory"),
    "anticoagulated": _create_condition("On an anticoagulant", "anticoagula(nts?|tion)"),
    "smoker": Concept("Current smoker", LIFESTYLE, "cur(rent)?smok(e|er|ing)", levels=NO_YES,
                      healthy_direction="lower"),
    "smoking": Concept("Smoking", LIFESTYLE, "smokingstatus", levels=("Never", "Former", "Current"),
                       healthy_direction="lower",
                       healthy_target=1),  # a smoker can stop, but can't become someone who never smoked
    "cigarettes_per_day": Concept("Cigarettes a day", LIFESTYLE, "cigs?(p|per)?day",
                                  limits=(0, 150), median_range=(0, 40), healthy_direction="lower", healthy_target=0),
}
# fmt: on


def create_concept_column(key: str, name: str | None = None) -> Column:
    """Return the schema of a predictor called `name` that measures the concept `key` in its default unit."""
    concept = CONCEPTS[key]
    return Column(
        name=name or key,
        kind=concept.kind,
        label=concept.label,
        unit=concept.unit,
        levels=concept.levels,
        limits=concept.limits,
        concept=key,
    )
