"""Logistic regression."""

from sklearn.linear_model import LogisticRegression

from stroke_core.methods.declaration import Context, Value


def build_logistic(context: Context, **settings: Value) -> LogisticRegression:
    return LogisticRegression(max_iter=2_000, **settings)


def build_stack_combiner(context: Context, **settings: Value) -> LogisticRegression:
    """Return a combiner of probabilities. It uses Newton's method, as the default solver stops before convergence."""
    return LogisticRegression(solver="newton-cholesky", tol=1e-8, **settings)
