"""What a run records besides its results. Lists of runs read it, so this imports nothing heavy."""

from typing import Literal

from pydantic import BaseModel


class AddedValueTest(BaseModel):
    """The test that the added predictors' coefficients are 0, in a logistic regression on all candidates."""

    method: Literal["likelihood_ratio", "wald"]
    p_value: float
    degrees_of_freedom: int
    imputation_count: int = 0
    is_penalized: bool = False
