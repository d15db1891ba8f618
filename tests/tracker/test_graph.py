from collections import Counter
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import twin

import tracker
from tracker.cases import Stream
from tracker.running.session import StateSession
from tracker.sampling.conditions import draw

SIZE = {"starts": 8, "runs": 5}


def key(vector):
    return tuple(np.round(np.asarray(vector, float), 4) + 0.0)


def plain_count(condition, window, parameters):
    """C(i, j), counted step by step from full states."""
    with StateSession("test", parameters=parameters, workspace="other") as session:
        cases = draw(session, condition, "train", SIZE["starts"]).cases
    cases, counts = cases[cases.first_places()], Counter()
    for place in range(len(cases)):
        for replicate in range(SIZE["runs"]):
            batch = cases.batch(Stream(0, "train"), np.array([place]), np.array([replicate]))
            steps = np.arange(min(window, session.model.run(batch).steps[0]) + 1)
            states = session.model.states_at(batch, np.array([len(steps)]), steps)[1]
            path = [key(twin.collective_state(session.world.parameters, state)) for state in states]
            for before, after in pairwise(path):
                counts.update({(before, after), (after, before)})
    return counts


@pytest.mark.parametrize(
    ("condition", "window", "parameters"),
    [
        ("trajectory", 128, {}),
        ("near_extremes", 60, {}),
        ("random", 1, {}),
        ("random", 128, {"agents": 17, "site_qualities": [0.9, 0.2, 0.4, 0.7, 0.5, 0.9], "quorum": 0.2}),
    ],
)
def test_sql_counts_equal_a_plain_count(condition, window, parameters, rows):
    # More is stored than the graph may use: starts, runs, steps and another split.
    tracker.sample(condition, starts=12, runs=7, window=128, parameters=parameters)
    graph = tracker.graph(condition, window=window, parameters=parameters, export="g.parquet", **SIZE)
    vectors = [key(row) for row in pd.read_parquet("g.nodes.parquet").to_numpy()[:, 2:]]
    edges = rows(f"SELECT source, target, count, weight FROM edges WHERE graph = '{graph.digest}'")

    expected, totals = plain_count(condition, window, parameters), Counter()
    assert {(vectors[source], vectors[target]): count for source, target, count, _ in edges} == expected
    for (source, _), count in expected.items():
        totals[source] += count
    assert all(weight == pytest.approx(count / totals[vectors[source]]) for source, _, count, weight in edges)
    assert (graph.nodes, graph.edges) == (len(totals), len({frozenset(pair) for pair in expected}))
    assert graph.mean_degree == len(expected) / len(totals)
    assert graph.runs_simulated == graph.runs_replayed == 0


def test_a_graph_is_stored_once_and_both_exports_agree_with_the_view(rows):
    graph = tracker.graph("random", export="g.graphml", **SIZE)
    assert tracker.graph("random", export="g.parquet", **SIZE).files == ["g.parquet", "g.nodes.parquet"]
    assert tracker.status().graphs == 1

    view = {
        (source, target): rest
        for source, target, *rest in rows("SELECT source, target, count, weight FROM edges")
    }
    network, edges = nx.read_graphml("g.graphml", node_type=int), pd.read_parquet("g.parquet")
    assert (len(network), network.size(), len(edges)) == (graph.nodes, graph.edges, graph.edges)
    for source, target, count, weight, reverse in edges.itertuples(index=False):
        assert (view[source, target], view[target, source]) == ([count, weight], [count, reverse])
        assert network.edges[source, target] == {"count": count, "weight": weight, "reverse_weight": reverse}
    nodes = pd.read_parquet("g.nodes.parquet")
    assert nodes["starts"].sum() == SIZE["starts"]
    assert key(network.nodes[5]["state"].split()) == key(nodes.iloc[5, 2:])
