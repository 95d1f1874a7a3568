"""The explanation methods, in the order in which they are computed and shown."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np

from stroke_core.explain import alibi, anchors, eli5, lime, qlattice, shap
from stroke_core.explain.explainer import Explainer, ModelContext, PatientContext
from stroke_core.explain.records import Attribution


class ShapExplainer(Explainer):
    label, question = "SHAP", "How is the risk shared out?"
    global_type, local_type = shap.GlobalShapExplanation, shap.LocalShapExplanation
    engines: ClassVar[Mapping[str, Callable]] = {"shap": shap.explain_with_shap_library}

    def explain_model(self, context: ModelContext) -> shap.GlobalShapExplanation:
        return shap.explain_shap_globally(self.background)

    def explain_patient(self, patient: np.ndarray, context: PatientContext) -> shap.LocalShapExplanation:
        return shap.explain_shap_locally(self.background, patient)


class LimeExplainer(Explainer):
    label, question = "LIME", "What matters near this person?"
    global_type, local_type = lime.GlobalLimeExplanation, lime.LocalLimeExplanation

    def explain_model(self, context: ModelContext) -> lime.GlobalLimeExplanation:
        return lime.explain_lime_globally(self.background)

    def explain_patient(self, patient: np.ndarray, context: PatientContext) -> lime.LocalLimeExplanation:
        return lime.explain_lime_locally(self.background, patient, context.columns)


class AnchorsExplainer(Explainer):
    label, question = "Anchors", "What settles the answer?"
    global_type, local_type = anchors.GlobalAnchorsExplanation, anchors.Anchor
    engines: ClassVar[Mapping[str, Callable]] = {"alibi": alibi.explain_with_alibi}

    @cached_property
    def _search(self) -> anchors.AnchorSearch:
        return anchors.AnchorSearch(self.background)

    def explain_model(self, context: ModelContext) -> anchors.GlobalAnchorsExplanation:
        cases, controls = (np.flatnonzero((context.cohort.y == y) & ~context.cohort.is_censored) for y in (1, 0))
        return anchors.explain_anchors_globally(self.background, self._search, cases, controls)

    def explain_patient(self, patient: np.ndarray, context: PatientContext) -> anchors.Anchor:
        return self._search.explain(patient).reformat_rule(context.columns)


class Eli5Explainer(Explainer):
    label, question = "ELI5", "What do the weights add up to?"
    global_type, local_type = eli5.GlobalEli5Explanation, eli5.LocalEli5Explanation

    @cached_property
    def _tables(self) -> eli5.Eli5Tables:
        return eli5.Eli5Tables(self.background)

    def explain_model(self, context: ModelContext) -> eli5.GlobalEli5Explanation:
        return eli5.explain_eli5_globally(self.background.model, context.get_held_out_fit())

    def explain_patient(self, patient: np.ndarray, context: PatientContext) -> eli5.LocalEli5Explanation:
        return self._tables.explain(patient)


class QLatticeExplainer(Explainer):
    label, question = "QLattice", "What does a short formula say?"
    global_type, local_type = qlattice.GlobalQLatticeExplanation, Attribution
    uses_global_explanation = True

    def explain_model(self, context: ModelContext) -> qlattice.GlobalQLatticeExplanation:
        return qlattice.explain_qlattice_globally(context.get_held_out_fit())

    def explain_patient(self, patient: np.ndarray, context: PatientContext) -> Attribution:
        return qlattice.explain_qlattice_locally(context.get_global_explanation(), self.background.key_by_name(patient))


EXPLAINERS: dict[str, type[Explainer]] = {
    "shap": ShapExplainer,
    "lime": LimeExplainer,
    "anchors": AnchorsExplainer,
    "eli5": Eli5Explainer,
    "qlattice": QLatticeExplainer,
}
EXPLAINER_LABELS = {key: explainer.label for key, explainer in EXPLAINERS.items()}
