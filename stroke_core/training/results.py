"""The result of validating a pipeline."""

from dataclasses import dataclass

from pydantic import BaseModel

from stroke_core.evaluation.incidence import IncidencePredictions
from stroke_core.evaluation.predictions import Predictions
from stroke_core.methods.declaration import Settings
from stroke_core.training.study import PipelineSpec

REDUCED_PREFIX = "without."  # of the id of a pipeline's result without the study's added predictors
SCORE_COLUMN_PREFIX = "column-"  # of the id of a score column's result; the predictor's index follows


class SplitDetails(BaseModel):
    """What was fitted on one split's training rows. Predictors have their column names."""

    training_row_count: int
    kept: list[str]
    scores: dict[str, float] = {}
    frequency: dict[str, float] = {}
    selection_history: list[float] = []
    classes_before: tuple[int, int]  # non-events and events, before resampling
    classes_after: tuple[int, int]
    best_params: Settings = {}  # empty unless the classifier was tuned
    tuning_history: list[float] = []
    remarks: list[str] = []  # from the fitted classifier, such as a convergence warning
    gpu_methods: list[str] = []  # the keys of the classifiers that were fitted on a GPU
    seconds: float  # spent on this pipeline's own classifier fits, the inner ones included
    memory_mb: float  # the largest memory growth of those fits


@dataclass(frozen=True, eq=False)
class PipelineResult:
    """A finished pipeline has predictions; a failed one has a `failure`."""

    id: str
    label: str
    pipeline: PipelineSpec | None  # None for a comparator
    predictions: Predictions | None = None
    splits: tuple[SplitDetails, ...] = ()
    failure: str = ""
    # Preprocessed and resampled before the split, and uncalibrated. Its rows are not the cohort's.
    leaky: Predictions | None = None
    leaky_failure: str = ""
    incidence: IncidencePredictions | None = None  # from a time-to-event model

    def __repr__(self) -> str:
        return f"PipelineResult({self.id!r}, {'failed' if self.failure else f'split_count={len(self.splits)}'})"
