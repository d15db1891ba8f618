"""Reads a BehaviorSpace spreadsheet, in which each run is a block of columns."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from tracker.importing.behavior_space import STEP, with_roles
from tracker.importing.records import Records, by_name, group_rows, whole_numbers
from tracker.sim.contract import Ints
from tracker.sim.inputs import RowError, normalise, refuse_rows
from tracker.tables.columns import Column, flags
from tracker.tables.grids import Grid, Line, read_grid

_ALL_STEPS = "[all_run_data]"
_FINAL_ONLY = ("[final_value]", "[final_values]", "[initial_&_final_values]")
_TOTALS = ("[steps]", "[total_steps]")
_CUT_SHORT = "Check for a file cut short."


@dataclass(frozen=True)
class _Blocks:
    grid: Grid
    separator: str
    labels: list[str]  # of the rows, down to the one above the data
    numbers: Ints  # [runs]
    columns: Ints  # [runs, the columns of a block]

    def row(self, *labels: str) -> int | None:
        return next((at for at, label in enumerate(self.labels) if normalise(label) in labels), None)

    def across(self, row: int, offset: int = 0) -> Column:
        """One cell of each block."""
        places = np.full(len(self.numbers), self.grid.places[row])
        label = self.labels[row] if row < len(self.labels) else STEP  # all that is read from below them
        return Column(label, self.grid.at(row, self.columns[:, offset]), places)

    def whole_numbers(self, row: int, offset: int = 0) -> Ints:
        return whole_numbers(self.across(row, offset), self.separator)


def read_spreadsheet(text: str, header: Line, mean: bool) -> Records:
    blocks = _find_blocks(read_grid(text, header), header.separator)
    heading, summary = blocks.row(_ALL_STEPS, *_FINAL_ONLY), blocks.row("[mean]" if mean else "[final]")
    names = _reporter_names(blocks, heading or blocks.row("[reporter]"))
    # A summary can stand alone, if it reaches its last row.
    if summary and not blocks.row(_ALL_STEPS) and (mean if heading else blocks.row(*_TOTALS)):
        records = replace(_last_values(blocks, names, summary), averaged=mean)
    elif blocks.row(*_FINAL_ONLY):
        records = _last_values(blocks, names, len(blocks.grid.places) - 1)
    elif heading:
        records = _all_steps(blocks, names)
    else:
        raise RowError(int(blocks.grid.places[-1]), f"The file ends before the runs' values. {_CUT_SHORT}")
    in_order = np.argsort(blocks.numbers)
    rows = [row for row, label in enumerate(blocks.labels) if not label.startswith("[")]
    parameters = by_name(_parameter(blocks, row).take(in_order) for row in rows) if rows else {}
    reporters = [name for name in names if name != records.step_column]
    measured = {name: column for name, column in records.columns.items() if name not in parameters}
    records = replace(records, columns=parameters | measured)
    return with_roles(records, list(parameters), reporters)


def _find_blocks(grid: Grid, separator: str) -> _Blocks:
    named = grid.filled()[:, 0]
    grid.refuse_values_in(~named)
    side, columns = int(named.argmax()), np.flatnonzero(named)[1:]
    cells = Column("The run number", grid.at(0, columns), np.full(len(columns), grid.places[0]))
    numbers = whole_numbers(cells, separator)
    firsts = np.flatnonzero(np.append(True, numbers[1:] != numbers[:-1]))
    sizes = np.diff(firsts, append=len(numbers))
    if np.ptp(sizes) or len(np.unique(numbers)) < len(firsts):
        raise RowError(
            int(grid.places[0]),
            "The runs do not each have one block of equally many columns. Restore or remove the odd one.",
        )
    side_cells = Column("The first cell", grid.column(side), grid.places)
    height = int(np.append(side_cells.empty(), True).argmax())
    side_cells.refuse(
        ~side_cells.empty() & (np.arange(len(grid.places)) > height),
        "It should be empty among the runs' values. Remove the row.",
    )
    labels = side_cells.cells[:height].to_pylist()
    blocks = _Blocks(grid, separator, labels, numbers[firsts], columns.reshape(len(firsts), -1))
    heading = blocks.row(_ALL_STEPS, *_FINAL_ONLY)
    if heading and heading == len(grid.places) - 1:
        raise RowError(int(grid.places[heading]), f"No values follow {labels[heading]}. {_CUT_SHORT}")
    if (heading or len(grid.places) - 1) != height - 1:
        raise RowError(
            int(grid.places[heading + 1 if heading else height]),
            "Rows have a name in their first cell down to [all run data] or [final value], and none below. "
            "Correct this row, or remove it.",
        )
    return blocks


def _reporter_names(blocks: _Blocks, row: int | None) -> list[str]:
    if row is None:
        raise RowError(int(blocks.grid.places[-1]), f"The file ends without naming a reporter. {_CUT_SHORT}")
    cells = blocks.grid.at(row, blocks.columns.ravel())
    first = blocks.grid.at(row, np.tile(blocks.columns[0], len(blocks.numbers)))
    if not flags(pc.equal(cells, first)).all():
        raise RowError(int(blocks.grid.places[row]), f"The runs do not name the same reporters. {_CUT_SHORT}")
    return first[: blocks.columns.shape[1]].to_pylist()


def _parameter(blocks: _Blocks, row: int) -> Column:
    column = blocks.across(row)
    for offset in range(1, blocks.columns.shape[1]):
        other = blocks.across(row, offset)
        changed = ~other.empty() & ~flags(pc.equal(other.cells, column.cells))
        other.refuse(changed, "A parameter has one value, in the first cell of its run. Remove this one.")
    return column


def _step_offset(names: list[str]) -> int | None:
    return next((offset for offset, name in enumerate(names) if normalise(name) == STEP), None)


def _records(blocks: _Blocks, names: list[str], rows: Ints, runs: Ints, steps: Ints) -> Records:
    grid, offset = blocks.grid, _step_offset(names)
    places = grid.places[rows]
    columns = by_name(
        Column(name, grid.at(rows, blocks.columns[runs, at]), places) for at, name in enumerate(names)
    )
    step_column = None if offset is None else names[offset]
    unsorted = Records("BehaviorSpace spreadsheet", blocks.separator, columns, runs, steps, step_column)
    return group_rows(unsorted, blocks.numbers[runs])


def _last_values(blocks: _Blocks, names: list[str], row: int) -> Records:
    runs, offset = np.arange(len(blocks.numbers)), _step_offset(names)
    steps = np.zeros_like(runs)
    if totals := blocks.row(*_TOTALS):
        steps = blocks.whole_numbers(totals)
    elif offset is not None:
        steps = blocks.whole_numbers(blocks.row("[final]") or row, offset)
    return _records(blocks, names, np.full_like(runs, row), runs, steps)


def _all_steps(blocks: _Blocks, names: list[str]) -> Records:
    grid, top, offset = blocks.grid, len(blocks.labels), _step_offset(names)
    present = np.logical_or.reduce(grid.filled()[blocks.columns, top:], axis=1)  # [runs, rows]
    counts = present.sum(axis=1)
    expected = np.arange(present.shape[1]) < np.maximum(counts, 1)[:, None]
    refuse_rows(
        expected & ~present,
        np.broadcast_to(grid.places[top:], present.shape),
        lambda at: f"Run {blocks.numbers[at[0]]} has no values here. Restore them, or remove its columns.",
    )
    runs, steps = present.nonzero()
    rows = top + steps
    if offset is not None:
        cells = Column(names[offset], grid.at(rows, blocks.columns[runs, offset]), grid.places[rows])
        steps = whole_numbers(cells, blocks.separator)
    _check_ends(blocks, offset, steps[np.cumsum(counts) - 1], counts)
    return _records(blocks, names, rows, runs, steps)


def _check_ends(blocks: _Blocks, step_offset: int | None, ends: Ints, counts: Ints) -> None:
    """Runs differ in length, so only the summary can tell a short run from a file cut short."""
    grid, top = blocks.grid, len(blocks.labels)
    final, totals = blocks.row("[final]"), blocks.row(*_TOTALS)
    if final and step_offset is not None:
        stated = blocks.whole_numbers(final, step_offset)
    elif totals:
        # A run that was measured only now and then need not be measured at its end.
        stated = np.where(ends + 1 == counts, blocks.whole_numbers(totals), ends)
    else:
        short = grid.lengths[top:] <= blocks.columns.max()
        return refuse_rows(short, grid.places[top:], lambda _: f"The row ends early. {_CUT_SHORT}")
    refuse_rows(
        ends != stated,
        grid.places[top + counts - 1],
        lambda at: (
            f"Run {blocks.numbers[at]} ends at step {ends[at]}, but the summary says {stated[at]}. "
            "Check for lost or repeated rows, or a file cut short."
        ),
    )
