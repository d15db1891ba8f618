"""The private tables. The migrations create them, along with the public views.

The large tables have no keys in the database, because DuckDB's indexes cost many times the space
and time of the rows. Their writers hold the store's lock, and leave out rows that are there.
"""

from datetime import datetime

from sqlalchemy import ARRAY, BigInteger, Double, Integer, LargeBinary, SmallInteger, String
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Base(DeclarativeBase):
    type_annotation_map = {  # noqa: RUF012
        int: BigInteger,
        float: Double,
        str: String,
        bytes: LargeBinary,
        list[float]: ARRAY(Double),
        list[str]: ARRAY(String),
    }


def _unique_by(*columns: str) -> dict[str, list[str]]:
    return {"primary_key": list(columns)}


class World(Base):
    __tablename__ = "_world"
    __mapper_args__ = _unique_by("id")
    id: Mapped[int]
    model: Mapped[str]
    version: Mapped[str]
    parameters: Mapped[str]  # JSON
    outputs: Mapped[list[str]]


class Case(Base):
    __tablename__ = "_case"
    __mapper_args__ = _unique_by("id")
    id: Mapped[int]
    world_id: Mapped[int]
    start: Mapped[list[float]]


class Stream(Base):
    __tablename__ = "_stream"
    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    seed: Mapped[int]
    purpose: Mapped[str]


class Run(Base):
    __tablename__ = "_run"
    __mapper_args__ = _unique_by("stream_id", "case_id", "replicate")
    stream_id: Mapped[int]
    case_id: Mapped[int]
    replicate: Mapped[int] = mapped_column(Integer)
    status: Mapped[int] = mapped_column(SmallInteger)
    steps: Mapped[int]
    outputs: Mapped[list[float]]
    message: Mapped[str | None]  # why it failed
    time_limit: Mapped[float | None]  # the timeout that it passed, in seconds


class Trajectory(Base):
    __tablename__ = "_trajectory"
    __mapper_args__ = _unique_by("stream_id", "case_id", "replicate")
    stream_id: Mapped[int]
    case_id: Mapped[int]
    replicate: Mapped[int] = mapped_column(Integer)
    reach: Mapped[int | None] = mapped_column(Integer)  # the window that cut it short, if one did
    states: Mapped[bytes]  # a state code for each visit, end to end
    ends: Mapped[list[int]] = mapped_column(ARRAY(SmallInteger))  # the first step after each visit


class Sequence(Base):
    """The endless list of starts that a condition gives for one world, split and seed."""

    __tablename__ = "_sequence"
    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    condition: Mapped[str]
    split: Mapped[str]
    seed: Mapped[int]
    family_size: Mapped[int]
    slow_threshold: Mapped[float | None]  # for a condition that depends on it


class Member(Base):
    __tablename__ = "_member"
    __mapper_args__ = _unique_by("sequence_id", "position")
    sequence_id: Mapped[int]
    position: Mapped[int]
    case_id: Mapped[int]


class Label(Base):
    """A label that was asked for. Its figures are a query over replicates 0 to `runs` − 1."""

    __tablename__ = "_label"
    __mapper_args__ = _unique_by("stream_id", "case_id", "runs", "slow_threshold")
    stream_id: Mapped[int]
    case_id: Mapped[int]
    runs: Mapped[int]
    slow_threshold: Mapped[float | None]


class Graph(Base):
    __tablename__ = "_graph"
    digest: Mapped[str] = mapped_column(primary_key=True)
    blend: Mapped[str]
    split: Mapped[str]
    nodes: Mapped[int]
    edges: Mapped[int]
    loops: Mapped[int]


class Node(Base):
    __tablename__ = "_node"
    __mapper_args__ = _unique_by("graph", "node")
    graph: Mapped[str]
    node: Mapped[int] = mapped_column(Integer)
    state: Mapped[bytes]


class Root(Base):
    __tablename__ = "_root"
    __mapper_args__ = _unique_by("graph", "case_id")
    graph: Mapped[str]
    case_id: Mapped[int]
    node: Mapped[int] = mapped_column(Integer)


class Edge(Base):
    __tablename__ = "_edge"
    __mapper_args__ = _unique_by("graph", "low", "high")
    graph: Mapped[str]
    low: Mapped[int] = mapped_column(Integer)
    high: Mapped[int] = mapped_column(Integer)
    count: Mapped[int]


class Version(Base):
    """A version of a user's model, and what its trial showed."""

    __tablename__ = "_version"
    version: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str]
    fixed_id: Mapped[int]  # names the parts that are known without running it
    outputs: Mapped[list[str]]
    erratic: Mapped[list[str]]  # what differed between two runs with one seed
    stochastic: Mapped[bool]
    seeded: Mapped[bool]
    made: Mapped[datetime]  # UTC
    used: Mapped[datetime | None]  # last, if since then


class Part(Base):
    """Something that a version's runs depend on."""

    __tablename__ = "_part"
    __mapper_args__ = _unique_by("version", "key", "digest")
    version: Mapped[str]
    key: Mapped[str]
    digest: Mapped[str]
    fixed: Mapped[bool]


class Dataset(Base):
    """What a name points at now."""

    __tablename__ = "_dataset"
    __mapper_args__ = _unique_by("name")
    name: Mapped[str]
    id: Mapped[int]
    source: Mapped[str]
    model: Mapped[str]
    version: Mapped[str]
    stream_id: Mapped[int]
    axes: Mapped[str]  # JSON
    outputs: Mapped[list[str]]
    points: Mapped[int]  # when whole: a shard has only some
    runs: Mapped[int]
    made: Mapped[datetime | None]  # UTC


class Point(Base):
    """`runs` replicates of a case, from `first` on."""

    __tablename__ = "_point"
    __mapper_args__ = _unique_by("dataset_id", "position")
    dataset_id: Mapped[int]
    position: Mapped[int]
    case_id: Mapped[int]
    first: Mapped[int]
    runs: Mapped[int]


class Candidate(Base):
    """Parameters that `invert` suggested for a target."""

    __tablename__ = "_candidate"
    __mapper_args__ = _unique_by("question_id", "rank")
    question_id: Mapped[int]  # names the dataset, method, pins and target
    rank: Mapped[int]
    dataset_id: Mapped[int]
    asked: Mapped[datetime]  # UTC
    method: Mapped[str]
    target: Mapped[str]  # its name
    wanted: Mapped[str]  # JSON, as are pinned, and parameters to simulated
    pinned: Mapped[str]
    reachable: Mapped[bool]
    verdict: Mapped[str]
    parameters: Mapped[str]
    predicted: Mapped[str]
    spread: Mapped[str]
    standard_error: Mapped[str]
    simulated: Mapped[str]
    runs: Mapped[int]


class Usage(Base):
    """What one command simulated and reused."""

    __tablename__ = "_usage"
    __mapper_args__ = _unique_by("finished")
    finished: Mapped[datetime]  # UTC
    command: Mapped[str]
    runs_simulated: Mapped[int]
    runs_reused: Mapped[int]
    runs_replayed: Mapped[int]


def keys() -> dict[str, list[str]]:
    """The columns that tell each table's rows apart."""
    return {
        mapper.class_.__tablename__: [column.name for column in mapper.primary_key]
        for mapper in Base.registry.mappers
    }
