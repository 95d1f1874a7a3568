"""The types of a registry entry, and of the inputs and outputs of the method that it builds."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import numpy as np

Value = bool | int | float | str
Settings = dict[str, Value]

MAX_EXACT_ROWS = 10_000  # quadratic methods are exact up to this many training rows
MAX_SPLINE_COLUMNS = 100  # the fit time of a spline model is cubic in its number of terms
MAX_IMPUTATION_MODEL_ROWS = 20_000


@dataclass(frozen=True)
class Setting:
    """A hyperparameter of a method."""

    name: str
    label: str
    default: Value  # its type is the setting's type
    limits: tuple[float, float] | None = None  # the inclusive range of a numeric setting
    choices: tuple[str, ...] = ()  # the allowed values of a string setting
    grid: tuple[Value, ...] = ()  # the values that the grid tuner evaluates
    search: tuple[float, float] | None = None  # the range for other tuners, which use `grid` if this is None
    log: bool = False  # search on a logarithmic scale


@dataclass(frozen=True)
class Context:
    """The run-time parameters that every method is built with."""

    seed: int = 0
    threads: int = 1
    device: Literal["cpu", "gpu"] = "cpu"
    # For each column of the matrix, 0 if it is numeric and otherwise its number of levels.
    levels: tuple[int, ...] = ()
    horizon: float | None = None  # in years, for a time-to-event model
    max_time: float | None = None  # the latest time that such a model may predict


@dataclass(frozen=True, eq=False)
class Rows:
    """Training rows."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    groups: np.ndarray  # every split of these rows keeps a group in one part
    # For a time-to-event model: a structured array of "event", "duration" and "censoring_group" over all follow-up.
    # `y` and `weights` still refer to the horizon, so rows censored before it are present with weight 0.
    follow_up: np.ndarray | None = None

    @property
    def has_event(self) -> np.ndarray:
        """1 for the rows that the model learns from as events: by the horizon, or with `follow_up` at any time."""
        return self.y if self.follow_up is None else (self.follow_up["event"] == 1).astype(self.y.dtype)


@dataclass(frozen=True)
class Selection:
    kept: tuple[int, ...]  # ascending column indices; never empty
    scores: tuple[float, ...] = ()  # one for each variable, from selectors that rank
    frequency: tuple[float, ...] = ()  # the fraction of bootstrap samples that select each variable
    history: tuple[float, ...] = ()  # best loss after each round, from selectors that search


@dataclass(frozen=True)
class Tuning:
    best: Settings
    history: tuple[float, ...]  # best loss after each round


@dataclass(frozen=True)
class Workload:
    """The size of one classifier's work in a study."""

    cell_count: int  # rows times columns of one fit
    fits_per_core: float
    seconds_per_core: float  # estimated, on the CPU


@dataclass(frozen=True)
class GpuSupport:
    """How a classifier can use a GPU."""

    library: str  # as `devices.find_gpu_obstacle` names it
    # Whether the device "auto" takes a GPU, which must then be faster and as repeatable as the CPU.
    is_preferred: Callable[[Workload], bool]
    cpu_reason: str = "this study is too small to be faster on a GPU"  # shown when it does not
    # Reads the device of a fitted estimator, for a library that can fall back to the CPU by itself.
    get_device: Callable[[Any], str] | None = None


@dataclass(frozen=True, eq=False)
class Method:
    """One registry entry, with the method's capabilities. Numerical libraries are imported inside `build`.

    `build(context, **settings)` returns, by family:

    - selector: `select(rows) -> Selection` on coded rows; with `members`, `combine(selections) -> Selection`
    - imputer: a transformer of coded rows, with `fit_transform` for training rows and `transform` for new rows
    - resampler: an imbalanced-learn sampler of encoded rows, or None
    - classifier: a scikit-learn classifier of encoded rows; with `members`, of one column of probabilities for each
    - tuner: `tune(space, losses) -> Tuning`, where `space` lists `Setting`s and `losses` scores a list of candidates
    """

    key: str
    label: str
    summary: str
    source: str
    build: Callable[..., Any]
    settings: tuple[Setting, ...] = ()
    members: tuple[str, ...] = ()  # methods of the same family whose output this one combines
    follow_up_members: tuple[str, ...] = ()  # replace `members` when the setting "use_follow_up" is true
    uses_follow_up: bool = False  # a time-to-event model, which has `predict_cumulative_incidence`
    # Estimated processor seconds of one fit, from the row count, column count and settings. Used for scheduling.
    cost: Callable[[int, int, Settings], float] = field(default=lambda row_count, column_count, settings: 0.0)
    approximation_note: str = ""  # how the method is approximated on large cohorts, as stated in the results
    max_exact_rows: int = 0  # the training row count above which `approximation_note` applies
    keeps_rows: bool = False  # the fitted method contains training rows
    # Classes in the fitted method that skops does not trust by default and that a model file may contain. Review each
    # class's `__setstate__` before listing it: some libraries unpickle bytes there.
    stored_types: tuple[str, ...] = ()
    imputes_constant: bool = False  # an imputer that gives all missing training values of a column the same value
    # An imputer with `draw_imputations(X, outcome_terms)`, which yields the `imputations` setting's number of tables.
    imputes_from_outcome: bool = False
    drops_rows: bool = False  # an imputer that drops incomplete training rows
    gpu: GpuSupport | None = None
    # The name of the tree-count setting, and `(fitted, X, tree_counts) -> probabilities after each count`.
    staged: tuple[str, Callable[[Any, np.ndarray, Sequence[int]], list[np.ndarray]]] | None = None
    # Returns cheaper settings for the untuned inner fits, which only feed calibration and stacking.
    get_inner_settings: Callable[[Settings], Settings] = dict
    # Fits each built estimator, in place, on its own rows, faster than one at a time.
    fit_together: Callable[[Sequence[Any], Sequence[Rows]], None] | None = None
    # For a regression model, which has an equation: what its exponentiated coefficients are, such as "odds ratio".
    ratio_name: str | None = None
    # Explainers score this fraction of their usual sample count, so that slow classifiers take similar time.
    prediction_budget_fraction: float = 1.0
    # What eli5 can read from the fitted classifier: nothing, global weights, or also per-prediction contributions.
    eli5_support: Literal["none", "weights", "predictions"] = "none"

    @property
    def defaults(self) -> Settings:
        return {setting.name: setting.default for setting in self.settings}


def import_lazily(name: str) -> Callable[..., Any]:
    """Return a proxy for the function `name`, "package.module:function" within `stroke_core.methods`."""

    def call(*arguments: Any, **settings: Any) -> Any:
        return pkgutil.resolve_name(f"{__package__}.{name}")(*arguments, **settings)

    return call


def estimator(name: str, **fixed: Any) -> Callable[..., Any]:
    """Return a `Method.build` function for the scikit-learn estimator `name`, given as "package.module:Class".

    A `name` that starts with a dot is relative to `stroke_core.methods`. The estimator receives the context's seed,
    thread count, levels and times if it has those parameters, then the `fixed` parameters, then the study's settings.
    """

    def build(context: Context, **settings: Value) -> Any:
        instance = pkgutil.resolve_name(f"{__package__}{name}" if name.startswith(".") else name)()
        context_params = {"random_state": context.seed, "n_jobs": context.threads, "levels": context.levels}
        context_params |= {"horizon": context.horizon, "max_time": context.max_time}
        accepted_params = {
            key: context_params[key] for key in context_params.keys() & instance.get_params(deep=False).keys()
        }
        return instance.set_params(**accepted_params | fixed | settings)

    return build
