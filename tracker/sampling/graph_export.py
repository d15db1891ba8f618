"""Writes a collective state graph as GraphML or Parquet, in chunks: it can have millions of nodes."""

from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tracker.files import whole_file
from tracker.sampling.graphs import LoadedGraph

_CHUNK = 100_000
_GRAPHML_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="state" for="node" attr.name="state" attr.type="string"/>
<key id="starts" for="node" attr.name="starts" attr.type="long"/>
<key id="count" for="edge" attr.name="count" attr.type="long"/>
<key id="weight" for="edge" attr.name="weight" attr.type="double"/>
<key id="reverse_weight" for="edge" attr.name="reverse_weight" attr.type="double"/>
<graph edgedefault="undirected">
"""


def export_graph(graph: LoadedGraph, path: Path) -> list[Path]:
    """Returns the files written. Parquet takes two: the edges, and the nodes beside them."""
    if path.suffix.lower() == ".graphml":
        with whole_file(path) as draft, draft.open("w", encoding="utf-8") as file:
            _write_graphml(graph, file)
        return [path]
    nodes_path = path.with_suffix(".nodes.parquet")
    with whole_file(path) as edges_draft, whole_file(nodes_path) as nodes_draft:
        pq.write_table(_edges(graph), edges_draft)
        with pq.ParquetWriter(nodes_draft, next(_nodes(graph)).schema) as writer:
            for nodes in _nodes(graph):
                writer.write_table(nodes)
    return [path, nodes_path]


def _edges(graph: LoadedGraph) -> pa.Table:
    """Each edge once, from its lower node."""
    edges = graph.edges.sort_by([("source", "ascending"), ("target", "ascending")])
    # The table holds both directions in order, so sorting by target lines each row up with its reverse.
    reverse = edges["weight"].take(pc.sort_indices(edges["target"]))
    return edges.append_column("reverse_weight", reverse).filter(pc.field("source") <= pc.field("target"))


def _nodes(graph: LoadedGraph) -> Iterator[pa.Table]:
    starts = np.bincount(graph.roots, minlength=graph.size.nodes)
    for first in range(0, graph.size.nodes, _CHUNK):
        nodes = np.arange(first, min(first + _CHUNK, graph.size.nodes))
        features = dict(zip(graph.feature_names, graph.features(nodes).T, strict=True))
        yield pa.table({"node": nodes, "starts": starts[nodes], **features})


def _write_graphml(graph: LoadedGraph, file: TextIO) -> None:
    file.write(_GRAPHML_HEAD)
    for nodes in _nodes(graph):
        ids, starts, *features = (column.cast(pa.string()) for column in nodes.columns)
        states = pc.binary_join_element_wise(*features, " ")
        file.writelines(
            f'<node id="{node}"><data key="starts">{count}</data><data key="state">{state}</data></node>\n'
            for node, count, state in zip(
                ids.to_pylist(), starts.to_pylist(), states.to_pylist(), strict=True
            )
        )
    for edges in _edges(graph).to_batches(_CHUNK):
        file.writelines(
            f'<edge source="{source}" target="{target}"><data key="count">{count}</data>'
            f'<data key="weight">{weight}</data><data key="reverse_weight">{reverse}</data></edge>\n'
            for source, target, count, weight, reverse in zip(*edges.to_pydict().values(), strict=True)
        )
    file.write("</graph>\n</graphml>\n")
