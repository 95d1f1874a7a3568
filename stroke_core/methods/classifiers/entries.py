"""The registry entries of the classifiers in display order. Tree models and networks are declared separately."""

from stroke_core.methods.classifiers.tree_entries import TREE_MODELS
from stroke_core.methods.declaration import (
    MAX_EXACT_ROWS,
    MAX_SPLINE_COLUMNS,
    Method,
    Setting,
    Settings,
    estimator,
    import_lazily,
)
from stroke_core.methods.networks.entries import ANN, DNN

_C = Setting("C", "Inverse penalty (C)", 1.0, (1e-6, 1e6), grid=(0.01, 0.1, 1.0, 10.0), search=(1e-3, 100), log=True)
_BALANCED = Setting("balanced", "Give both outcomes the same total weight", True)
_GAMMA = Setting("gamma", "Kernel coefficient gamma (0 for automatic)", 0.0, (0, 1_000), search=(1e-3, 1), log=True)
_SAMPLING_NOTE = f"The model was fitted on a stratified random sample of {MAX_EXACT_ROWS:,} training rows."
_NEIGHBOURS = Setting("n_neighbors", "Neighbours", 5, (1, 1_000), grid=(5, 15, 45, 135), search=(3, 200), log=True)


def _estimate_neighbours_cost(row_count: int, column_count: int, settings: Settings) -> float:
    """Estimate processor seconds, which the search for the held-out rows' neighbours dominates."""
    return 0.004 + row_count * min(row_count, MAX_EXACT_ROWS) * (5e-10 + 1e-11 * column_count)


def _estimate_spline_cost(row_count: int, column_count: int, settings: Settings) -> float:
    term_count = column_count + (int(settings["n_knots"]) - 2) * min(
        column_count / 3, MAX_SPLINE_COLUMNS
    )  # most columns are indicators
    return 0.005 + row_count * term_count * (2e-8 + 1.5e-10 * term_count) + 3e-10 * term_count**3


def _declare_kernel_svm(kernel: str, label: str, summary: str) -> Method:
    return Method(
        f"svm_{kernel}",
        label,
        summary,
        "Support-Vector Networks (1995); scikit-learn",
        estimator(".classifiers.svm:KernelSVM", kernel=kernel),
        settings=(_C, _GAMMA, _BALANCED),
        cost=lambda row_count, column_count, settings: (
            0.005 + min(row_count, MAX_EXACT_ROWS) ** 2 * (1.4e-8 + 7e-11 * column_count)
        ),
        approximation_note=_SAMPLING_NOTE,
        max_exact_rows=MAX_EXACT_ROWS,
        keeps_rows=True,
        prediction_budget_fraction=0.1,
    )


def _declare_stack(key: str, label: str, summary: str, *members: str) -> Method:
    return Method(
        key,
        label,
        summary,
        "Multiple Explainable Approaches to Predict the Risk of Stroke Using Artificial Intelligence",
        import_lazily("classifiers.linear:build_stack_combiner"),
        # Risks of a rare outcome differ little, so the usual penalty of 1 would flatten them to nearly one value.
        settings=(Setting("C", "Inverse penalty (C)", 100.0, (1e-6, 1e6)),),
        members=members,
        prediction_budget_fraction=0.1,
        cost=lambda row_count, column_count, settings: 0.003 + 1e-6 * row_count,
    )


CLASSIFIERS = (
    Method(
        "logistic",
        "Logistic regression",
        "Models the log odds as linear in the predictors, with a weak ridge penalty.",
        "scikit-learn",
        import_lazily("classifiers.linear:build_logistic"),
        settings=(_C,),
        cost=lambda row_count, column_count, settings: 0.004 + row_count * (1e-7 + 2.7e-8 * column_count),
        eli5_support="predictions",
        ratio_name="odds ratio",
    ),
    Method(
        "spline_logistic",
        "Spline logistic regression",
        f"Logistic regression with penalised natural cubic splines for up to {MAX_SPLINE_COLUMNS} numeric predictors.",
        "Generalized Additive Models: An Introduction with R (2017)",
        estimator(".classifiers.splines:SplineLogistic"),
        settings=(Setting("n_knots", "Knots per numeric predictor", 5, (3, 12), grid=(3, 5, 7), search=(3, 8)),),
        cost=_estimate_spline_cost,
        ratio_name="odds ratio",
    ),
    Method(
        "naive_bayes",
        "Naive Bayes",
        "Treats the variables as independent and Gaussian within each outcome.",
        "scikit-learn",
        estimator("sklearn.naive_bayes:GaussianNB"),
        settings=(
            Setting(
                "var_smoothing",
                "Variance added, as a fraction of the largest",
                0.01,  # with scikit-learn's 1e-9, one level that no stroke has drives every risk to 0 or 1
                (1e-12, 10),
                grid=(1e-9, 1e-3, 0.1, 1.0),
                search=(1e-9, 1),
                log=True,
            ),
        ),
        cost=lambda row_count, column_count, settings: 0.002 + 1.5e-8 * row_count * column_count,
    ),
    Method(
        "knn",
        "k-nearest neighbours",
        "Predicts the proportion of events among the most similar training patients.",
        "Nearest neighbor pattern classification (1967); scikit-learn",
        estimator(".classifiers.neighbours:NearestNeighbours"),
        settings=(_NEIGHBOURS,),
        cost=_estimate_neighbours_cost,
        approximation_note=_SAMPLING_NOTE,
        max_exact_rows=MAX_EXACT_ROWS,
        keeps_rows=True,
        prediction_budget_fraction=0.2,
    ),
    Method(
        "fuzzy_knn",
        "Fuzzy k-nearest neighbours",
        "Averages the neighbours' graded membership of each outcome, the nearest counting most.",
        "A fuzzy K-nearest neighbor algorithm (1985)",
        estimator(".classifiers.neighbours:FuzzyNeighbours"),
        settings=(_NEIGHBOURS,),
        cost=lambda row_count, column_count, settings: (
            _estimate_neighbours_cost(row_count, column_count, settings)
            + 4 * _estimate_neighbours_cost(min(row_count, MAX_EXACT_ROWS), column_count, settings)
        ),
        approximation_note=_SAMPLING_NOTE,
        max_exact_rows=MAX_EXACT_ROWS,
        keeps_rows=True,
        prediction_budget_fraction=0.2,
    ),
    Method(
        "svm_linear",
        "Linear SVM",
        "Separates the outcomes by the maximum-margin hyperplane.",
        "LIBLINEAR: A Library for Large Linear Classification (2008); scikit-learn",
        estimator(".classifiers.svm:LinearSVM"),
        settings=(_C, _BALANCED),
        cost=lambda row_count, column_count, settings: 0.002 + 1.3e-7 * row_count * column_count,
    ),
    _declare_kernel_svm("sigmoid", "Sigmoid SVM", "A support vector machine with a sigmoid kernel."),
    _declare_kernel_svm("rbf", "Radial SVM", "A support vector machine with a radial basis function kernel."),
    *TREE_MODELS,
    ANN,
    DNN,
    Method(
        "logistic_adaboost",
        "Logistic-AB",
        "Uses logistic regression or AdaBoost, whichever is more accurate in the patient's band of logistic risk.",
        "Stroke Risk Assessment Decision-Making Using a Machine Learning Model: Logistic-AdaBoost",
        estimator(".classifiers.logistic_adaboost:LogisticAdaBoost"),
        settings=(_C, Setting("n_estimators", "Trees", 50, (1, 5_000), grid=(50, 150), search=(20, 300), log=True)),
        cost=lambda row_count, column_count, settings: (
            3.2 * int(settings["n_estimators"]) * (1e-3 + row_count * (3e-7 + 2e-8 * column_count))
        ),
        prediction_budget_fraction=0.3,
    ),
    _declare_stack(
        "stack_1",
        "Stack 1",
        "Combines logistic regression, a tree, a forest and nearest neighbours by logistic regression.",
        *("logistic", "decision_tree", "random_forest", "knn"),
    ),
    _declare_stack(
        "stack_2",
        "Stack 2",
        "Combines AdaBoost, CatBoost, LightGBM and XGBoost by logistic regression.",
        *("adaboost", "catboost", "lightgbm", "xgboost"),
    ),
    _declare_stack(
        "final_stack", "Final stack", "Combines the two stacks by logistic regression.", "stack_1", "stack_2"
    ),
    Method(
        "auto",
        "Auto",
        "Blends a spline model with shallow boosting, as Cox models if there is follow-up. A strong default choice.",
        "StrokeLab",
        import_lazily("classifiers.soft_voting:build_soft_voting"),
        settings=(Setting("use_follow_up", "Use follow-up times if the cohort has them", True),),
        follow_up_members=("spline_cox", "boosted_cox"),
        members=("spline_logistic", "catboost"),
        cost=lambda row_count, column_count, settings: 0.001 + 2e-7 * row_count,
    ),
)
