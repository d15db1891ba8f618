"""Columns of the tables that users get."""

import json
from collections.abc import Iterable
from typing import Any

import pyarrow as pa


def mixed_column(values: list[Any]) -> pa.Array:
    """Values of mixed kinds become text."""
    if len({type(each) for each in values} - {type(None)}) > 1 and not {*map(type, values)} <= {int, float}:
        values = [each if each is None or isinstance(each, str) else json.dumps(each) for each in values]
    return pa.array(values)


def distinct_names(groups: Iterable[tuple[list[str], str]]) -> list[str]:
    """A name that an earlier group has taken gets its own group's word in front."""
    names: list[str] = []
    for group, word in groups:
        for name in group:
            while name in names:
                name = f"{word}_{name}"
            names.append(name)
    return names
