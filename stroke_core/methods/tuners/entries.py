"""The registry entries of the tuners."""

from stroke_core.methods.declaration import Method, Setting, import_lazily

TUNERS = (
    Method(
        "none",
        "No tuning",
        "Uses the settings as given.",
        "Standard practice",
        import_lazily("tuners.searches:build_null_tuner"),
    ),
    Method(
        "grid",
        "Grid search",
        "Tries every combination of the listed values.",
        "Standard practice",
        import_lazily("tuners.searches:build_grid_tuner"),
    ),
    Method(
        "random",
        "Random search",
        "Tries settings drawn at random from their ranges.",
        "Random Search for Hyper-Parameter Optimization (2012)",
        import_lazily("tuners.searches:build_random_tuner"),
        settings=(Setting("candidates", "Candidates", 20, (1, 10_000)),),
    ),
    Method(
        "ant_lion",
        "Ant Lion",
        "Tries settings in rounds, each drawn closer around the best found so far.",
        "The Ant Lion Optimizer (2015)",
        import_lazily("tuners.searches:build_ant_lion_tuner"),
        settings=(Setting("agents", "Ant lions", 10, (2, 500)), Setting("rounds", "Rounds", 10, (1, 1_000))),
    ),
)
