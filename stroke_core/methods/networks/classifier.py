"""The networks as a scikit-learn classifier. Only fitting imports Keras."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, check_X_y, validate_data

from stroke_core.errors import InputError
from stroke_core.methods.declaration import Rows
from stroke_core.methods.devices import resolve_device
from stroke_core.methods.networks.dataset import Dataset
from stroke_core.methods.networks.network import Network, TrainedNetwork, compute_log_odds
from stroke_core.methods.networks.trainer import train_networks

_COUNT_PARAMETERS = ("batch_size", "epochs", "patience")
_MAX_BATCH_SIZE = 4096


class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """A dense network for two classes, trained by Adam on the cross-entropy, with dropout after each hidden layer.

    About `validation_fraction` of the rows form a validation set, stratified and with each group on one side. Training
    stops after `patience` epochs without an improvement on it, and the best epoch's weights are kept. With a fraction
    of 0, or too few rows of a class for a split, the training loss is used instead.
    """

    def __init__(
        self,
        widths: Sequence[int] = (25, 15, 10),
        activation: str = "relu",
        learning_rate: float = 0.001,
        dropout: float = 0.3,
        batch_size: int = 32,
        epochs: int = 150,
        patience: int = 10,
        validation_fraction: float = 0.1,
        random_state: int | np.random.RandomState | None = None,
        device: str = "cpu",
    ) -> None:
        self.widths = widths
        self.activation = activation
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.batch_size = batch_size
        self.epochs = epochs
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.random_state = random_state
        self.device = device

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        fit_together([self], [Rows(X, y, sample_weight, groups)])
        validate_data(self, X, skip_check_array=True)  # records a data frame's column names
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "coefs_")
        # In double precision, so that a row's prediction does not depend on the other rows of X.
        x = validate_data(self, X, dtype=np.float64, reset=False)
        return compute_log_odds(self.coefs_, self.intercepts_, self.activation, x)

    def predict_proba(self, X: Any) -> np.ndarray:
        risk = expit(self.decision_function(X))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _check_parameters(self) -> None:
        has_widths = np.ndim(self.widths) == 1 and len(self.widths) > 0 and all(map(_is_count, self.widths))
        for name, is_valid, allowed in (
            ("widths", has_widths, "one or more positive integers"),
            ("activation", self.activation in ("relu", "sigmoid"), "relu or sigmoid"),
            ("learning_rate", 0 < self.learning_rate < np.inf, "a number above 0"),
            ("dropout", 0 <= self.dropout < 1, "at least 0 and under 1"),
            ("validation_fraction", 0 <= self.validation_fraction <= 0.5, "between 0 and 0.5"),
            *((name, _is_count(getattr(self, name)), "a positive integer") for name in _COUNT_PARAMETERS),
            ("batch_size", _is_count(self.batch_size) and self.batch_size <= _MAX_BATCH_SIZE, "at most 4096"),
        ):
            if not is_valid:
                raise InputError(f"A network's {name} must be {allowed}; got {getattr(self, name)!r}.")

    def _draw_seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _describe_network(self, dataset: Dataset) -> Network:
        widths = tuple(int(width) for width in self.widths)
        return Network(dataset, widths, self.activation, self.learning_rate, self.dropout, self.epochs, self.patience)

    def _set_fitted_attributes(self, trained: TrainedNetwork, dataset: Dataset) -> None:
        if trained.validation_loss == np.inf:
            raise InputError("The network's loss overflowed. Scale the inputs or lower the learning rate.")
        self.coefs_, self.intercepts_, self.best_loss_, self.n_iter_ = trained
        self.remarks_ = []
        if self.validation_fraction and not dataset.has_validation_split:
            self.remarks_.append("Too few events for a validation set, so early stopping used the training loss.")


def fit_together(estimators: Sequence[NetworkClassifier], rows: Sequence[Rows]) -> None:
    """Fit each of `estimators`, in place, on its entry of `rows`. The result equals that of separate fits."""
    checked = {entry: _check_rows(entry) for entry in set(rows)}
    get_dataset = functools.cache(Dataset)
    by_device = defaultdict(list)
    for estimator, entry in zip(estimators, rows, strict=True):
        estimator._check_parameters()
        checked_rows, estimator.classes_ = checked[entry]
        estimator.n_features_in_ = checked_rows.x.shape[1]
        dataset = get_dataset(checked_rows, estimator.batch_size, estimator.validation_fraction, estimator._draw_seed())
        by_device[estimator.device].append((estimator, estimator._describe_network(dataset)))
    for device, pairs in by_device.items():
        results = train_networks([network for _, network in pairs], resolve_device(device, "keras"))
        for (estimator, network), trained in zip(pairs, results, strict=True):
            estimator._set_fitted_attributes(trained, network.dataset)


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) > 0


def _check_rows(rows: Rows) -> tuple[Rows, np.ndarray]:
    """Return `rows` as arrays with outcomes of 0 and 1, and the two class labels."""
    x, y = check_X_y(rows.x, rows.y, dtype=np.float32, order="C", estimator="NetworkClassifier")
    check_classification_targets(y)
    if (kind := type_of_target(y)) != "binary":
        raise InputError(f"Only binary classification is supported. The type of the target is {kind}.")
    weights = _check_sample_weight(rows.weights, x, dtype=np.float64, ensure_non_negative=True)
    classes, y = np.unique(y, return_inverse=True)
    if len(np.unique(y[weights > 0])) < 2:
        raise InputError("A network needs rows of two classes, with weights above zero; got one class.")
    check_consistent_length(x, rows.groups)
    groups = np.arange(len(x)) if rows.groups is None else np.unique(rows.groups, return_inverse=True)[1]
    return Rows(x, y, weights, groups), classes
