"""The keys of an equation file. `docs/equations.md` describes them for users."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from stroke_core.clinic.model_card import MAX_NAME_LENGTH, MAX_NOTE_LENGTH
from stroke_core.cohort.concepts import CONCEPTS
from stroke_core.cohort.mapping import Meaning
from stroke_core.cohort.schema import Column

FORMAT_VERSION = 1

type ByLevel[T] = T | dict[str, T]  # one value for everyone, or one for each level of the input `Equation.by`
Probability = Annotated[float, Field(ge=0, le=1)]
Bound = Annotated[float, Field(allow_inf_nan=True)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Input(Section):
    """A variable of the patient. One that is named after a concept takes that concept's label, unit and levels."""

    concept: str | None = None  # "" for none
    label: str | None = None
    unit: str | None = None
    levels: tuple[str, ...] | None = None
    limits: tuple[float, float] | None = None  # physically possible values
    spellings: dict[str, str] = {}
    missing_codes: tuple[str, ...] = ()
    bands: tuple[float, float, float] | None = None
    valid: tuple[Bound, Bound] | None = None  # other values get no risk; an age is in completed years
    valid_levels: tuple[str, ...] | None = None
    invalid_reason: str = ""  # replaces the generated message for a value that is not valid
    usual: tuple[float, float] | None = None  # the range of what-if curves
    reference: float | str | None = None  # the value without risk factors
    example: float | str | None = None
    imputed: float | str | None = None  # without it, a missing value gives a range and no risk
    from_creatinine: bool = False  # an eGFR that is computed by CKD-EPI 2021 where it is missing

    @classmethod
    def from_column(cls, column: Column, **keys: Any) -> Input:
        """Return the input that reads files as `column` does, with the further `keys`."""
        copied = column.model_dump(include={"label", "unit", "levels", "limits", "spellings", "missing_codes", "bands"})
        return cls(concept=column.concept or "", **copied | keys)

    def to_column(self, name: str) -> Column:
        """Return the schema of this input under the column name `name`."""
        concept_key = (name if name in CONCEPTS else None) if self.concept is None else self.concept or None
        concept = CONCEPTS.get(concept_key or "")
        unit = self.unit if self.unit is not None else concept.unit if concept else ""
        levels = self.levels if self.levels is not None else concept.levels if concept else ()
        return Column(
            name=name,
            kind="number" if not levels else "binary" if len(levels) == 2 else "category",
            label=self.label or (concept.label if concept else name),
            unit=unit,
            levels=levels,
            spellings=self.spellings,
            missing_codes=self.missing_codes,
            limits=self.limits or (concept.get_limits(unit) if concept and not levels else None),
            concept=concept_key,
            bands=self.bands,
        )


class Factor(Section):
    """A function of one input: an indicator, or a number transformed by these keys in the order of their listing."""

    input: str
    level: str | None = None  # 1 for this level, otherwise 0
    minus: str | None = None  # another input to subtract
    times: float = 1.0
    shift: float = 0.0
    log: bool = False
    min: float | None = None
    max: float | None = None
    round: bool = False
    center: float = 0.0
    scale: float = 1.0
    power: float = 1.0
    at_least: float | None = None  # any of these three makes the result 1 where it holds, otherwise 0
    above: float | None = None
    below: float | None = None

    @property
    def input_names(self) -> tuple[str, ...]:
        return (self.input, self.minus) if self.minus else (self.input,)


class Term(Section):
    """`coefficient` times the product of `factors`. A string names a variable, a numeric input or a yes/no input."""

    factors: tuple[str | Factor, ...] = Field(min_length=1, max_length=8)
    coefficient: ByLevel[float]


class LinearPredictor(Section):
    intercept: ByLevel[float] = 0.0
    terms: tuple[Term, ...] = Field((), max_length=5000)


class ImputationModel(LinearPredictor):
    """A regression for a missing numeric `input`, clipped to `min` and `max`, or for the score of one `level`."""

    input: str
    level: str | None = None
    min: float | None = None
    max: float | None = None


class Imputation(Section):
    """Missing values start at their inputs' `imputed` values; `models` then update them in order, `rounds` times.

    A binary input with one model takes its level above 0.5. Otherwise the level with the highest score is taken.
    """

    rounds: int = Field(1, ge=1, le=20)
    models: tuple[ImputationModel, ...] = Field(max_length=5000)


class Baseline(Section):
    """exp(-cumulative baseline hazard) at each of `years`, where the linear predictor is 0."""

    years: tuple[Annotated[float, Field(gt=0)], ...] = Field(min_length=1, max_length=5000)
    survival: ByLevel[tuple[Annotated[float, Field(gt=0, le=1)], ...]]
    interpolate: bool = False  # whether horizons between `years` have a risk


class CompetingRisk(LinearPredictor):
    """The cause-specific hazard of death without the event. `survival` is given at the baseline's `years`."""

    survival: ByLevel[tuple[Annotated[float, Field(gt=0, le=1)], ...]]


class PointsTable(Section):
    """A total gets the `risk` of the highest of `totals` that it reaches."""

    totals: tuple[float, ...] = Field(min_length=1)
    risk: ByLevel[tuple[Probability, ...]]
    max: float | None = None  # a higher total gets no risk
    lead: bool = False  # decisions use the total, so it is stated before the risk
    variants: dict[str, str] = {}  # the name of a variant of the total, and the input that it omits


class CalibrationLine(Section):
    """expit(intercept + slope × bounded logit of the risk), at the outcome's horizon."""

    intercept: float = 0.0
    slope: float = Field(1.0, gt=0)


class EquationOutcome(Section):
    label: str = "Stroke"
    meaning: Meaning = "future"
    horizon_years: float | None = Field(None, gt=0)
    column: str = "stroke"
    is_net_risk: bool = False  # deaths counted as censoring in its data
    qualifier: str = ""  # follows the horizon, as in "within a year, without anticoagulation"


class Equation(LinearPredictor):
    """A whole equation file. With L the linear predictor, `link` gives the risk:

    - logistic: 1 / (1 + exp(-L))
    - survival: 1 - baseline survival ^ exp(L), for Cox and Fine-Gray models
    - cause_specific: the cumulative incidence from that hazard and the `competing` one
    - points: the entry for L in the `points` table
    """

    format: int = FORMAT_VERSION
    name: str = Field(min_length=1, max_length=MAX_NAME_LENGTH)
    note: str = Field("", max_length=MAX_NOTE_LENGTH)
    source: str = Field("", max_length=2000)
    population: str = Field("", max_length=MAX_NOTE_LENGTH)  # completes "Made for ..."
    teaching: bool = False
    link: Literal["logistic", "survival", "cause_specific", "points"]
    by: str | None = None
    threshold: float = Field(0.1, gt=0, lt=1)
    excludes: tuple[str, ...] = ()  # yes/no concepts for which Yes gets no risk
    assumes_no_anticoagulant: bool = False
    outcome: EquationOutcome = EquationOutcome()
    inputs: dict[str, Input] = Field(min_length=1, max_length=1000)
    variables: dict[str, Factor] = {}
    baseline: Baseline | None = None
    competing: CompetingRisk | None = None
    points: PointsTable | None = None
    calibration: CalibrationLine | None = None
    imputation: Imputation | None = None

    @property
    def linear_predictors(self) -> tuple[LinearPredictor, ...]:
        return (self, self.competing) if self.competing else (self,)

    def resolve_factor(self, factor: str | Factor) -> Factor:
        """Return the `Factor` that an entry of `Term.factors` denotes."""
        if isinstance(factor, Factor):
            return factor
        if factor in self.variables:
            return self.variables[factor]
        has_levels = factor in self.inputs and self.inputs[factor].to_column(factor).levels
        return Factor(input=factor, level="Yes" if has_levels else None)
