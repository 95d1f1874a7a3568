"""A model's equation with its ratios, as the pages, the report, the command line and notebooks receive it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stroke_core.clinic.equation.evaluator import EquationEvaluator
from stroke_core.clinic.equation.files import format_equation
from stroke_core.clinic.equation.nomogram import is_additive, list_input_values
from stroke_core.clinic.equation.predictor import EquationPredictor
from stroke_core.cohort.schema import Column
from stroke_core.training.effects import Contrast, Effects, list_contrasts
from stroke_core.training.study import PipelineSpec

_TERM_COLUMNS = ["column", "level", "ratio", "low", "high", "reference", "start", "end"]
_GRID_SIZE = 101


@dataclass(frozen=True, eq=False, repr=False)
class ModelEquation:
    """`predictor` gives the risks. `pipeline` and `effects` are None where the model's origin does not supply them."""

    predictor: EquationPredictor
    pipeline: PipelineSpec | None = None
    effects: Effects | None = None
    substitution: str = ""  # why this is the equation of another pipeline than the one in focus
    auc_difference: float | None = None  # this pipeline's AUC minus that one's

    def __repr__(self) -> str:
        return f"ModelEquation({self.predictor.label!r}, link={self.predictor.equation.link!r})"

    @property
    def ratio_name(self) -> str:
        if self.pipeline and self.pipeline.ratio_name:
            return self.pipeline.ratio_name
        return "odds ratio" if self.predictor.equation.link == "logistic" else "hazard ratio"

    @cached_property
    def terms(self) -> pd.DataFrame:
        """The ratio, before calibration, of each `level` against `reference`, or for one unit of a numeric `column`.

        The effect of a spline or a logarithm is its mean per unit between `start` and `end`.
        """
        rows = []
        for contrast in self.contrasts:
            column = self.get_column(contrast.column)
            for index, value in enumerate(contrast.values):
                row: dict[str, object] = {"column": column.name}
                if column.levels:
                    row |= {"level": column.levels[int(value)], "reference": column.levels[int(contrast.reference)]}
                elif self.is_nonlinear(column.name):
                    row |= {"start": contrast.reference, "end": value}
                unit_count = 1 if column.levels else value - contrast.reference
                for key, logs in (("ratio", contrast.log_ratios), ("low", contrast.lower), ("high", contrast.upper)):
                    row[key] = float(np.exp(min(logs[index] / unit_count, 700))) if logs else np.nan
                rows.append(row)
        return pd.DataFrame(rows, columns=_TERM_COLUMNS)

    @property
    def contrasts(self) -> tuple[Contrast, ...]:
        return self.effects.contrasts if self.effects else self._point_effects[0]

    @property
    def curves(self) -> tuple[Contrast, ...]:
        return self.effects.curves if self.effects else self._point_effects[1]

    def get_column(self, name: str) -> Column:
        """Return the input `name`."""
        return next(column for column in self.predictor.columns if column.name == name)

    def is_nonlinear(self, name: str) -> bool:
        """Return whether the effect of the numeric input `name` is other than one slope."""
        equation = self.predictor.equation
        factors = [equation.resolve_factor(factor) for term in equation.terms for factor in term.factors]
        input_factors = [factor for factor in factors if factor.input == name]
        return len(input_factors) > 1 or any(
            factor.log or factor.power != 1 or {factor.at_least, factor.above, factor.below} != {None}
            for factor in input_factors
        )

    def to_toml(self) -> str:
        """Return the text of the equation file."""
        return format_equation(self.predictor.equation)

    @cached_property
    def _point_effects(self) -> tuple[tuple[Contrast, ...], tuple[Contrast, ...]]:
        """The equation's own ratios over its inputs' usual ranges, or none if it has interactions."""
        predictor = self.predictor
        if not is_additive(predictor.equation):
            return (), ()
        evaluator, example = EquationEvaluator(predictor.equation), predictor.make_example()

        def evaluate_contrast(index: int, reference: float, values: np.ndarray) -> Contrast:
            X = np.tile(example, (1 + len(values), 1))
            X[:, index] = [reference, *values]
            totals = evaluator.evaluate_linear_predictor(X)
            log_ratios = np.nan_to_num(totals[1:] - totals[0]).tolist()
            name = predictor.columns[index].name
            return Contrast(column=name, reference=reference, values=values.tolist(), log_ratios=log_ratios)

        grids = [list_input_values(predictor, index, _GRID_SIZE) for index in range(len(predictor.columns))]
        X = np.column_stack(
            [np.pad(grid, (0, max(map(len, grids)) - len(grid)), constant_values=np.nan) for grid in grids]
        )
        return list_contrasts(X, predictor.columns, evaluate_contrast)
