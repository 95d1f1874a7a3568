"""The registry of all methods. Importing it loads no numerical library."""

import math
from collections.abc import Mapping

from stroke_core.errors import InputError
from stroke_core.methods.classifiers.entries import CLASSIFIERS
from stroke_core.methods.declaration import Method, Setting, Settings, Value
from stroke_core.methods.imputers.entries import IMPUTERS
from stroke_core.methods.resamplers.entries import RESAMPLERS
from stroke_core.methods.selectors.entries import SELECTORS
from stroke_core.methods.survival.entries import SURVIVAL_MODELS
from stroke_core.methods.tuners.entries import TUNERS
from stroke_core.methods.user_estimators import declare_user_classifier, is_valid_name

REGISTRY: dict[str, dict[str, Method]] = {
    family: {method.key: method for method in methods}
    for family, methods in (
        ("selectors", SELECTORS),
        ("imputers", IMPUTERS),
        ("resamplers", RESAMPLERS),
        ("classifiers", CLASSIFIERS + SURVIVAL_MODELS),
        ("tuners", TUNERS),
    )
}


def get_method(family: str, key: str) -> Method:
    """Return the entry `key` of `family`. A classifier outside the registry is a user's own estimator."""
    if family == "classifiers" and key not in REGISTRY[family] and is_valid_name(key):
        return declare_user_classifier(key)
    return get_registered_method(family, key)


def get_registered_method(family: str, key: str) -> Method:
    """Return the entry `key` of `family`, or raise `InputError` if the registry has none."""
    methods = REGISTRY[family]
    if key not in methods:
        raise InputError(f"'{key}' is not one of the {family}. Choose from: {', '.join(methods)}.")
    return methods[key]


def check_settings(method: Method, settings: Mapping[str, object]) -> Settings:
    """Return `settings` converted to the types that `method` declares, or raise `InputError` for an invalid one."""
    declared = {setting.name: setting for setting in method.settings}
    for name in settings:
        if name not in declared:
            hint = f"Its settings are: {', '.join(declared)}." if declared else "It has no settings."
            raise InputError(f"'{method.key}' has no setting '{name}'. {hint}")
    return {name: _validate_setting(method, declared[name], value) for name, value in settings.items()}


def _validate_setting(method: Method, setting: Setting, value: object) -> Value:
    if isinstance(setting.default, bool):
        if isinstance(value, bool):
            return value
        allowed = "true or false"
    elif isinstance(setting.default, str):
        if isinstance(value, str) and value in setting.choices:
            return value
        allowed = f"one of {', '.join(setting.choices)}"
    else:
        is_integer = isinstance(setting.default, int)
        low, high = setting.limits or (-1e300, 1e300)
        if isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high:
            if not is_integer:
                return float(value)
            if value == math.floor(value):
                return int(value)
        allowed = "a whole number" if is_integer else "a number"
        if setting.limits:
            allowed += f" from {low:,.10g} to {high:,.10g}"
    raise InputError(f"Setting '{setting.name}' of '{method.key}' must be {allowed}; got {value!r}.")
