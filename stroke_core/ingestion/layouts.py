"""Known layouts: declarations in assets/layouts, recognised by their key columns."""

import tomllib
from collections.abc import Iterable
from functools import cache

from pydantic import BaseModel

from stroke_core.cohort.mapping import ColumnOptions, FollowUp, Meaning, OptionsModel
from stroke_core.ingestion.column_names import matches_wildcard
from stroke_core.io.raw_table import normalize_name
from stroke_core.paths import ASSETS_DIRECTORY


class Layout(BaseModel):
    model_config = OptionsModel.model_config

    name: str = ""
    keys: tuple[tuple[str, ...], ...] = ()  # any one of these sets of columns identifies it
    note: str = ""
    teaching: bool = False  # its data can't support a model for patient care
    outcome: str | None = None
    positive: tuple[str, ...] = ()
    meaning: Meaning = "unstated"
    min_event_rate: float = 0.0  # below it, a file of this layout is not the sample that `meaning` describes
    needs_events: bool = False
    subject: str | None = None
    entry: str | None = None  # the time of each visit
    follow_up: FollowUp = FollowUp()
    post_baseline: tuple[str, ...] = ()  # columns known only after the outcome; * is a wildcard
    excluded: dict[str, str] = {}  # other columns that aren't predictors, with the reason
    one_is_yes: tuple[str, ...] = ()  # survey items coded 1 yes, 2 no, 7 refused and 9 don't know
    columns: dict[str, ColumnOptions] = {}

    @property
    def column_options(self) -> dict[str, ColumnOptions]:
        survey_item = ColumnOptions(values={"2": "No", "1": "Yes"}, missing_codes=("7", "9"))
        return dict.fromkeys(self.one_is_yes, survey_item) | self.columns

    def is_post_baseline(self, name: str) -> bool:
        return any(matches_wildcard(name, pattern) for pattern in self.post_baseline)


@cache
def load_layouts() -> tuple[Layout, ...]:
    paths = sorted((ASSETS_DIRECTORY / "layouts").glob("*.toml"))
    return tuple(Layout.model_validate(tomllib.loads(path.read_text(encoding="utf-8"))) for path in paths)


def detect_layout(names: Iterable[str]) -> Layout:
    """Return the layout whose key columns are among `names`, or an empty one."""
    present = {normalize_name(name) for name in names}
    matching = (
        layout for layout in load_layouts() if any(present >= set(map(normalize_name, keys)) for keys in layout.keys)
    )
    return next(matching, Layout())
