"""A dataset's collective state graph: materialised, and read back."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tracker.running.session import StateSession
from tracker.sampling.datasets import Dataset
from tracker.showing.progress import progress_bar
from tracker.sim.contract import Ints
from tracker.store import graphs as stored

if TYPE_CHECKING:
    from tracker.learn.graphs import StateGraph


def materialise(session: StateSession, dataset: Dataset) -> stored.GraphSize:
    source = stored.GraphSource(
        dataset.digest, dataset.name, dataset.cases.ids, dataset.stream, dataset.runs, dataset.window
    )
    description = f"Graph of {dataset.name} ({dataset.stream.purpose})"
    bar = progress_bar(description, len(stored.STAGES), "stages", session.progress)
    with bar, session.store.writing() as transaction:
        return stored.materialise(transaction, source, bar.update)


class LoadedGraph:
    """A materialised graph in memory. Its states stay as codes until their features are asked for."""

    def __init__(self, session: StateSession, dataset: Dataset) -> None:
        self.size = materialise(session, dataset)
        self._session = session
        self.feature_names = session.model.feature_names(session.world.parameters)
        with session.store.reading() as transaction:
            self.edges: pa.Table = stored.read_edges(transaction, dataset.digest)
            self.roots = stored.read_roots(transaction, dataset.digest, dataset.cases.ids)
            self._codes = stored.read_codes(transaction, dataset.digest)

    def features(self, nodes: Ints) -> NDArray[np.float32]:
        return self._session.model.features(self._session.world.parameters, self._codes[nodes])


def state_graph(session: StateSession, dataset: Dataset) -> StateGraph:
    """A dataset's graph, as a learner takes it."""
    from tracker.learn.graphs import StateGraph  # loads Numba, which an export does not need

    graph = LoadedGraph(session, dataset)
    source, target, weights = (graph.edges[name].to_numpy() for name in ("source", "target", "weight"))
    return StateGraph.around(graph.roots, graph.size.nodes, (source, target), weights, graph.features)
