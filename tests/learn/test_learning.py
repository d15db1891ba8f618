from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score
from torch.nn.functional import elu

from tracker.learn.fitting import hold_out
from tracker.learn.gat import GAT
from tracker.learn.gat_training import Examples, predict_slow, train
from tracker.learn.graphs import StateGraph
from tracker.learn.presets import GRAPH_PRESETS
from tracker.learn.scores import Answers, calibration_error, resample, score


def state_graph(network, roots, features):
    """The weight from i to j is i + j / 1000, so that a sub-graph's weights can be traced."""
    source, target = np.array(list(network.to_directed().edges)).T
    return StateGraph.around(
        np.array(roots), len(network), (source, target), source + target / 1000, features
    )


def numbered(nodes):
    return nodes[:, None].astype(np.float32)


def test_a_subgraph_is_two_hops_of_four_with_every_edge_among_them():
    network = nx.gnm_random_graph(300, 900, seed=0)
    network.add_edges_from((node, node) for node in range(0, 300, 2))
    roots = [3, 7, 7, 250]
    batch = state_graph(network, roots, numbered).sample(np.arange(4), 4, np.random.default_rng(0))
    names = batch.x[:, 0].astype(int)
    for root, first, stop in zip(roots, batch.roots, [*batch.roots[1:], len(names)], strict=True):
        nodes = names[first:stop].tolist()
        assert nodes[0] == root
        assert len(set(nodes)) == len(nodes) <= 21
        assert len(set(nodes) & set(network[root]) - {root}) >= min(4, len(set(network[root]) - {root}))
        assert set(nodes) <= set(nx.ego_graph(network, root, 2))
        mine = (first <= batch.edge_index[1]) & (batch.edge_index[1] < stop)
        found = {
            (receiver, sender): tuple(attributes)
            for (sender, receiver), attributes in zip(
                names[batch.edge_index.T[mine]], batch.edge_attr[mine], strict=True
            )
        }
        expected = {(node, node): (0, 1) for node in nodes}
        for i, j in network.subgraph(nodes).to_directed().edges:
            expected[i, j] = pytest.approx((i + j / 1000, float(i == j)))
        assert found == expected


def test_neighbours_are_drawn_evenly_without_replacement():
    batch = state_graph(nx.star_graph(10), [0], numbered).sample(
        np.zeros(3000, int), 4, np.random.default_rng(0)
    )
    assert set(np.diff(batch.roots)) == {5}
    counts = Counter(batch.x[:, 0].tolist())
    assert [counts[leaf] / 3000 for leaf in range(1, 11)] == pytest.approx([0.4] * 10, abs=0.035)


def test_the_network_gives_what_plain_gatconv_layers_give():
    network, rng = nx.gnm_random_graph(200, 500, seed=1), np.random.default_rng(0)
    graph = state_graph(network, [3, 7, 7, 150], lambda nodes: rng.normal(size=(len(nodes), 5)).astype("f4"))
    x, *edges, roots = map(torch.from_numpy, vars(graph.sample(np.arange(4), 4, rng)).values())
    edges[1] = edges[1] / 100
    torch.manual_seed(0)
    gat = GAT(5, 8, 4)
    hidden = gat.third(elu(gat.second(elu(gat.first(x, *edges)), *edges)), *edges)
    plain, ours = gat.head(gat.embedding(hidden + gat.skip(x)))[roots], gat(x, *edges, roots)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(each.square().sum(), list(gat.parameters())) for each in (ours, plain))
    )


def test_validation_holds_out_whole_families():
    families = np.repeat(np.arange(50), 6)
    shown, held = hold_out(families, 0.1, seed=3)
    assert (len(shown), len(held)) == (270, 30)
    assert not set(families[shown]) & set(families[held])


def paired_examples():
    """Each start's time shows only in its one neighbour."""
    times = np.random.default_rng(0).uniform(100, 700, 200)
    network = nx.Graph((start, 200 + start) for start in range(200))
    source, target = np.array(list(network.to_directed().edges)).T
    x = np.concatenate([np.zeros(200), times / 400 - 1]).astype(np.float32)[:, None]
    graph = StateGraph.around(np.arange(200), 400, (source, target), np.ones(400), x.__getitem__)
    return Examples(graph, times, np.arange(200), runs=8, threshold=400)


def test_the_default_learns_from_neighbours_and_stops_early(monkeypatch):
    monkeypatch.setattr("tracker.learn.gat_training._LEAST_EXAMPLES_AN_EPOCH", 3000)  # as outside tests
    examples, settings = paired_examples(), replace(GRAPH_PRESETS["default"], patience=2)
    network, losses = train(examples, settings, 0, lambda _: None)
    assert len(losses) < settings.epochs
    assert (predict_slow(network, examples.graph, settings, 0) == (examples.mean_time > 400)).mean() > 0.95


def test_a_paper_epoch_shows_each_start_once_for_each_run():
    batches = []
    _, losses = train(paired_examples(), GRAPH_PRESETS["paper"], 0, batches.append)
    assert (len(losses), len(batches)) == (5, 5 * 180 * 8 // 32)
    assert losses[-1].validation < losses[0].validation


@pytest.mark.parametrize(("slow_share", "said_share"), [(0.5, 0.5), (0.9, 0.3), (0.3, 0), (1, 1)])
def test_f1_is_scikit_learns_weighted_f1(slow_share, said_share):
    slow, said = np.random.default_rng(0).random((2, 200)) < [[slow_share], [said_share]]
    scores = score({"a": Answers(slow, said, np.arange(200))})
    assert scores.f1["a"] == pytest.approx(f1_score(slow, said, average="weighted"))
    assert scores.confusion["a"][1][0] == (slow & ~said).sum()


def test_copies_do_not_narrow_an_interval():
    rng = np.random.default_rng(0)
    slow = rng.random(400) < 0.5
    once = Answers(slow, slow ^ (rng.random(400) < 0.1), np.arange(400))
    copied = Answers(*(np.tile(column, 6) for column in (once.slow, once.predicted, once.families)))
    intervals = score({"once": once, "copied": copied}).intervals
    assert intervals["copied"] == pytest.approx(intervals["once"])
    assert np.ptp(intervals["once"]) == pytest.approx(2 * 1.96 * np.sqrt(0.1 * 0.9 / 400), rel=0.2)


def test_seeds_are_averaged_and_their_spread_widens_the_interval():
    rng = np.random.default_rng(0)
    slow = rng.random(2000) < 0.5
    said = slow ^ (rng.random((3, 2000)) < [[0.02], [0.1], [0.2]])
    each = [score({"a": Answers(slow, one, np.arange(2000))}) for one in said]
    together = score({"a": Answers(slow, said, np.arange(2000))})
    assert together.mean == pytest.approx(np.mean([one.mean for one in each]))
    assert np.ptp(together.intervals["a"]) > 3 * max(np.ptp(one.intervals["a"]) for one in each)


def test_resamples_are_paired_so_a_small_sure_gain_shows():
    rng = np.random.default_rng(0)
    slow, luck = rng.random(1000) < 0.5, rng.random(1000)
    better, worse = (
        resample({"a": Answers(slow, slow ^ (luck < rate), np.arange(1000))})[1] for rate in (0.2, 0.21)
    )
    assert np.quantile(better - worse, 0.025) > 0 > np.quantile(better, 0.025) - np.quantile(worse, 0.975)


def test_calibration_error_does_not_let_bins_cancel():
    chances, outcomes = np.array([0.05, 0.05, 0.95, 1.0]), np.array([0.0, 0.5, 0.55, 1.0])
    assert calibration_error(chances, outcomes) == pytest.approx((0.4 + 0.4) / 4)
