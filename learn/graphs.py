"""State graphs as CSR arrays, and the sub-graphs that the network sees (the paper's Section IV-D)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tracker.compiling import cached

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]

HOPS = 2


@dataclass(frozen=True)
class StateGraph:
    x: Floats  # [nodes, features]
    moves: csr_array  # w(i, j) between different nodes
    stays: Floats  # w(i, i)
    roots: Ints  # the node of each labelled start

    @classmethod
    def around(
        cls,
        roots: Ints,
        nodes: int,
        edges: tuple[Ints, Ints],
        weights: Floats,
        features: Callable[[Ints], Floats],
    ) -> StateGraph:
        """The part of a graph that a sub-graph at one of `roots` can reach, usually a few percent."""
        source, target = edges
        reached = np.zeros(nodes, bool)
        reached[roots] = True
        for _ in range(HOPS):
            reached[target[reached[source]]] = True
        kept, renumbered = np.flatnonzero(reached), np.cumsum(reached) - 1
        inside = reached[source] & reached[target]
        source, target, weights = renumbered[source[inside]], renumbered[target[inside]], weights[inside]
        loop, stays = source == target, np.zeros(len(kept), np.float32)
        stays[source[loop]] = weights[loop]
        moves = csr_array(
            (weights[~loop], (source[~loop], target[~loop])), (len(kept), len(kept)), np.float32
        )
        moves.sort_indices()
        return cls(features(kept), moves, stays, renumbered[roots])

    def sample(self, starts: Ints, neighbours: int, rng: np.random.Generator) -> Subgraphs:
        """A separate sub-graph for each of these labelled starts."""
        moves = self.moves
        arrays = (
            moves.indptr.astype(np.int64, copy=False),
            moves.indices.astype(np.int64, copy=False),
            moves.data,
        )
        nodes, edge_index, weights, roots = _sample(*arrays, self.stays, self.roots[starts], neighbours, rng)
        edge_attr = np.column_stack([weights, edge_index[0] == edge_index[1]])
        return Subgraphs(self.x[nodes], np.ascontiguousarray(edge_index), edge_attr, roots)


@dataclass(frozen=True)
class Subgraphs:
    x: Floats  # [nodes, features]
    edge_index: Ints  # [2, edges]; every node has a loop
    edge_attr: Floats  # [edges, 2]: w(receiver, sender), and whether the edge is a loop
    roots: Ints  # [sub-graphs]


@cached()
def _sample(
    indptr: Ints,
    indices: Ints,
    moves: Floats,
    stays: Floats,
    roots: Ints,
    fanout: int,
    rng: np.random.Generator,
) -> tuple[Ints, Ints, Floats, Ints]:
    most = sum([fanout**hop for hop in range(HOPS + 1)])
    nodes, firsts = np.empty(len(roots) * most, np.int64), np.empty(len(roots), np.int64)
    edge_index, weights = np.empty((2, len(nodes) * most), np.int64), np.empty(len(nodes) * most, np.float32)
    picks = np.empty(fanout, np.int64)
    count = edges = 0
    for place, root in enumerate(roots):
        first = frontier = firsts[place] = count
        nodes[count] = root
        count += 1
        for _ in range(HOPS):
            senders, frontier = nodes[frontier:count], count
            for node in senders:
                degree = indptr[node + 1] - indptr[node]
                # Floyd's algorithm draws without replacement in time that does not grow with the degree.
                for drawn, top in enumerate(range(max(0, degree - fanout), degree)):
                    pick = int(rng.random() * (top + 1))
                    picks[drawn] = top if pick in picks[:drawn] else pick
                    neighbour = indices[indptr[node] + picks[drawn]]
                    if neighbour not in nodes[first:count]:
                        nodes[count] = neighbour
                        count += 1
        for receiver in range(first, count):
            begin = indptr[nodes[receiver]]
            row = indices[begin : indptr[nodes[receiver] + 1]]
            for sender in range(first, count):
                at = np.searchsorted(row, nodes[sender])
                if sender == receiver or (at < len(row) and row[at] == nodes[sender]):
                    edge_index[0, edges], edge_index[1, edges] = sender, receiver
                    weights[edges] = stays[nodes[sender]] if sender == receiver else moves[begin + at]
                    edges += 1
    return nodes[:count], edge_index[:, :edges], weights[:edges], firsts
