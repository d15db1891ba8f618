"""Recognises what NetLogo's BehaviorSpace writes, and reads its tables."""

import re
from dataclasses import replace

import numpy as np

from tracker.importing.bookkeeping import SEED, bookkeeping, key
from tracker.importing.records import Records, by_name, group_rows, whole_numbers
from tracker.sim.inputs import TrackerError, normalise
from tracker.tables.columns import NUMBER
from tracker.tables.grids import Line, first_lines
from tracker.tables.sheets import Sheet

RUN_NUMBER = "[run_number]"
STEP = "[step]"


def find_header(text: str) -> Line | None:
    lines = first_lines(text)
    header = next((line for line in lines if RUN_NUMBER in map(normalise, line.cells)), None)
    labelled = any(cell.startswith("BehaviorSpace results (") for line in lines[:1] for cell in line.cells)
    is_lists = header and "[reporter]" in map(normalise, header.cells)
    if is_lists or (labelled and not header):
        raise TrackerError(
            "it is from BehaviorSpace, but holds neither its table nor its spreadsheet, which begin with "
            "[run number]. Choose one of those as the experiment's output."
        )
    return header


def is_spreadsheet(header: Line) -> bool:
    label, *others = filter(None, header.cells)
    return normalise(label) == RUN_NUMBER and bool(others and re.match(NUMBER, others[0]))


def read_table(sheet: Sheet) -> Records | None:
    """None for another format, or where the columns have been moved and their order says nothing."""
    names = [column.name for column in sheet.columns]
    labels = [normalise(name) for name in names]
    if RUN_NUMBER not in labels or STEP not in labels:
        return None
    run, step = labels.index(RUN_NUMBER), labels.index(STEP)
    if step < run or len(bookkeeping(names[:run])) < run:
        return None
    columns = by_name(sheet.columns)
    steps = whole_numbers(columns[names[step]], sheet.separator)
    rows = Records("BehaviorSpace table", sheet.separator, columns, np.arange(len(steps)), steps, names[step])
    records = group_rows(rows, whole_numbers(columns[names[run]], sheet.separator))
    records = replace(records, set_aside=bookkeeping(names[: run + 1]))
    return with_roles(records, names[run + 1 : step], names[step + 1 :])


def with_roles(records: Records, parameters: list[str], reporters: list[str]) -> Records:
    seeds = bookkeeping(name for name in parameters if key(name) in SEED)
    return replace(
        records,
        parameters=[name for name in dict.fromkeys(parameters) if name not in seeds],
        reporters=[name for name in dict.fromkeys(reporters) if name not in parameters],
        set_aside=records.set_aside | seeds,
        complete=True,
    )
