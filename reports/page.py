"""What a page is made of. Pages hold no HTML, so text from a trace can only ever be text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.registry import Registry
from slackwater.reports.data import ReportData


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Fold:
    """Hides the blocks up to the next heading or fold, until the reader opens it."""

    title: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Note:
    """Something that the reader must not miss: an assumption, a limit or a fallback."""

    text: str


@dataclass(frozen=True)
class Figure:
    value: str
    label: str


@dataclass(frozen=True)
class Figures:
    """A row of large numbers."""

    figures: Sequence[Figure]


@dataclass(frozen=True)
class Chart:
    """A Plotly chart. `caption` is one sentence on what it shows; `x` and `y` name their units.

    Traces and `layout` are Plotly's, as plain dicts; values may be arrays, series or times.
    """

    title: str
    caption: str
    traces: Sequence[Mapping[str, Any]]
    x: str
    y: str
    layout: Mapping[str, Any] = field(default_factory=dict)
    height: int = 340


@dataclass(frozen=True)
class Grid:
    """A table to search, sort and download. Column names are its headings.

    `formats` gives a column's format: a function such as `format_share`, or a spec such as `.2f`.
    Columns without any value are left out.
    """

    title: str
    frame: pl.DataFrame
    caption: str = ""
    formats: Mapping[str, str | Callable[[Any], str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Curves:
    """One resource's history and forecast quantiles, with a row for each of `names`."""

    title: str
    meaning: str
    names: list[str]
    requests: np.ndarray
    times: pl.Series
    history: np.ndarray
    ahead: pl.Series
    forecast: Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Explorer:
    """A table of workloads, each of which opens onto its row of `findings` and its curves."""

    grid: Grid
    findings: Sequence[Sequence[str]]
    curves: Sequence[Curves]
    time_title: str


Block = Heading | Fold | Text | Note | Figures | Chart | Grid | Explorer


@dataclass(frozen=True)
class Summary:
    """A page's finding, in words that need no other page.

    If it opens the report, it comes with its blocks, what to do, and how far to trust it.
    """

    finding: str
    blocks: Sequence[Block] = ()
    actions: Sequence[str] = ()
    trust: Sequence[str] = ()


@dataclass(frozen=True)
class Page:
    """Pages stand by `order`, and the first that has a summary gives the report's answer.

    Either function may raise `NotApplicable`, which the page then shows.
    """

    title: str
    order: int
    build: Callable[[ReportData], Iterable[Block]]
    summarise: Callable[[ReportData], Summary] | None = None


PAGES: Registry[Page] = Registry("page", "slackwater.reports.pages", "PAGE")
