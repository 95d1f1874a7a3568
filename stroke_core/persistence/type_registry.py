"""Stable ids for our classes in model files, and stored names for their attributes.

An id never changes. Those of format 1 are the dotted paths that the classes had then.
"""

from dataclasses import dataclass, field
from typing import Any

from stroke_core.methods.registry import REGISTRY


@dataclass(frozen=True)
class StoredType:
    type_id: str
    path: str = ""  # the class's dotted path, where that differs from `type_id`
    renamed_attributes: dict[str, str] = field(default_factory=dict)  # stored name to current name

    @property
    def current_path(self) -> str:
        return self.path or self.type_id


_ROW_LIMIT = {"most_rows": "max_rows"}
_RANGE = {"lowest_": "minimum_", "highest_": "maximum_"}
STORED_TYPES = (
    StoredType("stroke_core.training.model.Stack", "stroke_core.training.model.StackedClassifier"),
    StoredType(
        "stroke_core.training.preparation.Preparation",
        "stroke_core.training.preprocessor.Preprocessor",
        {"origins": "source_column_indices"},
    ),
    StoredType(
        "stroke_core.methods.classifiers.blend.Blend", "stroke_core.methods.classifiers.soft_voting.SoftVotingCombiner"
    ),
    StoredType("stroke_core.methods.classifiers.logistic_adaboost.LogisticAdaBoost"),
    StoredType("stroke_core.methods.classifiers.neighbours.FuzzyNeighbours", renamed_attributes=_ROW_LIMIT),
    StoredType("stroke_core.methods.classifiers.neighbours.NearestNeighbours", renamed_attributes=_ROW_LIMIT),
    StoredType("stroke_core.methods.classifiers.splines.SplineLogistic", renamed_attributes=_RANGE),
    StoredType("stroke_core.methods.classifiers.svm.KernelSVM", renamed_attributes=_ROW_LIMIT),
    StoredType("stroke_core.methods.classifiers.svm.LinearSVM"),
    StoredType("stroke_core.methods.classifiers.trees.AdaBoost"),
    StoredType("stroke_core.methods.classifiers.trees.Forest"),
    StoredType("stroke_core.methods.classifiers.trees.ForestTree"),
    StoredType("stroke_core.methods.imputers.fills.HotDeckImputer"),
    StoredType(
        "stroke_core.methods.imputers.fills.TypicalImputer", "stroke_core.methods.imputers.fills.CentralValueImputer"
    ),
    StoredType("stroke_core.methods.imputers.predictive.ChainedImputer", renamed_attributes=_RANGE),
    StoredType("stroke_core.methods.imputers.predictive.NeighbourImputer", renamed_attributes=_RANGE | _ROW_LIMIT),
    StoredType("stroke_core.methods.imputers.matching.MatchingImputer"),
    StoredType("stroke_core.methods.pooling.AveragedClassifier"),
    StoredType("stroke_core.methods.networks.classifier.NetworkClassifier"),
    StoredType("stroke_core.methods.survival.boosted.BoostedCox"),
    StoredType("stroke_core.methods.survival.linear.CauseSpecificCox"),
    StoredType("stroke_core.methods.survival.linear.FineGray"),
    StoredType("stroke_core.methods.survival.splines.SplineCox"),
)
# skops itself trusts plain data and scikit-learn's public estimators.
_LIBRARY_TYPES = (
    "sklearn.tree._tree.Tree",  # its indices are checked after loading
    "collections.OrderedDict",
    "numpy.dtype",
)
_TYPES_BY_ID = {stored_type.type_id: stored_type for stored_type in STORED_TYPES}
_TYPES_BY_PATH = {stored_type.current_path: stored_type for stored_type in STORED_TYPES}


def list_trusted_types() -> list[str]:
    """Return the dotted paths of the classes that a model file may hold, beyond those that skops trusts."""
    declared = (path for methods in REGISTRY.values() for method in methods.values() for path in method.stored_types)
    return [*_TYPES_BY_PATH, *_LIBRARY_TYPES, *declared]


def translate_to_id(node: dict[str, Any]) -> dict[str, Any]:
    """Give a node of skops's schema its type id and stored attribute names."""
    if stored_type := _TYPES_BY_PATH.get(_get_node_type(node)):
        attributes = {current: stored for stored, current in stored_type.renamed_attributes.items()}
        _translate_node(node, stored_type.type_id, attributes)
    return node


def translate_to_path(node: dict[str, Any]) -> dict[str, Any]:
    """Give a node of skops's schema its class's current path and attribute names."""
    if stored_type := _TYPES_BY_ID.get(_get_node_type(node)):
        _translate_node(node, stored_type.current_path, stored_type.renamed_attributes)
    return node


def _get_node_type(node: dict[str, Any]) -> str:
    return f"{node.get('__module__')}.{node.get('__class__')}"


def _translate_node(node: dict[str, Any], dotted_name: str, attribute_names: dict[str, str]) -> None:
    node["__module__"], _, node["__class__"] = dotted_name.rpartition(".")
    if attribute_names:
        state = node["content"]
        state["content"] = {attribute_names.get(name, name): value for name, value in state["content"].items()}
