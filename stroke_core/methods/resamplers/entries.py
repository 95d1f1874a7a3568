"""The registry entries of the resamplers."""

from stroke_core.methods.declaration import MAX_EXACT_ROWS, Method, Setting, estimator

_NEIGHBOURS = Setting("k_neighbors", "Neighbours to interpolate towards", 5, (1, 50))
_BLOCK_NOTE = f"Neighbours were sought within random blocks of about {MAX_EXACT_ROWS:,} training rows."

RESAMPLERS = (
    Method(
        "none",
        "No resampling",
        "Trains on the classes as they are.",
        "Standard practice",
        lambda context: None,
    ),
    Method(
        "smote",
        "SMOTE",
        "Adds synthetic events between neighbouring real ones until the classes are equal.",
        "SMOTE: Synthetic Minority Over-sampling Technique (2002); imbalanced-learn",
        estimator(".resamplers.smote:BlockSMOTE"),
        settings=(_NEIGHBOURS,),
        cost=lambda row_count, column_count, settings: 0.003 + row_count * (3e-7 + 8e-9 * column_count),
        approximation_note=_BLOCK_NOTE,
        max_exact_rows=MAX_EXACT_ROWS,
    ),
    Method(
        "borderline_smote",
        "Borderline-SMOTE",
        "Adds synthetic events around the real ones that lie closest to the other class.",
        "Borderline-SMOTE: A New Over-Sampling Method in Imbalanced Data Sets Learning (2005); imbalanced-learn",
        estimator(".resamplers.smote:BlockSMOTE", borderline=True),
        settings=(_NEIGHBOURS, Setting("m_neighbors", "Neighbours that define the border", 10, (2, 50))),
        cost=lambda row_count, column_count, settings: 0.002 + row_count * (2e-6 + 1.5e-8 * column_count),
        approximation_note=_BLOCK_NOTE,
        max_exact_rows=MAX_EXACT_ROWS,
    ),
    Method(
        "oversample",
        "Random oversampling",
        "Repeats randomly chosen events until the classes are equal.",
        "imbalanced-learn",
        estimator("imblearn.over_sampling:RandomOverSampler"),
        cost=lambda row_count, column_count, settings: 0.002 + 1e-8 * row_count * column_count,
    ),
    Method(
        "undersample",
        "Random undersampling",
        "Leaves out randomly chosen non-events until the classes are equal.",
        "imbalanced-learn",
        estimator("imblearn.under_sampling:RandomUnderSampler"),
        cost=lambda row_count, column_count, settings: 0.002 + 1e-7 * row_count,
    ),
)
