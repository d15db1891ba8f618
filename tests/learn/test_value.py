import numpy as np
import pytest
import torch

from tracker.learn import walks
from tracker.learn.presets import ValueSettings
from tracker.learn.value import ValueNetwork
from tracker.learn.value_training import Course
from tracker.learn.walks import Frames, PackedFigures, Walks, look_ahead

GOAL = 20


def gamblers_ruin(limit, runs=4000):
    """Fair walks from 5 and from 10, which end at 0 or GOAL. The figures are the position and a constant."""
    rng = np.random.default_rng(0)
    moves = np.hstack([rng.choice([5, 10], (runs, 1)), rng.choice([-1, 1], (runs, limit))])
    paths = moves.cumsum(axis=1)
    over = (paths == 0) | (paths == GOAL)
    lengths = np.where(over.any(axis=1), over.argmax(axis=1), limit)
    frames = Frames.along(lengths)
    positions = paths[np.repeat(np.arange(runs), frames.counts), frames.steps]
    pieces = [PackedFigures(figures(each)) for each in np.array_split(positions, 3)]
    success = paths[np.arange(runs), lengths] == GOAL
    return Walks(frames, pieces, lengths, success, np.full(runs, limit), np.arange(runs))


def figures(positions):
    return np.column_stack([np.divide(positions, 10), np.full(len(positions), 7)]).astype(np.float32)


def trained(limit):
    settings = ValueSettings(hidden_channels=32, batch_size=256, epochs=8)
    return Course(gamblers_ruin(limit), settings).train(0, lambda _: None)[0]


@pytest.mark.parametrize("bfloat16", [False, True])
def test_it_learns_the_known_answer_at_states_that_were_only_passed_through(bfloat16, monkeypatch):
    if not bfloat16:
        monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    network, places = ValueNetwork.restore(trained(1500).state_dict()), np.array([3, 8, 13, 16])
    said = network.forecast(figures(places), 1500)
    assert said.mean_time == pytest.approx(places * (GOAL - places), rel=0.08)
    assert said.p_success == pytest.approx(places / GOAL, abs=0.04)
    assert not said.unfamiliar.any()
    assert network.forecast(figures([60]), 1500).unfamiliar.all()
    assert network.forecast(figures([10]) + np.float32([0, 5]), 1500).unfamiliar.all()
    assert network.p_slow(np.array([40.0, 80, 160]), 80) == pytest.approx([0, 0.5, 1], abs=0.02)


def test_timeouts_count_as_the_limit_and_as_no_success():
    chances, time = np.eye(GOAL + 1)[10], 0
    for _ in range(60):
        running = np.pad(chances[1:-1], 1)
        time += running.sum()
        chances = chances - running + (np.roll(running, 1) + np.roll(running, -1)) / 2
    said = trained(60).forecast(figures([10]), 60)
    assert said.mean_time == pytest.approx([time], rel=0.04)
    assert said.p_success == pytest.approx([chances[GOAL]], abs=0.04)


def test_look_ahead_by_hand():
    gains, estimates = np.float32([[4, 6, 1, 9], [100, 20, 10, 100]])
    targets = look_ahead(np.array([3, 1]), gains, np.float32([0, 2]), estimates, 0.5)
    assert targets.tolist() == [4 + (20 + 11.5) / 2, 6 + (10 + 1) / 2, 1, 11]


@pytest.mark.parametrize("most", [10**6, 2500, 1])
def test_frames_share_one_schedule_within_the_memory_limit(most, monkeypatch):
    monkeypatch.setattr(walks, "MOST_STATES", most)
    lengths = np.random.default_rng(0).integers(1, 3000, 1000)
    frames = Frames.along(lengths)
    runs = np.split(frames.steps, frames.firsts[1:])
    longest = runs[lengths.argmax()]
    assert 1000 <= len(frames.steps) <= max(most, 1000)
    assert [each.tolist() for each in runs] == [longest[longest < length].tolist() for length in lengths]
