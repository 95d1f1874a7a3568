"""Anchors: a rule that the patient meets, under which the model nearly always gives the same classification.

The classification is the side of the risk threshold. Precision is measured on synthetic samples, which take the rule's
variables from a row that meets it and the others from another row ("Anchors: High-Precision Model-Agnostic
Explanations").
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import Field

from stroke_core.cohort.schema import Column
from stroke_core.explain.background import BackgroundData
from stroke_core.explain.box_search import MAX_CONDITION_COUNT, BoxSearch
from stroke_core.explain.conditions import Condition, QuantileBinner
from stroke_core.explain.records import Explanation, GlobalExplanation, Record
from stroke_core.explain.sample_budget import scale_sample_count
from stroke_core.explain.shapley import compute_model_shapley_values

MIN_PRECISION = 0.95
_TARGET_PRECISION = 0.961  # includes a margin for sampling error
_MAX_BIN_COUNT = 64
_SHARED_SAMPLE_COUNT = 6_000
_SAMPLE_COUNT = 2_000
_MAX_ROUND_COUNT = 5
_SHAP_BUDGET = 8_000
_MIN_DONOR_COUNT = 30
_PATIENT_COUNT = 30


class Anchor(Explanation):
    conditions: tuple[Condition, ...]  # the most predictive first
    rule: tuple[str, ...]  # the conditions as text
    names: tuple[str, ...]
    high_risk: bool
    precision: float  # on samples that were not used to choose the rule
    coverage: float  # the fraction of the cohort that meets the rule

    @property
    def is_precise(self) -> bool:
        return self.precision >= MIN_PRECISION

    @property
    def importances(self) -> dict[str, float]:
        return {name: 1 / rank for rank, name in enumerate(self.names, 1)}

    def reformat_rule(self, columns: Sequence[Column]) -> Anchor:
        """Return this anchor with its `rule` formatted by `columns`, which correspond to the model's."""
        rule = tuple(condition.describe(columns[condition.column_index]) for condition in self.conditions)
        return self.model_copy(update={"rule": rule})

    def to_document(self) -> dict[str, Any]:
        return self.model_dump(include={"rule", "high_risk", "precision", "coverage"}) | {"reached": self.is_precise}


class AnchoredPatient(Record):
    row: int
    has_event: bool = Field(serialization_alias="stroke")
    risk: float
    anchor: Anchor


class GlobalAnchorsExplanation(GlobalExplanation):
    patients: tuple[AnchoredPatient, ...] = Field(serialization_alias="people")  # those with the event first

    @property
    def importances(self) -> dict[str, float]:
        """The fraction of the rules that use each variable; ties are ordered by rank within the rules."""
        importances = [patient.anchor.importances for patient in self.patients]
        names = sorted({name for one in importances for name in one})
        names.sort(key=lambda name: -sum(one.get(name, 0) for one in importances))
        return {name: float(np.mean([name in one for one in importances])) for name in names}

    def to_document(self) -> dict[str, Any]:
        patient_documents = [
            each.model_dump(by_alias=True, exclude={"anchor"}) | each.anchor.to_document() for each in self.patients
        ]
        return super().to_document() | {"people": patient_documents}


def compute_coverage_mask(conditions: Sequence[Condition], X: np.ndarray) -> np.ndarray:
    """Return which rows of `X` meet all `conditions`."""
    is_covered = np.ones(len(X), dtype=bool)
    for condition in conditions:
        is_covered &= condition.evaluate(X)
    return is_covered


class AnchorSearch:
    """Proposes a rule from synthetic samples that are scored once for all patients, then refines it in batches."""

    def __init__(self, background: BackgroundData) -> None:
        self._background = background
        self._binner = QuantileBinner(background.model.columns, background.samples, _MAX_BIN_COUNT)
        self._background_bins = self._binner.transform(background.samples)
        self._width = int(self._binner.counts.max())
        self._sample_count = scale_sample_count(background.model, _SAMPLE_COUNT, 1_000)
        # Variables are sampled independently, so that none acts as a proxy for a correlated one.
        shape = (scale_sample_count(background.model, _SHARED_SAMPLE_COUNT, 3_000), len(background.names))
        donors = np.random.default_rng(0).integers(len(background.samples), size=shape)
        self._shared_samples = np.take_along_axis(background.samples, donors, axis=0)
        self._shared_bins = np.take_along_axis(self._background_bins, donors, axis=0)
        self._shared_high = self._is_high(self._shared_samples)
        # Many patients lead to the same rules, which need to be tried only once.
        self._trial = lru_cache(maxsize=32)(self._score_new_samples)

    def explain(self, patient: np.ndarray) -> Anchor:
        """Return the precise rule with the highest coverage for `patient`, or else the most precise one found."""
        is_high_risk = self._background.predict_risk(patient) >= self._background.model.threshold
        patient_bins = np.where(np.isnan(patient), -1, self._binner.transform(np.nan_to_num(patient)[None])[0])

        def find_widest_box(bins: np.ndarray, agrees: np.ndarray, within: np.ndarray) -> np.ndarray:
            return BoxSearch(bins, agrees, patient_bins, self._binner.ordered, within).find_widest_box(
                _TARGET_PRECISION
            )

        def run_trial(box: np.ndarray, constrained_indices: np.ndarray, number: int) -> tuple[np.ndarray, np.ndarray]:
            bins, is_high = self._trial(tuple(self._build_conditions(box, constrained_indices)), number)
            return bins, is_high == is_high_risk

        box = find_widest_box(
            self._shared_bins, self._shared_high == is_high_risk, np.ones((len(patient_bins), self._width), dtype=bool)
        )
        wider = self._widen_box(box)
        box = find_widest_box(*run_trial(wider, self._find_constrained_indices(box), 0), wider)
        trials: list[tuple[float, np.ndarray]] = []
        fallback_boxes = self._generate_shap_boxes(patient, patient_bins, is_high_risk)
        candidate: np.ndarray | None = box
        while candidate is not None:
            box = candidate
            bins, agrees = run_trial(box, self._find_constrained_indices(box), len(trials) + 1)
            trials.append((float(agrees.mean()), box))
            if agrees.mean() >= MIN_PRECISION + 1.2 * np.sqrt(MIN_PRECISION * (1 - MIN_PRECISION) / len(agrees)):
                return self._build_anchor(
                    self._build_conditions(box, self._find_constrained_indices(box)), is_high_risk, float(agrees.mean())
                )
            tighter = find_widest_box(bins, agrees, box) if len(trials) < _MAX_ROUND_COUNT else box
            candidate = tighter if (tighter != box).any() else next(fallback_boxes, None)
        box = max(trials, key=lambda one: one[0])[1]
        return self.evaluate_rule(self._build_conditions(box, self._find_constrained_indices(box)), patient)

    def evaluate_rule(
        self, conditions: Sequence[Condition], patient: np.ndarray, sample_count: int | None = None
    ) -> Anchor:
        """Return the anchor of `conditions` for `patient`, with its precision on `sample_count` new samples."""
        is_high_risk = self._background.predict_risk(patient) >= self._background.model.threshold
        samples = self._draw_samples(conditions, sample_count or self._sample_count, np.random.default_rng(1), patient)
        return self._build_anchor(conditions, is_high_risk, float(np.mean(self._is_high(samples) == is_high_risk)))

    def _generate_shap_boxes(
        self, patient: np.ndarray, patient_bins: np.ndarray, is_high_risk: bool
    ) -> Iterator[np.ndarray]:
        """Yield boxes of increasing length from the largest SHAP values, which find values too rare to be sampled."""
        background, steps, sign = self._background, np.arange(self._width), 1 if is_high_risk else -1
        contributions = (
            sign
            * compute_model_shapley_values(
                background.model, patient, background.shap_samples, _SHAP_BUDGET
            ).contributions
        )
        box = np.ones((len(patient_bins), self._width), dtype=bool)
        for index in np.argsort(-contributions)[: min(MAX_CONDITION_COUNT, (contributions > 1e-9).sum())]:
            background_bins, patient_bin = self._background_bins[:, index], patient_bins[index]
            if self._binner.ordered[index]:  # as far from the median as the patient, or further
                allowed = steps >= patient_bin if patient_bin > np.median(background_bins) else steps <= patient_bin
            else:
                allowed = steps == patient_bin
            if allowed[background_bins].any():
                box = box.copy()
                box[index] = allowed
                yield box

    def _score_new_samples(self, conditions: tuple[Condition, ...], trial: int) -> tuple[np.ndarray, np.ndarray]:
        samples = self._draw_samples(conditions, self._sample_count, np.random.default_rng([2, trial]))
        return self._binner.transform(samples).astype(np.int16), self._is_high(samples)

    def _is_high(self, samples: np.ndarray) -> np.ndarray:
        return self._background.model.predict_encoded_risk(samples) >= self._background.model.threshold

    def _find_constrained_indices(self, box: np.ndarray) -> np.ndarray:
        return np.flatnonzero((~box & (np.arange(self._width) < self._binner.counts[:, None])).any(axis=1))

    def _build_conditions(self, box: np.ndarray, indices: np.ndarray) -> list[Condition]:
        return [
            self._binner.build_condition(int(index), np.flatnonzero(box[index, : self._binner.counts[index]]))
            for index in indices
        ]

    def _widen_box(self, box: np.ndarray) -> np.ndarray:
        """Add a margin around each numeric cutoff, so that the next batch can move it in either direction."""
        wider = box.copy()
        for index in self._find_constrained_indices(box):
            if self._binner.ordered[index]:
                allowed = np.flatnonzero(box[index])
                margin = max(1, self._binner.counts[index] // 16)
                wider[index, max(0, allowed[0] - margin) : allowed[-1] + margin + 1] = True
        return wider

    def _draw_samples(
        self,
        conditions: Sequence[Condition],
        count: int,
        rng: np.random.Generator,
        patient: np.ndarray | None = None,
    ) -> np.ndarray:
        samples = self._background.samples
        drawn = samples[rng.integers(len(samples), size=count)]
        donors = np.flatnonzero(compute_coverage_mask(conditions, samples))
        if len(donors) >= _MIN_DONOR_COUNT:
            constrained_indices = [condition.column_index for condition in conditions]
            drawn[:, constrained_indices] = samples[:, constrained_indices][rng.choice(donors, count)]
            return drawn
        for condition in conditions:  # too few rows meet the whole rule to represent it
            values = samples[condition.evaluate(samples), condition.column_index]
            if patient is not None:  # another engine's condition may be met by no other row
                values = np.append(values, patient[condition.column_index])
            drawn[:, condition.column_index] = rng.choice(values, count)
        return drawn

    def _build_anchor(self, conditions: Sequence[Condition], is_high_risk: bool, precision: float) -> Anchor:
        agrees = self._shared_high == is_high_risk

        def estimate_purity(condition: Condition) -> float:
            is_covered = condition.evaluate(self._shared_samples)
            return float((agrees[is_covered].sum() + 10 * agrees.mean()) / (is_covered.sum() + 10))

        ordered = sorted(conditions, key=estimate_purity, reverse=True)
        columns = [self._background.model.columns[condition.column_index] for condition in ordered]
        return Anchor(
            conditions=tuple(ordered),
            rule=tuple(condition.describe(column) for condition, column in zip(ordered, columns, strict=True)),
            names=tuple(column.name for column in columns),
            high_risk=is_high_risk,
            precision=precision,
            coverage=float(compute_coverage_mask(ordered, self._background.X).mean()),
        )


def explain_anchors_globally(
    background: BackgroundData, search: AnchorSearch, case_rows: np.ndarray, control_rows: np.ndarray
) -> GlobalAnchorsExplanation:
    """Return the rules that `search` finds for a seeded sample of `case_rows` and of `control_rows`."""
    rng, count_per_class = np.random.default_rng(0), scale_sample_count(background.model, _PATIENT_COUNT // 2, 5)
    return GlobalAnchorsExplanation(
        patients=tuple(
            AnchoredPatient(
                row=int(row),
                has_event=rows is case_rows,
                risk=background.predict_risk(background.X[row]),
                anchor=search.explain(background.X[row]),
            )
            for rows in (case_rows, control_rows)
            for row in rng.permutation(rows)[:count_per_class]
        )
    )
