"""Turns a target file, a DataFrame like one, or values given by name into targets."""

import logging
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracker.files import read_text
from tracker.sim.contract import Floats
from tracker.sim.inputs import TrackerError, choose, normalise
from tracker.tables.columns import Column, plain_names, read_numbers, tidy
from tracker.tables.grids import first_lines
from tracker.tables.sheets import INDEX, Sheet, TableSource, from_frame, from_text, locating_errors

log = logging.getLogger("tracker")

MAX_TARGETS = 100_000

_MAX_LINES = 20 * MAX_TARGETS  # a spreadsheet can save a million blank rows
_TOO_MANY = f"it is past the limit of {MAX_TARGETS:,} targets. Split it."
_LABELS = ("target", "name", "label", "id")  # of several, the first in this order names the targets
_ROW_NUMBERS = (INDEX, "unnamed:_0", "index")
_REMARKS = ("note", "notes", "remark", "remarks", "comment", "comments", "description")
_DATASET_BOOKKEEPING = r"(run_)*(point|replicate|run_id|status|steps|message)"
_OPEN = r"(?i)^(n/?a|nan)$"  # how R and NumPy write an empty cell


@dataclass(frozen=True)
class Targets:
    names: list[int | str]
    values: Floats  # [targets, outputs], NaN where a target leaves an output open


def read_targets(source: TableSource, outputs: Sequence[str], inputs: Sequence[str]) -> Targets:
    """One row a target, with a column for some or all of `outputs`. Columns of `inputs` are passed over."""
    is_file = isinstance(source, str | os.PathLike)
    text = read_text(source) if is_file else ""
    with locating_errors(source if is_file else "The targets", has_lines=is_file):
        sheet = _from_text(text, outputs, inputs) if is_file else from_frame(source)
        return _gather(sheet, outputs, inputs, "line" if is_file else "row")


def one_target(given: Mapping[str, Any] | float | str, outputs: Sequence[str]) -> Targets:
    """Values are numbers or text. A model with one output takes a value without a name."""
    if np.iterable(given) and not isinstance(given, Mapping | str):
        raise TrackerError("A target is a number or a dict. For a table of them, use targets=.")
    if not isinstance(given, Mapping):
        if len(outputs) > 1:
            raise TrackerError(
                f"The target {given!r:.60} names no output. "
                f"Write it as name=value, with a name from: {', '.join(outputs)}."
            )
        given = {outputs[0]: given}
    if not given:
        raise TrackerError(f"The target is empty. Give a value for any of: {', '.join(outputs)}.")
    values = np.full((1, len(outputs)), np.nan)
    for typed, value in given.items():
        name = choose("output", typed, outputs)
        if not np.isnan(values[0, outputs.index(name)]):
            raise _named_twice(name)
        column = Column(name, tidy(pa.array([str(value)])), np.zeros(1, np.int64))
        column.refuse(column.empty(), "Give a number, or leave the output out.")
        [values[:, outputs.index(name)]] = _numbers([column], "")
    return Targets([0], values)


def split_targets(texts: Sequence[str]) -> dict[str, str] | str:
    """What `one_target` takes, from each `--target` of a command line."""
    if len(texts) == 1 and "=" not in texts[0]:
        return texts[0]
    given = {}
    for text in texts:
        # An output's name can be NetLogo code, with an equals sign of its own.
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not name:
            raise TrackerError(f"--target {text} names no output. Write it as --target name=value.")
        if name in given:
            raise _named_twice(name)
        given[name] = value
    return given


def _named_twice(name: str) -> TrackerError:
    return TrackerError(f"The target names {name} twice. Keep one value, or put several targets in a file.")


def _from_text(text: str, outputs: Sequence[str], inputs: Sequence[str]) -> Sheet:
    if text.count("\n") > _MAX_LINES:
        raise TrackerError(_TOO_MANY)
    wanted, others = {*map(_key, outputs)}, {*map(_key, inputs), *_LABELS}
    candidates = [line for line in first_lines(text) if wanted.intersection(map(_key, line.cells))]
    if not candidates:
        raise _no_output(outputs)
    # A title may name an output too, so the line that names the most columns wins. A lone column fits
    # every separator, and with "|" its commas stay in its numbers.
    header = max(
        candidates,
        key=lambda line: (
            len((wanted | others).intersection(map(_key, line.cells))),
            -line.number,
            line.separator == "|",
        ),
    )
    return from_text(text, header, short_rows=True)


def _no_output(outputs: Sequence[str]) -> TrackerError:
    return TrackerError(
        f"no column is named after an output. Head a column with any of: {', '.join(outputs)}."
    )


def _gather(sheet: Sheet, outputs: Sequence[str], inputs: Sequence[str], noun: str) -> Targets:
    wanted, others = _output_columns(sheet.columns, outputs, inputs)
    unused = [column.name for column in others if _meant(column.name, inputs)]
    others = [column for column in others if column.name not in unused]
    unknown = _unknown(others)
    # While an output has no column, an unknown one may be it under another name.
    if unknown and len(wanted) < len(outputs):
        choose("output column", unknown[0], outputs)
    if not wanted:
        raise _no_output(outputs)
    places = sheet.columns[0].places
    if len(places) > MAX_TARGETS:
        raise TrackerError(_TOO_MANY)

    values = np.full((len(places), len(outputs)), np.nan)
    columns = [
        replace(each, cells=pc.if_else(each.matches(_OPEN), None, each.cells)) for each in wanted.values()
    ]
    values[:, [outputs.index(name) for name in wanted]] = np.transpose(_numbers(columns, sheet.separator))
    is_open = np.isnan(values).all(axis=1)
    names: list[int | str] = [*np.flatnonzero(~is_open).tolist()]
    if label := _label(others):
        label.refuse(is_open & ~label.empty(), "Its row has no value. Give it one, or remove the row.")
        names = _names(label.take(np.flatnonzero(~is_open)))
    if not names:
        raise TrackerError("no rows with a value under the header. Add one row for each target.")

    if unused:
        log.warning("Input columns are not used: %s. To pin a parameter, use --set.", ", ".join(unused))
    if unknown:
        log.warning("These columns are not outputs, and are not used: %s.", ", ".join(unknown))
    if len(skipped := places[is_open]):  # such as a dataset's failed runs
        log.warning(
            "Rows with no output are left out: %d, the first at %s %d.", len(skipped), noun, skipped[0]
        )
    return Targets(names, values[~is_open])


def _output_columns(
    columns: list[Column], outputs: Sequence[str], inputs: Sequence[str]
) -> tuple[dict[str, Column], list[Column]]:
    """The column of each output that has one, and the other columns."""
    # Where an input and an output share a name, a dataset's table calls the output's column output_NAME.
    keys = {_key(column.name) for column in columns}
    headings = {
        f"output_{name}" if name in inputs and _key(f"output_{name}") in keys else name: name
        for name in outputs
    }
    wanted, others = {}, []
    for column in columns:
        heading = _meant(column.name, headings)
        # An input can differ from an output in nothing but case.
        if heading is None or (column.name in inputs and column.name not in headings):
            others.append(column)
        elif headings[heading] in wanted:
            raise TrackerError(f"The column {heading} appears twice. Keep one.")
        else:
            wanted[headings[heading]] = column
    return wanted, others


def _unknown(columns: list[Column]) -> list[str]:
    """The names of the columns that hold neither labels, remarks nor bookkeeping."""
    # Outside a dataset's table, a column such as `steps` is more likely meant as a target.
    is_dataset = any(_key(column.name) == "run_id" for column in columns)
    return [
        column.name
        for column in columns
        if _key(column.name) not in (*_LABELS, *_ROW_NUMBERS, *_REMARKS)
        and not (is_dataset and re.fullmatch(_DATASET_BOOKKEEPING, _key(column.name)))
    ]


def _key(name: str) -> str:
    """A dataset's CSV puts an apostrophe before a name that a spreadsheet would take for a formula."""
    return normalise(name.removeprefix("'"))


def _meant(typed: str, names: Collection[str]) -> str | None:
    if typed in names:
        return typed
    matches = [name for name in names if _key(name) == _key(typed)]
    return matches[0] if len(matches) == 1 else None


def _numbers(columns: list[Column], separator: str) -> list[Floats]:
    for column in columns:
        remedy = "65% can mean 0.65 or 65. Give a plain number, in the units that the output has."
        column.refuse(column.matches("%"), remedy)
    return read_numbers(columns, separator)


def _label(columns: list[Column]) -> Column | None:
    filled = {_key(column.name): column for column in columns if not column.empty().all()}
    return next((filled[name] for name in _LABELS if name in filled), None)


def _names(label: Column) -> list[int | str]:
    label.refuse(label.empty(), "Name every target, or none.")
    texts = pc.utf8_normalize(label.cells, "NFC").to_pylist()  # an accent can be saved in two ways
    firsts = dict[str, int]()
    repeated = np.array([firsts.setdefault(text, row) != row for row, text in enumerate(texts)], np.bool_)
    label.refuse(repeated, "An earlier target has that name. Rename one.")
    return plain_names(texts)
