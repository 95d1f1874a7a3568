"""The registry entries of the tree models. Settings have their libraries' names, and 0 means no limit."""

from stroke_core.methods.declaration import GpuSupport, Method, Setting, Settings, estimator, import_lazily

_MIN_XGBOOST_GPU_CELLS = 5_000_000


def _declare_tree_count(default: int, name: str = "n_estimators") -> Setting:
    grid = (default // 2, default, default * 2)
    return Setting(name, "Trees", default, (1, 10_000), grid=grid, search=(default // 2, default * 4), log=True)


def _declare_learning_rate(default: float, label: str = "Learning rate", minimum: float = 1e-4) -> Setting:
    grid = (round(default / 3, 3), default)
    limits = (minimum, max(1, 2 * default))
    return Setting("learning_rate", label, default, limits, grid=grid, search=(0.01, max(0.3, default)), log=True)


def _declare_max_depth(default: int, grid: tuple[int, ...] = ()) -> Setting:
    search = (min(grid), max(grid)) if grid else None
    return Setting("max_depth", "Maximum depth (0 for no limit)", default, (0, 1_000), grid=grid, search=search)


def _declare_leaf_size(default: int, name: str = "min_samples_leaf") -> Setting:
    return Setting(name, "Minimum rows per leaf", default, (1, 10_000), grid=(5, 20, 80), search=(1, 100), log=True)


_SPLIT = Setting("min_samples_split", "Minimum rows to split", 2, (2, 10_000))
_CRITERION = Setting("criterion", "Split criterion", "gini", choices=("gini", "entropy"))
_SKLEARN_STAGES = ("n_estimators", import_lazily("classifiers.trees:predict_boosted_stages"))


def _estimate_forest_cost(row_count: int, column_count: int, settings: Settings) -> float:
    sample_count = min(row_count, int(settings["max_samples"]) or row_count)
    feature_count = int(settings["max_features"]) or column_count**0.5
    return int(settings["n_estimators"]) * (5e-4 + 1.5e-7 * sample_count * feature_count + 1e-8 * row_count)


def _limit_inner_trees(settings: Settings) -> Settings:
    tree_count = int(settings["n_estimators"])
    return settings | {"n_estimators": min(tree_count, int(settings["max_inner_trees"]) or tree_count)}


def _estimate_catboost_cost(row_count: int, column_count: int, settings: Settings) -> float:
    depth = int(settings["depth"])
    histograms = 1.2e-8 * 2**depth * column_count * int(settings["border_count"]) / 8
    seconds_per_row = 1.5e-8 + 4.5e-9 * int(settings["leaf_estimation_iterations"]) + 6e-10 * depth * column_count
    return 0.02 + int(settings["iterations"]) * (1e-4 + histograms + row_count * seconds_per_row)


TREE_MODELS = (
    Method(
        "decision_tree",
        "Decision tree",
        "Partitions the patients by recursive binary splits.",
        "Classification and Regression Trees (1984); scikit-learn",
        import_lazily("classifiers.trees:build_decision_tree"),
        settings=(
            _CRITERION,
            _declare_max_depth(0, (2, 4, 8)),
            Setting("max_features", "Columns tried at each split", "all", choices=("all", "sqrt", "log2")),
            _SPLIT,
            _declare_leaf_size(1),
        ),
        cost=lambda row_count, column_count, settings: 0.002 + 2e-7 * row_count * column_count,
        eli5_support="predictions",
    ),
    Method(
        "random_forest",
        "Random forest",
        "Averages many trees, each grown on a random sample of rows and columns.",
        "Random Forests (2001); scikit-learn",
        import_lazily("classifiers.trees:build_random_forest"),
        settings=(
            _declare_tree_count(100),
            _CRITERION,
            _declare_max_depth(0),
            Setting("max_features", "Columns tried at each split (0 for the square root)", 0, (0, 10_000)),
            _SPLIT,
            _declare_leaf_size(10),
            Setting("max_samples", "Maximum rows per tree (0 for no limit)", 20_000, (0, 100_000_000)),
            Setting("max_inner_trees", "Maximum trees in inner folds (0 for no limit)", 200, (0, 10_000)),
        ),
        get_inner_settings=_limit_inner_trees,
        cost=_estimate_forest_cost,
        staged=("n_estimators", import_lazily("classifiers.trees:predict_forest_stages")),
        prediction_budget_fraction=0.3,
        eli5_support="predictions",
    ),
    Method(
        "adaboost",
        "AdaBoost",
        "Sums decision stumps, each fitted with more weight on the patients that earlier ones misclassified.",
        "A Decision-Theoretic Generalization of On-Line Learning and an Application to Boosting (1997); scikit-learn",
        estimator(".classifiers.trees:AdaBoost"),
        settings=(_declare_tree_count(50), _declare_learning_rate(1.0)),
        cost=lambda row_count, column_count, settings: (
            int(settings["n_estimators"]) * (2e-4 + row_count * (2e-8 + 5e-9 * column_count))
        ),
        staged=_SKLEARN_STAGES,
        prediction_budget_fraction=0.3,
        eli5_support="weights",
    ),
    Method(
        "gradient_boosting",
        "Gradient boosting",
        "Sums shallow trees, each fitted to the residuals of the earlier ones.",
        "Greedy Function Approximation: A Gradient Boosting Machine (2001); scikit-learn",
        import_lazily("classifiers.trees:build_gradient_boosting"),
        settings=(
            _declare_tree_count(100),
            _declare_learning_rate(0.1),
            _declare_max_depth(3, (2, 3)),
            Setting("min_samples_leaf", "Minimum rows per leaf", 1, (1, 10_000)),
            Setting("subsample", "Fraction of rows per tree", 1.0, (0.05, 1)),
        ),
        cost=lambda row_count, column_count, settings: (
            int(settings["n_estimators"])
            * (6e-4 + 2e-8 * row_count * column_count * min(int(settings["max_depth"]) or 12, 12))
        ),
        staged=_SKLEARN_STAGES,
        eli5_support="predictions",
    ),
    Method(
        "xgboost",
        "XGBoost",
        "Gradient boosting with penalised trees, grown level by level.",
        "XGBoost: A Scalable Tree Boosting System (2016)",
        import_lazily("classifiers.boosters:build_xgboost"),
        settings=(
            _declare_tree_count(100),
            _declare_learning_rate(0.3),
            _declare_max_depth(6, (2, 4, 6)),
            Setting("min_child_weight", "Minimum weight per leaf", 1.0, (0, 10_000), search=(1, 30), log=True),
            Setting("gamma", "Minimum gain to split", 0.0, (0, 1_000)),
            Setting("colsample_bytree", "Fraction of columns per tree", 1.0, (0.05, 1), search=(0.3, 1)),
            Setting("subsample", "Fraction of rows per tree", 1.0, (0.05, 1)),
            Setting("reg_lambda", "Ridge penalty", 1.0, (0, 10_000)),
        ),
        cost=lambda row_count, column_count, settings: (
            int(settings["n_estimators"]) * (4e-4 + row_count * (6e-8 + 3e-9 * column_count))
        ),
        gpu=GpuSupport(
            "xgboost",
            lambda workload: workload.cell_count >= _MIN_XGBOOST_GPU_CELLS,
            get_device=import_lazily("classifiers.boosters:get_xgboost_device"),
        ),
        staged=("n_estimators", import_lazily("classifiers.boosters:predict_xgboost_stages")),
        stored_types=("xgboost.core.Booster", "xgboost.sklearn.XGBClassifier"),
        eli5_support="predictions",
    ),
    Method(
        "lightgbm",
        "LightGBM",
        "Gradient boosting with trees grown leaf by leaf.",
        "LightGBM: A Highly Efficient Gradient Boosting Decision Tree (2017)",
        import_lazily("classifiers.boosters:build_lightgbm"),
        settings=(
            _declare_tree_count(100),
            _declare_learning_rate(0.1),
            Setting("num_leaves", "Leaves in each tree", 31, (2, 4_096), grid=(4, 31), search=(3, 64), log=True),
            _declare_max_depth(0),
            _declare_leaf_size(20, "min_child_samples"),
            Setting("reg_alpha", "Lasso penalty", 0.0, (0, 10_000)),
            Setting("reg_lambda", "Ridge penalty", 0.0, (0, 10_000)),
        ),
        cost=lambda row_count, column_count, settings: (
            int(settings["n_estimators"])
            * (1e-5 * int(settings["num_leaves"]) + row_count * (6e-8 + 3e-9 * column_count))
        ),
        staged=("n_estimators", import_lazily("classifiers.boosters:predict_lightgbm_stages")),
        stored_types=("lightgbm.basic.Booster", "lightgbm.sklearn.LGBMClassifier"),
        eli5_support="predictions",
    ),
    Method(
        "catboost",
        "CatBoost",
        "Gradient boosting with shallow, symmetric trees.",
        "CatBoost: unbiased boosting with categorical features (2018)",
        import_lazily("classifiers.boosters:build_catboost"),
        settings=(
            _declare_tree_count(250, "iterations"),
            _declare_learning_rate(0.03, "Learning rate (0 for automatic)", minimum=0),
            Setting("depth", "Depth", 3, (1, 16), grid=(2, 3, 5), search=(2, 6)),
            Setting("l2_leaf_reg", "Ridge penalty", 3.0, (0, 10_000), search=(1, 30), log=True),
            Setting("border_count", "Cut points per numeric predictor", 64, (1, 254)),
            Setting("leaf_estimation_iterations", "Newton steps per leaf", 1, (1, 100)),
        ),
        cost=_estimate_catboost_cost,
        gpu=GpuSupport(
            "catboost", lambda workload: False, "its GPU training is not repeatable, so it needs the device GPU"
        ),
        staged=("iterations", import_lazily("classifiers.boosters:predict_catboost_stages")),
        stored_types=("catboost.core.CatBoostClassifier",),
        eli5_support="weights",
    ),
)
