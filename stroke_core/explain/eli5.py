"""ELI5: permutation importance for any model, and weights and contributions read from a supported classifier."""

import sys
import warnings
from functools import cached_property
from types import ModuleType
from typing import Any, Literal

import numpy as np
from pydantic import Field

from stroke_core.explain.background import BackgroundData
from stroke_core.explain.held_out import HeldOutFit
from stroke_core.explain.records import Attribution, GlobalExplanation, Record
from stroke_core.explain.sample_budget import scale_sample_count
from stroke_core.methods.pooling import AveragedClassifier
from stroke_core.methods.registry import get_method
from stroke_core.training.model import RiskModel

_PERMUTATION_COUNT = 5
_MAX_PREDICTION_COUNT = 400_000
_SURROGATE_SAMPLE_COUNT = 4_000


class PermutationImportance(Record):
    """The decrease in held-out AUC when one variable is permuted."""

    mean: float
    sd: float


class GlobalEli5Explanation(GlobalExplanation):
    auc: float
    sample_count: int = Field(serialization_alias="people")
    event_count: int = Field(serialization_alias="strokes")
    permutation_importances: dict[str, PermutationImportance] = Field(serialization_alias="shuffled")
    weights: dict[str, float]  # by label, such as "Age, for each 10 years"; empty if unsupported
    weight_type: Literal["log_odds", "shares", "none"] = Field(serialization_alias="weights_are")

    @property
    def importances(self) -> dict[str, float]:
        return {name: max(loss.mean, 0.0) for name, loss in self.permutation_importances.items()}


class LocalEli5Explanation(Attribution):
    # None when eli5 read the classifier itself. Otherwise, the R² of the surrogate forest.
    surrogate_r2: float | None = Field(serialization_alias="imitation")


def load_eli5() -> ModuleType:
    """Import eli5 without TensorFlow, and return it."""
    # eli5 would import TensorFlow for its image explainer, which it does without when that import is refused.
    sys.modules.setdefault("eli5.keras", None)  # type: ignore[arg-type]
    # The warning concerns XGBoost's base score, which is not read. Tests compare the contributions with XGBoost's.
    warnings.filterwarnings("ignore", "This explanation might be", module="eli5.xgboost")
    import eli5
    import eli5.permutation_importance

    return eli5


def explain_eli5_globally(model: RiskModel, held_out: HeldOutFit) -> GlobalEli5Explanation:
    """Return the weights of `model`, and the permutation importances on the test rows of `held_out`."""
    refitted = held_out.model
    samples = held_out.sample_test_rows(
        scale_sample_count(refitted, _MAX_PREDICTION_COUNT // (_PERMUTATION_COUNT * len(refitted.columns)), 300)
    )
    auc, losses = load_eli5().permutation_importance.get_score_importances(
        lambda filled, _: samples.compute_auc(refitted.predict_encoded_risk(filled)),
        samples.X,
        samples.y,
        n_iter=_PERMUTATION_COUNT,
        random_state=0,
    )
    weights, weight_type = _read_model_weights(model)
    return GlobalEli5Explanation(
        auc=auc,
        sample_count=len(samples.y),
        event_count=int(samples.y.sum()),
        permutation_importances={
            column.name: PermutationImportance(mean=auc_losses.mean(), sd=auc_losses.std(ddof=1))
            for column, auc_losses in zip(refitted.columns, np.transpose(losses), strict=True)
        },
        weights=weights,
        weight_type=weight_type,
    )


class Eli5Tables:
    """eli5's local explanations, of the classifier itself or of a surrogate forest."""

    def __init__(self, background: BackgroundData) -> None:
        self._background = background

    def explain(self, patient: np.ndarray) -> LocalEli5Explanation:
        """Return the contributions for `patient`. That of a missing value is added to the base value."""
        model = self._background.model
        encoded = model.preprocessor.transform(patient[None])[0]
        if (read := self._read_classifier(encoded)) is not None:
            (base, contributions), surrogate_r2 = read, None
        else:
            forest, surrogate_r2 = self._surrogate
            base, contributions = _read_feature_weights(
                load_eli5().explain_prediction(forest, encoded, **_build_feature_arguments(len(encoded))), len(encoded)
            )
        contributions = np.bincount(model.preprocessor.source_column_indices, contributions)
        is_missing = np.isnan(patient)
        return LocalEli5Explanation(
            base=base + contributions[is_missing].sum(),
            contributions=self._background.key_by_name(np.where(is_missing, 0, contributions)),
            surrogate_r2=surrogate_r2,
        )

    def _read_classifier(self, encoded: np.ndarray) -> tuple[float, np.ndarray] | None:
        """Return eli5's base value and contributions, rescaled to the calibrated risk; None if unsupported."""
        model = self._background.model
        classifier = model.classifier
        if _get_eli5_support(model) != "predictions":
            return None
        # A linear model's contributions are centred on the mean row, so that "No" can count as much as "Yes".
        centre = self._encoded.mean(axis=0) if hasattr(classifier, "coef_") else 0
        explanation = load_eli5().explain_prediction(
            classifier, encoded - centre, **_build_feature_arguments(len(encoded))
        )
        # It explains the likelier class. Asked for the other one, it gives a tree's contributions the wrong sign.
        contributions = _read_feature_weights(explanation, len(encoded))[1] * (
            1 if explanation.targets[0].target else -1
        )
        probability = float(model.classifier.predict_proba(encoded[None])[0, 1])
        if explanation.targets[0].score is None:  # trees and forests add probabilities, the others log-odds
            start = probability - contributions.sum()
        else:
            start = probability / (probability + (1 - probability) * np.exp(contributions.sum()))
        base, risk = model.calibration.apply(np.clip([start, probability], 0, 1))
        return float(base), contributions * ((risk - base) / contributions.sum() if contributions.sum() else 0)

    @cached_property
    def _encoded(self) -> np.ndarray:
        return self._background.model.preprocessor.encode(self._background.samples[:_SURROGATE_SAMPLE_COUNT])

    @cached_property
    def _surrogate(self) -> tuple[Any, float]:
        from sklearn.ensemble import RandomForestRegressor

        risks = self._background.risks[:_SURROGATE_SAMPLE_COUNT]
        training_count = len(risks) * 4 // 5
        features = min(1.0, 30 / self._encoded.shape[1])
        forest = RandomForestRegressor(20, min_samples_leaf=2, max_features=features, random_state=0)
        forest.fit(self._encoded[:training_count], risks[:training_count])
        return forest, float(forest.score(self._encoded[training_count:], risks[training_count:]))


def _build_feature_arguments(count: int) -> dict[str, Any]:
    return {"feature_names": [str(index) for index in range(count)], "top": None}


def _read_feature_weights(explanation: Any, count: int) -> tuple[float, np.ndarray]:
    feature_weights = explanation.targets[0].feature_weights
    weight_by_feature = {weight.feature: weight.weight for weight in (*feature_weights.pos, *feature_weights.neg)}
    return float(weight_by_feature.get("<BIAS>", 0.0)), np.array(
        [weight_by_feature.get(str(index), 0.0) for index in range(count)]
    )


def _get_eli5_support(model: RiskModel) -> str:
    is_averaged = isinstance(model.classifier, AveragedClassifier)
    return "none" if is_averaged else get_method("classifiers", model.pipeline.classifier).eli5_support


def _read_model_weights(model: RiskModel) -> tuple[dict[str, float], Literal["log_odds", "shares", "none"]]:
    if _get_eli5_support(model) == "none":
        return {}, "none"
    count = len(model.preprocessor.source_column_indices)
    explanation = load_eli5().explain_weights(model.classifier, **_build_feature_arguments(count))
    if explanation.targets:
        return _convert_log_odds_weights(
            model, _read_feature_weights(explanation, count)[1] * model.calibration.slope
        ), "log_odds"
    importances = dict.fromkeys((column.label for column in model.columns), 0.0)
    for importance in explanation.feature_importances.importances:
        importances[model.columns[model.preprocessor.source_column_indices[int(importance.feature)]].label] += float(
            importance.weight
        )
    return importances, "shares"


def _convert_log_odds_weights(model: RiskModel, weights: np.ndarray) -> dict[str, float]:
    """Return the log-odds for a round step of each number, and for each level against the first."""
    preprocessor, weights_by_label = model.preprocessor, {}
    for index, column_index in enumerate(preprocessor.source_column_indices):
        column, level, scale = model.columns[column_index], preprocessor.level[index], preprocessor.scale[index]
        if level > 0:
            first = weights[index - level] if len(column.levels) > 2 else 0
            weights_by_label[f"{column.label}: {column.levels[level]}, against {column.levels[0]}"] = (
                weights[index] - first
            )
        elif level < 0 and not np.isnan(preprocessor.log_floor[index]):
            weights_by_label[f"{column.label}, for each doubling"] = weights[index] * np.log(2) / scale
        elif level < 0:
            step = 10.0 ** np.round(np.log10(scale))
            weights_by_label[f"{column.label}, for each {column.format_value(step)}"] = weights[index] * step / scale
    return {label: float(weight) for label, weight in weights_by_label.items()}
