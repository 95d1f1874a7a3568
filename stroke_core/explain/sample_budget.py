"""The number of predictions that an explainer may request of a model.

The limit depends on the classifier and not on elapsed time, so that explanations are reproducible.
"""

from stroke_core.methods.pooling import list_members
from stroke_core.methods.registry import get_method
from stroke_core.training.model import RiskModel


def scale_sample_count(model: RiskModel, requested: int, minimum: int = 1) -> int:
    """Return `requested`, scaled down for a `model` that is slow to predict, but at least `minimum`."""
    fraction = get_method("classifiers", model.pipeline.classifier).prediction_budget_fraction
    return max(minimum, round(requested * fraction / len(list_members(model.classifier))))
