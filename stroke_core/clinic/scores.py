"""The published stroke scores, which are equation files in `assets/scores`."""

from stroke_core.clinic.equation.files import EQUATION_SUFFIX, parse_equation
from stroke_core.clinic.equation.predictor import EquationPredictor
from stroke_core.paths import ASSETS_DIRECTORY


def _load_score(key: str) -> EquationPredictor:
    path = ASSETS_DIRECTORY / "scores" / f"{key}{EQUATION_SUFFIX}"
    return EquationPredictor(parse_equation(path.read_bytes(), path.name))


SCORES = {key: _load_score(key) for key in ("framingham-2017", "prevent-stroke", "chs-2002", "cha2ds2-vasc")}
