"""The protocol of an explanation method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column
from stroke_core.explain.background import BackgroundData
from stroke_core.explain.held_out import HeldOutFit
from stroke_core.explain.records import Explanation


@dataclass(frozen=True, eq=False)
class ModelContext:
    """What a global explanation may use beside the background data."""

    cohort: Cohort
    get_held_out_fit: Callable[[], HeldOutFit]  # refits the pipeline on its first call


@dataclass(frozen=True, eq=False)
class PatientContext:
    """What a local explanation may use beside the background data."""

    columns: Sequence[Column]  # the model's, which format values in the user's units
    get_global_explanation: Callable[[], Any]


class Explainer(Protocol):
    """One method, bound to one model. It may cache work on the model, but keeps no patient's values."""

    label: ClassVar[str]
    question: ClassVar[str]  # that its local explanation answers
    global_type: ClassVar[type[Explanation]]
    local_type: ClassVar[type[Explanation]]
    uses_global_explanation: ClassVar[bool] = False  # whether `explain_patient` is derived from `explain_model`
    # Other packages' implementations of `explain_patient`, by name.
    engines: ClassVar[Mapping[str, Callable[[BackgroundData, np.ndarray], Explanation]]] = {}
    background: BackgroundData

    def __init__(self, background: BackgroundData) -> None:
        self.background = background

    def explain_model(self, context: ModelContext) -> Explanation:
        """Return the explanation of the whole model, a `global_type`."""

    def explain_patient(self, patient: np.ndarray, context: PatientContext) -> Explanation:
        """Return the explanation of the encoded row `patient`, a `local_type`. A missing value has no importance."""
