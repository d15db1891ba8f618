"""Users' own SQL, which can neither write nor reach outside the store."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa

from tracker.showing.columns import distinct_names
from tracker.sim.inputs import TrackerError, normalise
from tracker.store.connection import Transaction, quoted
from tracker.store.datasets import read_datasets, read_table

VIEWS = ("runs", "starts", "labels", "edges", "datasets", "candidates")

# With outside access switched off, DuckDB still lets a statement write over the store's own files.
# So only a SELECT runs, and of the table functions, some of which start logs, only these.
_HARMLESS = re.compile(
    r"range|generate_series|unnest|repeat|repeat_row|histogram(_values)?|json_(each|tree)|duckdb_\w+|"
    r"pragma_(table_info|storage_info|database_size|version|show)"
)
_EXPLAIN = re.compile(r"^EXPLAIN\s*(ANALY[SZ]E\b|\((ANALY[SZ]E|FORMAT)[\w\s,]*\))?", re.IGNORECASE)
# Arrow has no true form for these, nor for a struct without names or a map whose keys are nested.
_AS_TEXT = re.compile(r"\b(BIGNUM|BIT|INTERVAL|UHUGEINT|UNION)\b|STRUCT\([A-Z]+[,()\[]|MAP\(\w+[\[(]")
_BATCH_ROWS = 20_000


@contextmanager
def user_query(transaction: Transaction, query: str) -> Iterator[pa.RecordBatchReader]:
    """The rows, which come as they are read."""
    try:
        rows = transaction.driver.sql(_prepared(transaction, query))
        names = distinct_names([(rows.columns, "other")])
        columns = [
            f"#{place}{'::VARCHAR' * bool(_AS_TEXT.search(str(kind)))} AS {quoted(name, chr(34))}"
            for place, (name, kind) in enumerate(zip(names, rows.types, strict=True), start=1)
        ]
        if names != rows.columns or "::VARCHAR" in "".join(columns):
            rows = rows.select(", ".join(columns))
        yield rows.to_arrow_reader(_BATCH_ROWS)
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):  # an error midway comes as an OSError without one
            raise
        raise TrackerError(f"{error}\nThe views are {', '.join(VIEWS)}, and each dataset's name.") from None


def whole_view(transaction: Transaction, view: str) -> str:
    """A query for it. In `runs`, each output has a column of its own."""
    if view != "runs":
        return f"FROM {view}"
    names = transaction.query("SELECT DISTINCT unnest(outputs) AS name FROM _world ORDER BY name")["name"]
    labels = {name: quoted(f"outputs.{name}", '"') for name in names.to_pylist()}
    columns = "".join(f", outputs[{quoted(name)}] AS {labels[name]}" for name in labels)
    return f"SELECT * EXCLUDE (outputs){columns} FROM runs"


def _prepared(transaction: Transaction, query: str) -> str:
    """Checked, and with a table at hand for each dataset that it names."""
    statements = transaction.driver.extract_statements(query)
    if len(statements) != 1:
        hint = " A PIVOT counts as one if it lists its values, with IN (...)." * ("pivot" in query.lower())
        raise TrackerError(f"That is {len(statements)} SQL statements. Give exactly one query.{hint}")
    query = statements[0].query  # with a PRAGMA spelt out as its SELECT
    explained = _EXPLAIN.sub("", query.encode()[duckdb.tokenize(query)[0][0] :].decode(), count=1)
    tree = transaction.value("SELECT json_serialize_sql($query::VARCHAR)", query=explained)
    functions, tables = list[str](), set[str]()

    def note(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("type") == "TABLE_FUNCTION":
            functions.append(node["function"].get("function_name", "").lower())
        elif node.get("type") == "BASE_TABLE":
            tables.add(node["table_name"])
        return node

    if json.loads(tree, object_hook=note)["error"]:
        raise TrackerError("SQL here is read-only. Give a query, such as SELECT or DESCRIBE.")
    for name in functions:
        if not _HARMLESS.fullmatch(name):
            raise TrackerError(f"SQL here reads only the store, so it cannot call {name}.")
    wanted = {name for name in tables if not (name.lower() in VIEWS or name.startswith("_"))}
    for dataset in read_datasets(transaction) if wanted else []:
        for name in wanted:
            if normalise(name) == dataset.name and dataset.points:
                transaction.driver.register(name, read_table(transaction, dataset))
    return query
