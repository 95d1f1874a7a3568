"""A QLattice formula in the variables' own units. It is evaluated and printed without feyn."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from stroke_core.cohort.schema import Column
from stroke_core.explain.records import Record

Operation = Literal["input", "add", "multiply", "tanh", "gaussian"]
_FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "add": np.add,
    "multiply": np.multiply,
    "tanh": np.tanh,
    "gaussian": lambda *values: np.exp(-2 * sum(value**2 for value in values)),
}


class Node(Record):
    """`weight * operation(children) + offset`. An input is a number, or 1 for a level and otherwise 0."""

    operation: Operation
    children: tuple[Node, ...] = ()
    column_index: int = -1  # an input's index among the formula's columns
    level: int | None = None
    weight: float = 1.0
    offset: float = 0.0

    def evaluate(self, X: np.ndarray) -> np.ndarray:
        """Return the node's value for each row of `X`, which has no missing values."""
        if self.operation != "input":
            inner = _FUNCTIONS[self.operation](*(child.evaluate(X) for child in self.children))
        elif self.level is None:
            inner = X[:, self.column_index]
        else:
            inner = X[:, self.column_index] == self.level
        return self.weight * inner + self.offset

    def rescale(self, weight: float, offset: float) -> Node:
        """Return the node for `weight * self + offset`."""
        return self.model_copy(
            update={"weight": float(weight * self.weight), "offset": float(weight * self.offset + offset)}
        )

    def get_input_name(self, columns: tuple[Column, ...]) -> str:
        """Return the label of an input node, given the formula's `columns`."""
        column = columns[self.column_index]
        return column.title if self.level is None else f"{column.label}: {column.levels[self.level]}"


class Formula(Record):
    columns: tuple[Column, ...]  # only those that it uses
    log_odds: Node

    def predict_risk(self, X: np.ndarray) -> np.ndarray:
        """Return the risk for each row of `X`, which has the formula's columns and no missing values."""
        return np.exp(-np.logaddexp(0, -self.log_odds.evaluate(X)))

    @property
    def text(self) -> str:
        """The log-odds, with each variable in square brackets."""
        return _format_node(self.log_odds, self.columns)


def _expand_terms(node: Node, columns: tuple[Column, ...]) -> dict[str, float]:
    """Return `node` as a sum: the coefficient of each term, with the key "" for the constant."""
    inner = [_format_node(child, columns) for child in node.children]
    terms: dict[str, float] = {}
    if node.operation == "add":
        for child in node.children:
            for term, coefficient in _expand_terms(child, columns).items():
                terms[term] = terms.get(term, 0) + coefficient
    elif node.operation == "input":
        terms[f"[{node.get_input_name(columns)}]"] = 1
    elif node.operation == "multiply":
        terms[" × ".join(f"({factor})" for factor in inner)] = 1
    elif node.operation == "tanh":
        terms[f"tanh({inner[0]})"] = 1
    else:
        terms[f"exp({' '.join(f'− 2 × ({part})²' for part in inner)})".replace("(− ", "(−", 1)] = 1
    constant = node.weight * terms.pop("", 0) + node.offset
    return {term: node.weight * coefficient for term, coefficient in terms.items()} | {"": constant}


def _format_node(node: Node, columns: tuple[Column, ...]) -> str:
    text = ""
    for term, coefficient in _expand_terms(node, columns).items():
        size = np.format_float_positional(abs(coefficient), precision=4, fractional=False, trim="-")
        if coefficient:
            text += f" {'−' if coefficient < 0 else '+'} " + (term if term and size == "1" else f"{size} × {term}")
    text = text.removesuffix(" × ")
    return "−" + text[3:] if text.startswith(" −") else text[3:] or "0"
