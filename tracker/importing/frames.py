"""Reads tables that do not mark their parameters: Mesa's `batch_run` frames, and plain ones."""

from dataclasses import replace
from itertools import takewhile

import numpy as np
import pyarrow.compute as pc

from tracker.importing.bookkeeping import AGENT, RUN, SEED, STEP, bookkeeping, find, key
from tracker.importing.design import grid_size, levels, looks_set
from tracker.importing.records import Records, by_name, codes, group_rows, whole_numbers
from tracker.importing.values import holds_numbers
from tracker.sim.contract import Ints
from tracker.tables.columns import NUMBER, Column
from tracker.tables.sheets import Sheet


def read_frame(sheet: Sheet) -> Records:
    columns = by_name(sheet.columns)
    _refuse_total(sheet.columns[0])
    run, step, iteration = find(columns, RUN), find(columns, STEP), find(columns, ["iteration"])
    rows = np.arange(len(sheet.columns[0].places))
    records = Records(
        sheet.format, sheet.separator, columns, rows, np.zeros_like(rows), set_aside=bookkeeping(columns)
    )
    if run and step:
        records = _with_steps(records, run, step)
    elif run and not columns[run].empty().any() and levels(records, run) == len(rows):
        records = group_rows(records, _run_numbers(columns[run], sheet.separator))
    names = [
        name for name in records.columns if name not in records.set_aside and name != records.step_column
    ]
    likely = list(takewhile(lambda name: looks_set(records, name), names))
    records = replace(records, undecided=names, likely_parameters=likely)
    return _from_mesa(records, iteration) if run and step and iteration else records


def _refuse_total(first: Column) -> None:
    """A row of sums under the table would pass for a run."""
    is_total = first.matches(r"(?i)^(grand )?totals?:?$")
    if is_total[-1] and is_total.sum() == 1:
        first.refuse(is_total, "The row looks like a sum of the others. Remove it.")


def _run_numbers(column: Column, separator: str) -> Ints:
    """Runs with names are numbered in the order of those."""
    column.refuse(column.empty(), "Name the run on every row.")
    if column.matches(NUMBER).any():
        return whole_numbers(column, separator)
    return pc.rank(column.cells, tiebreaker="dense").to_numpy().astype(np.int64)


def _with_steps(rows: Records, run: str, step: str) -> Records:
    names, agent = list(rows.columns), find(rows.columns, AGENT)
    rows = replace(rows, steps=whole_numbers(rows.columns[step], rows.separator), step_column=step)
    records = group_rows(rows, _run_numbers(rows.columns[run], rows.separator), agent)
    if not agent:
        return records
    # Mesa puts an agent's reporters after its id. Those that differ between agents are already gone.
    own = [name for at, name in enumerate(names) if at >= names.index(agent) or name not in records.columns]
    reasons = {name: "belongs to an agent, not to the run" for name in own if name != step}
    return replace(records, set_aside=reasons | records.set_aside)


def _from_mesa(records: Records, iteration: str) -> Records:
    """`batch_run` runs each combination of the parameters once an iteration, and lists them first.

    So once the leading columns account for every run, no later one can be a parameter that varies.
    """
    records = replace(records, format="Mesa batch_run frame", empty_input="None")
    if iteration not in records.columns:
        return records
    seed = _find_appended_seed(records, iteration)
    leading = _list_columns_before(records, seed) if seed else _grid_columns(records, iteration)
    if not leading:
        return records
    parameters = [name for name in records.undecided if name in leading]
    rest = [name for name in records.undecided if name not in leading]
    # Before Mesa 3.4, an empty seed was a parameter like any other, which constants could follow.
    is_delimited = seed is not None and levels(records, seed) > 1
    fixed = [] if is_delimited else list(takewhile(lambda name: grid_size(records, [name]) == 1, rest))
    records = replace(records, likely_parameters=parameters + fixed)
    # One column that tells the runs apart, with no repeats to confirm it, could be anything.
    varied_count = sum(levels(records, name) > 1 for name in leading)
    if not seed and varied_count < 2 and levels(records, iteration) == 1:
        return records
    # A constant that follows is a fixed parameter or a reporter that never moved. Text is no reporter.
    undecided = [name for name in fixed if holds_numbers(records.columns[name])]
    parameters += [name for name in fixed if name not in undecided]
    return replace(records, parameters=parameters, undecided=undecided, reporters=rest[len(fixed) :])


def _find_appended_seed(records: Records, iteration: str) -> str | None:
    """Return the seed column that Mesa 3.4 and later put between the parameters and the reporters.

    It is empty or has one value per iteration, and each iteration has every combination of the parameters.
    """
    iterations = codes(records.by_run(iteration))
    for seed in [name for name in records.columns if key(name) in SEED]:
        parameters = _list_columns_before(records, seed)
        follows_iteration = iterations.any() and np.array_equal(codes(records.by_run(seed)), iterations)
        if parameters and (follows_iteration or records.columns[seed].empty().all()):
            combinations = np.unique([codes(records.by_run(name)) for name in parameters], axis=1)
            if combinations.shape[1] * levels(records, iteration) == len(iterations):
                return seed
    return None


def _list_columns_before(records: Records, column: str) -> list[str]:
    """Return the undecided columns that precede `column`."""
    return [name for name in takewhile(column.__ne__, records.columns) if name in records.undecided]


def _grid_columns(records: Records, iteration: str) -> list[str]:
    """The iteration and the leading columns that give each run a combination of its own, if any do."""
    grid = [iteration]
    for name in records.columns:
        if grid_size(records, grid) == len(records.firsts):
            break
        is_seed = key(name) in SEED  # swept like any parameter, or different in every run
        if is_seed or name in records.undecided:
            if grid_size(records, [*grid, name]):
                grid.append(name)
            elif not is_seed:
                break
    return grid if grid_size(records, grid) == len(records.firsts) else []
