"""Gives CSV and DataFrames one shape: named columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tracker.sim.inputs import RowError, TrackerError, refuse_rows
from tracker.tables.columns import Column, flags, tidy
from tracker.tables.grids import Line, extent, read_grid
from tracker.workspace import PathLike

if TYPE_CHECKING:
    import pandas as pd

type TableSource = PathLike | pd.DataFrame

INDEX = "(index)"  # our name for a first column that has none
MAX_CELLS = 50_000_000  # of Parquet or a DataFrame, whose size on disk says little


@dataclass(frozen=True)
class Sheet:
    format: str
    columns: list[Column]  # names may repeat
    separator: str = ""


@contextmanager
def locating_errors(label: object, has_lines: bool) -> Iterator[None]:
    """Begins each message with the table's name, and the line or row if there is one."""
    try:
        yield
    except TrackerError as error:
        where = f"{'line' if has_lines else 'row'} {error.place}: " if isinstance(error, RowError) else ""
        raise TrackerError(f"{label}: {where}{error}") from None


def from_text(text: str, header: Line, *, short_rows: bool = False) -> Sheet:
    """With `short_rows`, a row may leave off its last cells, which are then empty."""
    grid = read_grid(text, header)
    names = grid.row(0)
    first = next(index for index, name in enumerate(names) if name)
    if first and grid.filled()[first - 1].any():
        names[first - 1] = INDEX  # as pandas and R write it
    grid.refuse_values_in([not name for name in names])
    refuse_rows(
        (grid.lengths < extent(names)) & (not short_rows),
        grid.places,
        lambda at: (
            f"The row has {grid.lengths[at]} of {extent(names)} cells. "
            "Complete it or remove it, and check for a file cut short."
        ),
    )
    columns = [Column(name, grid.column(at)[1:], grid.places[1:]) for at, name in enumerate(names) if name]
    return Sheet("CSV", columns, header.separator)


def from_frame(frame: Any, format: str = "DataFrame", *, keep_numbers: bool = False) -> Sheet:
    """Every column becomes text, unless `keep_numbers` saves that time for those that hold numbers."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise TrackerError(f"a {type(frame).__name__} will not do. Give a file's path or a DataFrame.")
    if frame.size > MAX_CELLS:
        raise TrackerError(f"{frame.size:,} cells are past the limit of {MAX_CELLS:,}. Split the frame.")
    levels = [(name, frame.index.get_level_values(name)) for name in frame.index.names if name is not None]
    named = [(str(name).strip(), _cells(cells, keep_numbers)) for name, cells in [*levels, *frame.items()]]
    filled = np.zeros(len(frame), np.bool_)
    for _, cells in named:
        filled |= flags(cells.is_valid())
    columns = [Column(name, cells, np.arange(len(frame))) for name, cells in named]
    return Sheet(format, columns if filled.all() else [each.take(np.flatnonzero(filled)) for each in columns])


def _cells(column: Any, keep_numbers: bool) -> pa.Array:
    values = pa.array(column if column.dtype.kind in "biuf" else column.astype("str"), from_pandas=True)
    cells = pa.table({"cells": values})[0].combine_chunks()  # it may have come whole or in chunks
    # Arrow writes a number with the fewest digits that give it back, so nothing is lost.
    return cells if keep_numbers and column.dtype.kind in "iuf" else tidy(cells.cast(pa.string()))
