"""The blocks that a section of results is made of. Pages and the printed report render the same sections.

All text is plain, and may contain a user's names.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd
import plotly.graph_objects as go

from stroke_core.formatting import format_number


class FormattedTable(NamedTuple):
    """A table whose numbers stay numbers, so that a page sorts them and a download keeps their digits."""

    frame: pd.DataFrame
    formats: Mapping[str, str]  # the format specification of each numeric column

    def to_text(self) -> pd.DataFrame:
        """Return the table with its numbers formatted."""
        columns = {
            name: [format_number(value, spec) for value in self.frame[name]] for name, spec in self.formats.items()
        }
        return self.frame.assign(**columns)


@dataclass(frozen=True)
class Heading:
    text: str
    level: Literal[2, 3] = 3


@dataclass(frozen=True)
class Paragraph:
    text: str
    label: str = ""  # a run-in heading
    is_headline: bool = False  # the section's answer


@dataclass(frozen=True, eq=False)
class Table:
    title: str  # unique within a page or report
    content: FormattedTable | pd.DataFrame
    caption: str = ""

    def to_text(self) -> pd.DataFrame:
        """Return the content with its numbers formatted."""
        return self.content.to_text() if isinstance(self.content, FormattedTable) else self.content


@dataclass(frozen=True, eq=False)
class Chart:
    title: str  # unique within a page or report
    figure: go.Figure
    caption: str = ""


@dataclass(frozen=True, eq=False)
class ChartPair:
    left: Chart
    right: Chart


@dataclass(frozen=True)
class Code:
    text: str
    column_count: int = 1


type Block = Heading | Paragraph | Table | Chart | ChartPair | Code
type Section = Sequence[Block]
