"""The QLattice search. It runs in the qlattice engine."""

import logging
from typing import Any

import pandas as pd

logging.getLogger("feyn").setLevel(logging.WARNING)  # before the import, which logs
import feyn  # noqa: E402

_MAX_EDGE_COUNT = 10
_STEPS = 5_000  # of gradient descent, for each candidate in each epoch
_FINALIST_COUNT = 30
_REFINEMENT_COUNT = 6
# feyn clips the arguments of its other functions, so their printed formula would not be the one that was fitted.
FUNCTIONS = ["add", "multiply", "tanh", "gaussian"]


def search(_ask: object, columns: dict[str, list], epochs: int) -> list[dict[str, Any]]:
    """Return feyn's best model of "outcome" in `columns` after `epochs`. More threads would not be reproducible."""
    table = pd.DataFrame(columns)
    lattice, models = feyn.QLattice(random_seed=0), []
    lattice.update_priors(feyn.tools.estimate_priors(table, "outcome"))
    kinds = dict.fromkeys(table.columns, "f") | {"outcome": "b"}
    for _ in range(epochs):
        models += lattice.sample_models(table, "outcome", "classification", kinds, _MAX_EDGE_COUNT, None, FUNCTIONS)
        models = feyn.fit_models(models, table, criterion="bic", n_samples=_STEPS, threads=1)
        models = feyn.prune_models(models)
        lattice.update(models)
    finalists = models[:_FINALIST_COUNT]
    for _ in range(_REFINEMENT_COUNT):
        finalists = feyn.fit_models(finalists, table, criterion="bic", threads=1)
    return serialize_model(finalists[0])


def serialize_model(model: Any) -> list[dict[str, Any]]:
    """Return the nodes of `model`, the output first. A node refers to its children by index."""
    return [
        {
            "function": element.fname,
            "name": str(element.name),
            "children": list(element.children),
            "settings": {key: float(value) for key, value in element.params.items()},
        }
        for element in (model[index] for index in range(len(model)))
    ]
