"""A user's own scikit-learn classifiers as registry entries.

A study names each one by a random token, which means nothing outside the processes that registered it. A study file
therefore cannot import or run code.
"""

import re
import secrets
from collections.abc import Callable
from typing import Any

from stroke_core.errors import InputError
from stroke_core.methods.declaration import Context, Method

_NAME_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_ -]{0,38}[A-Za-z0-9]|[A-Za-z0-9]")  # part of a file name
_loaders_by_token: dict[str, Callable[[], Any]] = {}


def declare_user_classifier(name: str) -> Method:
    """Return the entry of the user's classifier `name`, which claims no capability and assumes that it stores rows."""
    return Method(
        name,
        name,
        "A scikit-learn classifier supplied from Python.",
        "The study's authors",
        _build_user_classifier,
        cost=lambda row_count, column_count, settings: 0.05 + 1e-6 * row_count * column_count,
        keeps_rows=True,
        prediction_budget_fraction=0.3,
    )


def is_valid_name(name: object) -> bool:
    """Return whether `name` can be the key of a user's classifier."""
    return isinstance(name, str) and bool(_NAME_PATTERN.fullmatch(name))


def register_estimator(name: str, estimator: Any) -> str:
    """Check the classifier `name`, keep an unfitted copy of `estimator` in this process, and return its token."""
    from sklearn.base import clone

    try:
        template = clone(estimator)
    except (TypeError, RuntimeError) as error:
        raise InputError(f"'{name}' must be a scikit-learn classifier: {error}", parameter="estimators") from None
    if not (hasattr(template, "fit") and hasattr(template, "predict_proba")):
        raise InputError(
            f"'{name}' must have fit and predict_proba; got {type(estimator).__name__}. CalibratedClassifierCV adds "
            "probabilities to a classifier without them.",
            parameter="estimators",
        )
    token = secrets.token_hex(16)
    _loaders_by_token[token] = lambda: template
    return token


def register_loader(token: str, load_estimator: Callable[[], Any]) -> None:
    """Make `load_estimator()` the source of `token`, unless this process has one."""
    _loaders_by_token.setdefault(token, load_estimator)


def get_registered_estimator(name: str, token: str) -> Any:
    """Return the unfitted estimator of `token`, or raise `InputError` for the classifier `name`."""
    if token not in _loaders_by_token:
        raise InputError(
            f"The classifier '{name}' was supplied from Python, and a study file holds no code. Pass it again, as in "
            f"run_study(cohort, study, estimators={{'{name}': ...}}), or remove it from the classifiers.",
            parameter="estimators",
        )
    return _loaders_by_token[token]()


def _build_user_classifier(context: Context, template: Any) -> Any:
    from sklearn.base import clone

    estimator = clone(template)
    parameters = estimator.get_params().items()
    unseeded = [key for key, value in parameters if key.rpartition("__")[2] == "random_state" and value is None]
    return estimator.set_params(**dict.fromkeys(unseeded, context.seed))
