"""What every format is read into: rows in the order of run and step."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from tracker.sim.contract import Ints
from tracker.sim.inputs import TrackerError, refuse_rows
from tracker.tables.columns import Column, Flags, flags, read_numbers


@dataclass(frozen=True)
class Records:
    format: str
    separator: str
    columns: dict[str, Column]  # text: a cell for each row, or for each run
    firsts: Ints  # [runs]: each one's first row
    steps: Ints  # [rows]
    step_column: str | None = None
    parameters: list[str] = field(default_factory=list)
    reporters: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)  # the file does not say which of the two they are
    likely_parameters: list[str] = field(default_factory=list)  # a guess, to put to the user
    set_aside: dict[str, str] = field(default_factory=dict)  # not taken unless named, with the reason
    averaged: bool = False  # a run's one row already holds its means
    complete: bool = False  # the format has no empty cells, so one shows damage
    empty_input: str | None = None  # what an empty parameter stands for

    @property
    def sizes(self) -> Ints:
        return np.diff(self.firsts, append=len(self.steps))

    @property
    def lasts(self) -> Ints:
        return self.firsts + self.sizes - 1

    def by_run(self, name: str) -> Column:
        """The first cell of each run."""
        column = self.columns[name]
        return column if len(column.places) == len(self.firsts) else column.take(self.firsts)

    def changes(self, name: str) -> Flags:
        """Whether each cell differs from the one before it in its run."""
        column = self.columns[name]
        if len(column.places) == len(self.firsts):
            return np.zeros(len(self.firsts), np.bool_)
        return changes_within(column, self.firsts)


def by_name(columns: Iterable[Column]) -> dict[str, Column]:
    """A name may repeat with the same cells, as when a reporter echoes a parameter."""
    found: dict[str, Column] = {}
    for column in columns:
        if not found.setdefault(column.name, column).cells.equals(column.cells):
            raise TrackerError(f"Two different columns are called {column.name}. Rename one.")
    if not any(len(column.places) for column in found.values()):
        raise TrackerError("no rows under the header. Add one row for each run.")
    return found


def whole_numbers(column: Column, separator: str) -> Ints:
    (numbers,) = read_numbers([column], separator)
    column.refuse((numbers != np.rint(numbers)) | (abs(numbers) > 2**53), "Give a whole number.")
    return numbers.astype(np.int64)


def codes(column: Column) -> Ints:
    """Numbers from 0 that are equal where the cells are."""
    return column.cells.dictionary_encode(null_encoding="encode").indices.to_numpy().astype(np.int64)


def changes_within(column: Column, firsts: Ints) -> Flags:
    """Whether each cell differs from the one before it, in groups of rows that begin at `firsts`."""
    cells = column.cells.fill_null("")
    changed = np.append(False, flags(pc.not_equal(cells[1:], cells[:-1])))
    changed[firsts] = False
    return changed


def group_rows(records: Records, runs: Ints, agent_column: str | None = None) -> Records:
    """Gathers rows that come in any order, one for each step or for each step and agent, into runs."""
    agents = [codes(records.columns[agent_column])] if agent_column else []
    order = np.lexsort([*agents, records.steps, runs])
    columns = {name: column.take(order) for name, column in records.columns.items()}
    steps, places = records.steps[order], next(iter(columns.values())).places
    new_run = _differs(runs[order])
    new_step = new_run | _differs(steps)
    refuse_rows(
        ~(new_step | _differs(agents[0][order])) if agents else ~new_step,
        places,
        lambda at: (
            f"Its run already has step {steps[at]}, at {'line' if records.separator else 'row'} "
            f"{places[at[0] - 1]}. Remove one, or give each run its own number."
        ),
    )
    kept = np.flatnonzero(new_step)
    if agents:
        shared = (column for column in columns.values() if not changes_within(column, kept).any())
        columns = {column.name: column.take(kept) for column in shared}
    return replace(records, columns=columns, firsts=np.flatnonzero(new_run[kept]), steps=steps[kept])


def _differs(values: Ints) -> Flags:
    return np.append(True, values[1:] != values[:-1])
