"""The registry entries of the selectors."""

from stroke_core.methods.declaration import MAX_EXACT_ROWS, Method, Setting, Settings, import_lazily


def _declare_top(default: int) -> Setting:
    return Setting("top", "Variables to keep", default, (1, 10_000))


def _estimate_search_cost(row_count: int, column_count: int, settings: Settings) -> float:
    subset_count = min(int(settings["agents"]) * int(settings["rounds"]), 2 ** min(column_count, 30))
    return (
        0.01
        + 2e-7 * row_count * column_count
        + subset_count * (1e-5 + row_count * (8e-10 + 2e-11 * column_count) + 8e-9 * column_count**2)
    )


_SEARCH_SETTINGS = (
    Setting("agents", "Subsets in each round", 30, (2, 500)),
    Setting("rounds", "Rounds", 60, (1, 1_000)),
    Setting("size_penalty", "Penalty for keeping every variable, as a fraction of the loss", 0.02, (0, 1)),
)

SELECTORS = (
    Method(
        "none",
        "All variables",
        "Keeps every predictor.",
        "Standard practice",
        import_lazily("selectors.consensus:build_passthrough_selector"),
    ),
    Method(
        "gain_ratio",
        "Gain ratio",
        "Ranks variables by the information they give about the outcome, divided by their own entropy.",
        "C4.5: Programs for Machine Learning (1993), with numbers binned as in WEKA",
        import_lazily("selectors.information:build_gain_ratio_selector"),
        settings=(_declare_top(15), Setting("bootstraps", "Bootstrap samples for selection frequency", 0, (0, 1_000))),
        cost=lambda row_count, column_count, settings: (
            column_count * (2e-4 + 1e-7 * row_count) * (1 + 0.12 * int(settings["bootstraps"]))
        ),
    ),
    Method(
        "chi_square",
        "Chi-square",
        "Ranks variables by Pearson's chi-square statistic against the outcome.",
        "Pearson's test, with numbers binned as in WEKA",
        import_lazily("selectors.information:build_chi_square_selector"),
        settings=(_declare_top(8),),
        cost=lambda row_count, column_count, settings: column_count * (2e-4 + 1e-7 * row_count),
    ),
    Method(
        "best_first",
        "Best-first search",
        "Searches for variables that are associated with the outcome and not redundant with one another.",
        "Correlation-based Feature Selection for Machine Learning (1999), as in WEKA",
        import_lazily("selectors.best_first:build_best_first_selector"),
        cost=lambda row_count, column_count, settings: column_count * (5e-4 + 5e-8 * row_count),
    ),
    Method(
        "pearson",
        "Pearson correlation",
        "Ranks variables by the size of their correlation with the outcome.",
        "Pearson's correlation coefficient",
        import_lazily("selectors.rankers:build_pearson_selector"),
        settings=(_declare_top(7),),
        cost=lambda row_count, column_count, settings: column_count * (3e-5 + 1e-8 * row_count),
    ),
    Method(
        "mutual_information",
        "Mutual information",
        "Ranks variables by their mutual information with the outcome, which captures nonlinear associations.",
        "Mutual Information between Discrete and Continuous Data Sets (2014); scikit-learn",
        import_lazily("selectors.rankers:build_mutual_information_selector"),
        settings=(_declare_top(7),),
        cost=lambda row_count, column_count, settings: (
            column_count * (1e-6 * min(row_count, MAX_EXACT_ROWS) + 5e-8 * row_count)
        ),
        approximation_note="Mutual information was computed on quantile bins, not estimated from nearest neighbours.",
        max_exact_rows=MAX_EXACT_ROWS,
    ),
    Method(
        "pso",
        "Particle swarm",
        "Searches for the subset with which a logistic model has the lowest inner-fold log loss.",
        "A discrete binary version of the particle swarm algorithm (1997)",
        import_lazily("selectors.wrappers:build_swarm_selector"),
        settings=_SEARCH_SETTINGS,
        cost=_estimate_search_cost,
    ),
    Method(
        "harris_hawks",
        "Harris Hawks",
        "Searches for the same subset by exploring widely at first, then closing in on the best.",
        "Harris hawks optimization: Algorithm and applications (2019)",
        import_lazily("selectors.wrappers:build_hawks_selector"),
        settings=_SEARCH_SETTINGS,
        cost=_estimate_search_cost,
    ),
    Method(
        "consensus",
        "Consensus",
        "Keeps what most of Pearson, mutual information, particle swarm and Harris Hawks keep.",
        "Multiple Explainable Approaches to Predict the Risk of Stroke Using Artificial Intelligence",
        import_lazily("selectors.consensus:build_consensus_selector"),
        settings=(Setting("votes", "Selectors that must agree", 3, (1, 4)),),
        members=("pearson", "mutual_information", "pso", "harris_hawks"),
    ),
    Method(
        "catboost",
        "CatBoost importance",
        "Ranks variables by how much a CatBoost model's predictions depend on them.",
        "CatBoost: unbiased boosting with categorical features (2018)",
        import_lazily("selectors.rankers:build_catboost_selector"),
        settings=(_declare_top(8),),
        cost=lambda row_count, column_count, settings: 0.1 + row_count * (1.5e-5 + 9e-7 * column_count),
    ),
)
