"""The study configuration shared by the pages, the command line, the Python API and the worker."""

import itertools
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, model_validator

from stroke_core.cohort.mapping import Mapping
from stroke_core.errors import InputError, convert_validation_error
from stroke_core.methods.declaration import Settings, Value
from stroke_core.methods.registry import REGISTRY, check_settings, get_method, get_registered_method
from stroke_core.methods.user_estimators import is_valid_name
from stroke_core.paths import ASSETS_DIRECTORY

FORMAT = 2
PRESETS = ("quick", "hmla", "fuzzy-knn", "xai-stack", "logistic-ab")
PIPELINE_FAMILIES = ("selectors", "imputers", "resamplers", "classifiers")
DEFAULT_IMPUTER = "pmm"
MAX_PIPELINES = 500
MAX_TIME_COUNT = 12
_MAX_FILE_BYTES = 5_000_000


class _FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Validation(_FrozenModel):
    scheme: Literal["k_fold", "hold_out", "by_site", "temporal"] = "k_fold"
    folds: int = Field(5, ge=2, le=50)
    test_share: float = Field(0.2, ge=0.05, le=0.5)  # of "hold_out" and "temporal"
    repeats: int = Field(1, ge=1, le=100)  # of a random scheme
    inner_folds: int = Field(3, ge=2, le=20)

    @property
    def is_random(self) -> bool:
        """Whether the splits come from the seed, rather than from the cohort's sites or entry dates."""
        return self.scheme in ("k_fold", "hold_out")

    @property
    def label(self) -> str:
        test_percent = round(100 * self.test_share)
        return {
            "k_fold": f"{self.folds}-fold cross-validation",
            "hold_out": f"{100 - test_percent}/{test_percent} hold-out validation",
            "by_site": "leave-one-site-out validation",
            "temporal": "temporal validation",
        }[self.scheme]

    @property
    def held_out_fraction(self) -> float:
        """Of a random scheme."""
        return self.test_share if self.scheme == "hold_out" else 1 / self.folds

    @property
    def split_count(self) -> int:
        """Of a random scheme."""
        return self.repeats * (1 if self.scheme == "hold_out" else self.folds)


class Screening(_FrozenModel):
    """Steps before selection. Columns are named as in the file, or by concept (such as "glucose")."""

    drop: tuple[str, ...] = ()
    most_missing: float = Field(1.0, gt=0, le=1)
    drop_duplicates: bool = False
    outliers: tuple[str, ...] = ()  # numbers whose extreme values drop a training row
    outlier_fence: float = Field(3.0, gt=0)  # in interquartile ranges beyond the quartiles
    rare_levels: tuple[str, ...] = ()  # categories whose rare levels drop a training row
    log: tuple[str, ...] = ()
    scaler: Literal["standard", "min_max", "none"] = "standard"


class UserEstimator(_FrozenModel):
    """A record of a classifier supplied from Python. It is never imported or evaluated."""

    token: str = Field(pattern="^[0-9a-f]{32}$")
    description: str = Field(max_length=2_000)


@dataclass(frozen=True)
class PipelineSpec:
    selector: str
    imputer: str
    resampler: str
    classifier: str

    @property
    def id(self) -> str:
        return f"{self.selector}.{self.imputer}.{self.resampler}.{self.classifier}"

    @property
    def ratio_name(self) -> str | None:
        """The name of the classifier's effect measure, or None if it has no equation."""
        return get_method("classifiers", self.classifier).ratio_name

    @property
    def label(self) -> str:
        """The classifier, then each step that differs from the default."""
        steps = [
            get_method(family, key).label
            for family, key, default in (
                ("selectors", self.selector, "none"),
                ("imputers", self.imputer, DEFAULT_IMPUTER),
                ("resamplers", self.resampler, "none"),
            )
            if key != default
        ]
        classifier = get_method("classifiers", self.classifier).label
        return f"{classifier} ({', '.join(steps)})" if steps else classifier


class Study(_FrozenModel):
    """The pipelines to compare and how to validate them. An invalid argument raises `InputError`."""

    format: int = FORMAT
    name: str = Field("Study", max_length=200)
    summary: str = ""
    seed: int = Field(0, ge=0, lt=2**31)
    selectors: tuple[str, ...] = ("none",)
    force: tuple[str, ...] = ()  # predictors that every selector keeps, by name or concept
    added: tuple[str, ...] = ()  # predictors whose added value is tested: each pipeline also runs without them
    scores: tuple[str, ...] = ()  # columns that hold a score, which are comparators instead of predictors
    # Everyone's value of each input of a published score that the cohort lacks.
    assume: dict[str, Annotated[str, Field(coerce_numbers_to_str=True)]] = {}
    imputers: tuple[str, ...] = (DEFAULT_IMPUTER,)
    comparator_imputer: str = DEFAULT_IMPUTER
    resamplers: tuple[str, ...] = ("none",)
    classifiers: tuple[str, ...] = ("logistic",)
    follow_up_classifiers: tuple[str, ...] = ()  # added if the cohort has follow-up and nothing is resampled
    tuner: str = "none"
    tuned: tuple[str, ...] = ()  # the classifiers to tune; empty means all
    calibrate: bool = True
    audit: bool = False
    # Years at which time-to-event models are evaluated; empty means round times within the follow-up.
    times: tuple[Annotated[float, Field(gt=0)], ...] = Field((), max_length=MAX_TIME_COUNT)
    censoring: Literal["auto", "kaplan_meier"] = "auto"  # "auto" models censoring if it depends on predictors or site
    device: Literal["auto", "cpu", "gpu"] = "auto"
    budget_minutes: float | None = Field(None, gt=0)
    validation: Validation = Validation()
    screening: Screening = Screening()
    settings: dict[str, dict[str, Settings]] = {}  # by family, then method
    grids: dict[str, dict[str, tuple[Value, ...]]] = {}  # by classifier; replaces the registry's grid
    estimators: dict[str, UserEstimator] = {}  # the classifiers that `run_study` received as `estimators`
    data: Mapping = Mapping()

    if not TYPE_CHECKING:  # type checkers and editors keep the signature that is generated from the fields

        def __init__(self, /, **values: Any) -> None:
            with convert_validation_error("Study setting"):
                super().__init__(**values)

    @model_validator(mode="after")
    def _check_methods(self) -> Self:
        for name in self.estimators:
            if name in REGISTRY["classifiers"] or not is_valid_name(name):
                raise InputError(
                    "An estimator's name has up to 40 letters, digits, spaces, hyphens and underscores, and differs "
                    f"from every built-in classifier's key; got {name!r}.",
                    parameter="estimators",
                )
        get_registered_method("imputers", self.comparator_imputer)
        for family in PIPELINE_FAMILIES:
            keys = getattr(self, family)
            if not keys:
                raise InputError(f"Choose at least one of the {family}.", parameter=family)
            if len(set(keys)) < len(keys):
                raise InputError(f"The {family} name a method twice: {', '.join(keys)}.", parameter=family)
            for key in keys:
                if family != "classifiers" or key not in self.estimators:
                    get_registered_method(family, key)
        get_method("tuners", self.tuner)
        for key in self.tuned + self.follow_up_classifiers:
            get_registered_method("classifiers", key)
        for family, methods in self.settings.items():
            if family not in REGISTRY:
                raise InputError(
                    f"Settings are grouped under {', '.join(REGISTRY)}; got '{family}'.", parameter="settings"
                )
            for key, settings in methods.items():
                check_settings(get_registered_method(family, key), settings)
        for key, grid in self.grids.items():
            for name, values in grid.items():
                if not values:
                    raise InputError(
                        f"The grid for '{name}' of '{key}' is empty. List the values to try.", parameter="grids"
                    )
                for value in values:
                    check_settings(get_registered_method("classifiers", key), {name: value})
        if len(self.pipelines) > MAX_PIPELINES:
            raise InputError(f"The methods make {len(self.pipelines)} pipelines; the maximum is {MAX_PIPELINES}.")
        return self

    def __repr__(self) -> str:
        return f"Study({self.name!r}, pipeline_count={len(self.pipelines)}, validation={self.validation.label!r})"

    @property
    def pipelines(self) -> list[PipelineSpec]:
        families = itertools.product(self.selectors, self.imputers, self.resamplers, self.classifiers)
        return [PipelineSpec(*keys) for keys in families]

    @property
    def excluded_columns(self) -> tuple[str, ...]:
        """The names or concepts of the cohort's predictors that no pipeline uses."""
        return self.screening.drop + self.scores

    def get_settings(self, family: str, key: str) -> Settings:
        """Return the hyperparameters of method `key` in `family`: its defaults, overridden by `settings`."""
        method = get_method(family, key)
        return method.defaults | check_settings(method, self.settings.get(family, {}).get(key, {}))

    def override_settings(self, family: str, key: str, overrides: Settings) -> Study:
        """Return a copy in which `overrides` replace those hyperparameters of method `key` in `family`."""
        methods = self.settings.get(family, {})
        return self.changed(settings=self.settings | {family: methods | {key: methods.get(key, {}) | overrides}})

    def get_members(self, family: str, key: str) -> tuple[str, ...]:
        """Return the methods that method `key` of `family` combines in this study."""
        method = get_method(family, key)
        if method.follow_up_members and self.get_settings(family, key)["use_follow_up"]:
            return method.follow_up_members
        return method.members

    def expand_members(self, family: str, keys: Sequence[str] | None = None) -> list[str]:
        """Return `keys` (default: the study's methods of `family`), each followed by the methods that it combines."""
        keys = getattr(self, family) if keys is None else keys
        nested = ((key, *self.expand_members(family, self.get_members(family, key))) for key in keys)
        return list(dict.fromkeys(itertools.chain.from_iterable(nested)))

    def uses_follow_up(self, classifier: str) -> bool:
        """Return whether `classifier` is fitted to event times, rather than to the outcome at the horizon."""
        keys = self.expand_members("classifiers", [classifier])
        return any(get_method("classifiers", key).uses_follow_up for key in keys)

    def changed(self, **changes: Any) -> Study:
        """Return a validated copy with `changes`. A dictionary for `validation`, `screening` or `data` is merged."""
        values = self.model_dump()
        if "classifiers" in changes:  # an explicit list is complete
            values["follow_up_classifiers"] = ()
        for name, value in changes.items():
            is_merged = name in ("validation", "screening", "data") and isinstance(value, dict)
            values[name] = values[name] | value if is_merged else value
        return Study(**values)

    def to_toml(self) -> str:
        """Return the text of a study file."""
        return tomli_w.dumps(
            self.model_dump(mode="json", exclude_none=True, exclude=None if self.estimators else {"estimators"})
        )


def parse_study(text: str | bytes) -> Study:
    """Return the study in the TOML document `text`."""
    try:
        values = tomllib.loads(text if isinstance(text, str) else text.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"The study file is not TOML in UTF-8: {error}") from None
    if (version := values.pop("format", FORMAT)) not in range(1, FORMAT + 1):
        raise InputError(
            f"The study file has format {version}, and this StrokeLab reads up to format {FORMAT}. "
            "Upgrade StrokeLab to open it."
        )
    return Study(**values)


def load_study(source: str | Path = "quick") -> Study:
    """Return the study for `source`, which is the name of a preset or the path of a study file."""
    path = ASSETS_DIRECTORY / "presets" / f"{source}.toml" if source in PRESETS else Path(source)
    if not path.is_file():
        raise InputError(f"'{source}' is neither a study file nor a preset ({', '.join(PRESETS)}).")
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise InputError(f"'{path.name}' is too large to be a study file. Is it the cohort?", parameter="data")
    return parse_study(path.read_bytes())
