"""Turns the chosen columns into one value a run."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracker.importing.records import Records, codes
from tracker.sim.contract import Floats
from tracker.sim.inputs import TrackerError
from tracker.tables.columns import NUMBER, Column, Flags, read_numbers

_TRUE = r"(?i)^true$"
_BOOLEAN = r"(?i)^(true|false)$"
_LIST = r"^[\[({]"
_FORMATTED = r"^[+−-]?([$€£] ?[\d.,]+|[\d.,]+\pZ?[%$€£]|\d{1,3}([.,'\pZ]\d{3})+([.,]\d+)?)$"
_WORD = r"^[\pL\[({]"
# What NetLogo, Python, R and spreadsheets write where a number could not be had.
_NO_VALUE = (
    r"(?is)^(<[\w.$]*(exception|error).*>|[+-]?(nan|inf|infinity)|n/?a|<na>|none|null|#n/a|#[a-z/0]+[!?])$"
)


def holds_numbers(column: Column) -> bool:
    """One number among words is enough: the words are then slips to refuse, not a column to pass over."""
    if column.matches(NUMBER).any():
        # A NetLogo variable is 0 until it is given its list.
        return not column.matches(_LIST).any() or not (column.matches(_LIST) | column.matches("^0$")).all()
    known = column.matches(_BOOLEAN) | column.matches(_NO_VALUE) | column.matches(_FORMATTED)
    return bool(known.any() and (known | column.empty()).all())


def read_values(
    records: Records, inputs: list[str], outputs: list[str], mean: bool
) -> tuple[dict[str, list[Any]], dict[str, Floats], dict[int, str]]:
    """The inputs, the outputs and the failures."""
    if mean and not records.averaged and len(records.steps) == len(records.firsts):
        raise TrackerError(
            "it has one value for each run, so there are no steps to take a mean of. "
            "Leave out --reduce mean, or record every step."
        )
    for name in inputs:
        remedy = "It was different earlier in its run. An input keeps one value: correct it, or leave it out."
        records.columns[name].refuse(records.changes(name), remedy)
    columns = [*map(records.by_run, inputs), *(records.columns[name] for name in outputs)]
    parsed = read_numbers([_only_numbers(column) for column in columns], records.separator)
    given, measured, failures = {}, {}, dict[int, str]()
    for column, numbers in zip(columns, parsed, strict=True):
        if column.name in inputs:
            given[column.name] = _input(column, numbers, records.empty_input)
        else:
            numbers = _output(column, numbers, records.complete)
            measured[column.name], failed = _reduce(records, column, numbers, mean)
            failures = failed | failures
    return given, measured, dict(sorted(failures.items()))


def _only_numbers(column: Column) -> Column:
    return replace(column, cells=pc.if_else(column.matches(NUMBER), column.cells, None))


def _input(column: Column, numbers: Floats, empty: str | None) -> list[Any]:
    is_number = ~np.isnan(numbers)
    if is_number.all():
        return _input_numbers(column, numbers)
    if (is_boolean := column.matches(_BOOLEAN)).all():
        return column.matches(_TRUE).tolist()
    if empty is None:
        column.refuse(column.empty(), "Give every run a value for this input.")
    if is_number.any() or is_boolean.any():
        # A level such as "random" recurs, and a slip of the hand does not.
        level = codes(column)
        is_level = column.matches(_WORD) & (np.bincount(level)[level] > 1)
        is_level &= ~column.matches(_NO_VALUE) | column.matches("(?i)^(none|inf)$")
        others = "numbers" if is_number.any() else "true or false"
        usual = is_number if is_number.any() else is_boolean
        column.refuse(~(usual | is_level | column.empty()), f"Other runs have {others} there. Correct it.")
    text = pc.if_else(is_boolean, pc.utf8_lower(column.cells), pc.utf8_normalize(column.cells, "NFC"))
    text = pc.if_else(is_number, pa.array(numbers).cast(pa.string()), text).fill_null(empty or "")
    _check_letter_case(replace(column, cells=text))
    return text.to_pylist()


def _check_letter_case(column: Column) -> None:
    """Fast and fast would count as two settings. Short codes, such as the genotypes Aa and AA, may."""
    words = codes(replace(column, cells=pc.utf8_lower(column.cells)))
    spellings, (_, firsts) = codes(column), np.unique(words, return_index=True)
    column.refuse(
        (spellings != spellings[firsts[words]]) & column.matches(r"\pL{3}"),
        "Another run has it in another letter case. Spell it one way.",
    )


def _input_numbers(column: Column, numbers: Floats) -> list[Any]:
    """Whole numbers are integers however they are written, since spreadsheets save 1.0 as 1."""
    if (numbers != np.rint(numbers)).any():
        return numbers.tolist()
    if abs(numbers).max() < 2**53:
        return numbers.astype(np.int64).tolist()
    try:
        return column.cells.cast(pa.int64()).to_pylist()
    except pa.ArrowInvalid:
        return numbers.tolist()


def _output(column: Column, numbers: Floats, complete: bool) -> Floats:
    """For each row, with true as 1, false as 0, and NaN where there is no value."""
    bad: Flags = np.isnan(numbers)
    if not bad.any():
        return numbers
    if complete:
        column.refuse(column.empty(), "Restore the value, and check for a file cut short.")
    if bad.all():
        numbers = np.where(column.matches(_BOOLEAN), column.matches(_TRUE), np.nan)
    column.refuse(
        np.isnan(numbers) & ~column.empty() & ~column.matches(_NO_VALUE),
        "An output must be a plain number. Correct it, or name only the other outputs with --output.",
    )
    return numbers


def _reduce(records: Records, column: Column, numbers: Floats, mean: bool) -> tuple[Floats, dict[int, str]]:
    """A run fails if a value that it needs is missing."""
    if len(numbers) < len(records.steps):  # a spreadsheet's parameter
        return numbers, {run: column.describe(run) for run in np.flatnonzero(np.isnan(numbers)).tolist()}
    if mean and column.name != records.step_column:
        values = np.add.reduceat(numbers, records.firsts) / records.sizes
        missing = np.flatnonzero(np.isnan(numbers))
    else:
        values = numbers[records.lasts]
        missing = records.lasts[np.isnan(values)]
    if np.isinf(values).any():
        raise TrackerError(f"{column.name} is too large to take a mean of. Scale it down.")
    runs, first = np.unique(np.searchsorted(records.lasts, missing), return_index=True)
    return values, {
        int(run): column.describe(row) + (f" at step {records.steps[row]}" if records.steps[row] else "")
        for run, row in zip(runs, missing[first], strict=True)
    }
