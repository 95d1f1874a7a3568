"""The selectors that do not use the outcome: all variables, and a vote among other selectors."""

from collections import Counter
from collections.abc import Callable, Sequence

from stroke_core.errors import InputError
from stroke_core.methods.declaration import Context, Rows, Selection


def build_passthrough_selector(context: Context) -> Callable[[Rows], Selection]:
    return lambda rows: Selection(tuple(range(rows.x.shape[1])))


def build_consensus_selector(context: Context, votes: int) -> Callable[[Sequence[Selection]], Selection]:
    def combine(selections: Sequence[Selection]) -> Selection:
        counts = Counter(index for selection in selections for index in selection.kept)
        kept = sorted(index for index, count in counts.items() if count >= votes)
        if not kept:
            raise InputError(
                f"No variable was kept by {votes} of the {len(selections)} selectors, so there is no consensus. "
                "Ask for fewer votes, or let each selector keep more variables."
            )
        variables = max(max(counts) + 1, *(len(selection.scores) for selection in selections))
        return Selection(tuple(kept), tuple(float(counts[index]) for index in range(variables)))

    return combine
