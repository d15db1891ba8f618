"""Hashing and pickling of objects that exist only in memory, with deferred annotations and fused bytecode."""

import inspect
import pickle

import pytest

import tracker
from tracker.sim.user.objects import Survey

CELL = """
import abc, dataclasses, enum, functools, typing
import pydantic

if typing.TYPE_CHECKING:
    import networkx as nx

type Rate = float

class Rule(enum.Enum):
    SLOW = 1
    FAST = 10

class Point(typing.NamedTuple):
    gain: int
    graph: nx.Graph | None = None

class Record(typing.TypedDict):
    y: float

class Settings(pydantic.BaseModel):
    gain: float = 2

@dataclasses.dataclass
class Node[T](abc.ABC):
    value: T
    parent: Node | None = None
    graph: list[nx.Graph] = dataclasses.field(default_factory=list)

    def copy(self) -> Node:
        return dataclasses.replace(self)

@functools.cache
def scale[T](value: T, graph: nx.Graph = None) -> T:
    return value * Point(3).gain * Settings(gain="2").gain

def run(rule: Rule, x: float = 1, rate: Rate = 1.0, graph: nx.Graph | None = None) -> Record:
    class Local:
        factor: int = 1
    first = x
    second = first
    return Record(y=rule.value * scale(Node(second).copy().value) * max(first, second) * Local.factor)
"""


def execute_cell(source=CELL):
    exec(source, namespace := {"__name__": "__main__"})
    return namespace


def test_a_function_with_undefined_annotations_runs_with_the_types_that_are_defined():
    options = {"parameters": {"rule": "fast", "x": "0.5"}, "runs": 1, "workers": 1}
    assert tracker.simulate(model=execute_cell()["run"], **options).results[0].outputs == {"y": 15}


def test_a_file_with_undefined_annotations_runs_and_shares_its_runs_with_the_imported_object(
    tmp_path, monkeypatch
):
    (tmp_path / "annotated.py").write_text(CELL)
    monkeypatch.syspath_prepend(tmp_path)
    options = {"parameters": {"rule": "slow"}, "runs": 1, "workers": 1}
    assert tracker.simulate(model="annotated.py:run", **options).results[0].outputs == {"y": 6}
    assert tracker.simulate(model=__import__("annotated").run, **options).runs_reused == 1


def test_digests_do_not_depend_on_whether_annotations_have_been_read():
    namespace = execute_cell()
    expected = Survey(execute_cell()["run"]).parts
    for name in ("Settings", "Record", "Rule"):
        inspect.get_annotations(namespace[name])
    pickle.loads(Survey(namespace["run"]).pickled())
    assert Survey(namespace["run"]).parts == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import abc", "\n\n\nimport abc"),
        ("first = x\n    second = first", "first = x; second = first"),
        ("max(first, second)", "max(\n        first,\n        second,\n    )"),
        ("    class Local:", '    """Documentation."""\n    class Local:'),
    ],
)
def test_layout_does_not_change_the_digests(old, new):
    assert old in CELL
    assert Survey(execute_cell(CELL.replace(old, new))["run"]).parts == Survey(execute_cell()["run"]).parts


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("FAST = 10", "FAST = 11"),
        ("x: float", "x: int"),
        ("gain: float", "gain: int"),
        ("factor: int = 1", "factor: int = 2"),
        ("max(first, second)", "max(second, first)"),
    ],
)
def test_an_edit_changes_the_digests(old, new):
    assert old in CELL
    assert Survey(execute_cell(CELL.replace(old, new))["run"]).parts != Survey(execute_cell()["run"]).parts


def test_the_signature_of_each_public_function_can_be_inspected():
    for name in set(tracker.__all__) - {"TrackerError"}:
        assert "return" in inspect.get_annotations(getattr(tracker, name))
