"""The registry entries of the time-to-event models."""

from stroke_core.methods.declaration import MAX_SPLINE_COLUMNS, Method, Setting, Settings, estimator

_PENALTY = Setting(
    "penalty", "Ridge penalty (0 for none)", 0.1, (0, 1e6), grid=(0.1, 1.0, 10.0, 100.0), search=(0.01, 1e3), log=True
)


def _estimate_linear_cost(row_count: int, column_count: float, settings: Settings) -> float:
    return 0.015 + row_count * (1.5e-6 + 6e-8 * column_count + 4e-10 * column_count**2) + 2e-9 * column_count**3


def _estimate_spline_cost(row_count: int, column_count: int, settings: Settings) -> float:
    term_count = column_count + (int(settings["n_knots"]) - 2) * min(column_count / 3, MAX_SPLINE_COLUMNS)
    return 1.5 * _estimate_linear_cost(row_count, term_count, settings)


SURVIVAL_MODELS = (
    Method(
        "cox",
        "Cox regression",
        "Cause-specific proportional hazards for the outcome and for death. Needs follow-up times, and uses them all.",
        "The Analysis of Failure Times in the Presence of Competing Risks (1978)",
        estimator(".survival.linear:CauseSpecificCox"),
        settings=(_PENALTY,),
        cost=_estimate_linear_cost,
        uses_follow_up=True,
        ratio_name="hazard ratio",
    ),
    Method(
        "spline_cox",
        "Spline Cox regression",
        "Cause-specific Cox regression with smooth curves and learned penalties. Needs follow-up times.",
        "Generalized Additive Models: An Introduction with R (2017)",
        estimator(".survival.splines:SplineCox"),
        settings=(Setting("n_knots", "Knots per numeric predictor", 5, (3, 12), grid=(3, 5, 7), search=(3, 8)),),
        cost=_estimate_spline_cost,
        uses_follow_up=True,
        ratio_name="hazard ratio",
    ),
    Method(
        "boosted_cox",
        "Boosted Cox",
        "Cause-specific hazards from shallow gradient-boosted trees. Needs follow-up times.",
        "XGBoost: A Scalable Tree Boosting System (2016)",
        estimator(".survival.boosted:BoostedCox"),
        settings=(
            Setting("n_estimators", "Trees", 150, (1, 10_000), grid=(75, 150, 300), search=(50, 600), log=True),
            Setting("max_depth", "Maximum depth", 2, (1, 16), grid=(1, 2, 3), search=(1, 5)),
            Setting("learning_rate", "Learning rate", 0.05, (1e-4, 1), search=(0.01, 0.3), log=True),
        ),
        cost=lambda row_count, column_count, settings: (
            0.02 + int(settings["n_estimators"]) * (4e-4 + row_count * (1.2e-7 + 3e-9 * column_count))
        ),
        stored_types=("xgboost.core.Booster", "xgboost.sklearn.XGBRegressor"),
        uses_follow_up=True,
        prediction_budget_fraction=0.5,
    ),
    Method(
        "fine_gray",
        "Fine–Gray regression",
        "Proportional subdistribution hazards: one model of the cumulative incidence. Needs follow-up times.",
        "A Proportional Hazards Model for the Subdistribution of a Competing Risk (1999)",
        estimator(".survival.linear:FineGray"),
        settings=(_PENALTY,),
        cost=_estimate_linear_cost,
        uses_follow_up=True,
        ratio_name="subdistribution hazard ratio",
    ),
)
