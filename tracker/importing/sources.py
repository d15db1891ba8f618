"""Finds a plain table's header, and opens Parquet."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa

from tracker.files import opened
from tracker.importing.bookkeeping import RUN, STEP, key
from tracker.sim.inputs import RowError, TrackerError
from tracker.tables import sheets
from tracker.tables.columns import NUMBER
from tracker.tables.grids import Line, extent, first_lines
from tracker.workspace import PathLike

MAX_BYTES = 500_000_000


def find_header(text: str, named: Iterable[str]) -> Line:
    """The line that has the most of the expected names, and then the most rows of numbers that fit it."""
    lines = [line for line in first_lines(text) if any(line.cells)]
    if not lines:
        raise TrackerError("it is empty. Give a table with a header, and a row for each run.")
    expected = {*map(key, named), *RUN, *STEP}
    data = [(line, extent(line.cells)) for line in lines if _has_number(line)]

    def rank(header: Line) -> tuple[int, int, bool, int]:
        width = extent(header.cells)
        fitting = sum(
            row.separator == header.separator
            and row.number > header.number
            and used <= width <= len(row.cells)
            for row, used in data
        )
        names = len(expected.intersection(map(key, header.cells)))
        return names, fitting * (width > 1), not _has_number(header), sum(map(bool, header.cells))

    # Where a title ranks as high as the header, the header is the later one.
    header = max(reversed(lines), key=rank)
    if _has_number(header) and not rank(header)[0]:
        raise RowError(header.number, "The table has no header. Add a line of column names above it.")
    return header


def is_parquet(path: PathLike) -> bool:
    if Path(path).suffix.lower() in (".parquet", ".pq"):
        return True
    if not Path(path).expanduser().is_file():  # a pipe can be read only once
        return False
    with opened(path, MAX_BYTES) as file:
        return file.read(5) == b"PAR1\x15"


def read_parquet(path: PathLike) -> Any:
    import pyarrow.parquet

    with opened(path, MAX_BYTES) as file:
        try:
            parquet = pyarrow.parquet.ParquetFile(file)
            groups = [parquet.metadata.row_group(each) for each in range(parquet.num_row_groups)]
            cells = sum(
                group.column(each).num_values for group in groups for each in range(group.num_columns)
            )
            if cells > sheets.MAX_CELLS or sum(group.total_byte_size for group in groups) > MAX_BYTES:
                raise TrackerError(
                    f"{path} is past the limit of {sheets.MAX_CELLS:,} cells or "
                    f"{MAX_BYTES // 10**6} MB unpacked. Split it."
                )
            return parquet.read().to_pandas(integer_object_nulls=True)
        except (pa.ArrowException, OSError) as error:
            raise TrackerError(f"{path} cannot be read as Parquet: {error} Write it again.") from None


def _has_number(line: Line) -> bool:
    return any(re.match(NUMBER, cell) for cell in line.cells)
