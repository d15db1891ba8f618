"""Writes CSV in which users' text stays text in a spreadsheet."""

import json
from itertools import chain
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from tracker.showing.plain import plain

# Some spreadsheets pass over spaces before they look for a formula.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def write_csv(rows: pa.RecordBatchReader, file: BinaryIO) -> None:
    names = _text(pa.array(rows.schema.names, pa.string())).to_pylist()
    # An empty batch first, so that the header is written even with no rows.
    for number, batch in enumerate(chain([pa.RecordBatch.from_pylist([], rows.schema)], rows)):
        table = pa.table(list(map(_cells, batch.columns)), names)
        csv.write_csv(table, file, csv.WriteOptions(include_header=number == 0))


def _cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_finite(column), column, None)
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind) or pa.types.is_boolean(kind):
        return column
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return _text(column)
    values = plain(column.to_pylist(maps_as_pydicts="strict"))
    texts = [each if isinstance(each, str | None) else json.dumps(each) for each in values]
    return _text(pa.array(texts, pa.string()))


def _text(column: pa.Array) -> pa.Array:
    """An apostrophe keeps a spreadsheet from running it. Few differ, so each is looked at once."""
    coded = column.dictionary_encode()
    return pc.replace_substring_regex(coded.dictionary, _FORMULA, r"'\1", max_replacements=1).take(
        coded.indices
    )
