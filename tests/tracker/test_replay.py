import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence
from release_snapshot import assert_released_keys

import tracker
from tracker.sim.registry import find_model


def test_a_stored_run_becomes_a_gif_that_moves(cli, rows):
    tracker.sample("random", split="train", starts=3, runs=4, seed=5, parameters={"agents": 6})
    [(run, steps)] = rows("SELECT run_id, steps FROM runs WHERE replicate = 3 ORDER BY steps DESC LIMIT 1")
    result = json.loads(cli(f"replay {run:,} --frames 12 --out run.gif --json").stdout)
    assert_released_keys("replay", result)
    with Image.open("run.gif") as gif:
        frames = [frame.convert("RGB").tobytes() for frame in ImageSequence.Iterator(gif)]
    assert result["steps"] == steps
    assert 6 < result["frames"] == len(set(frames)) <= 12
    with pytest.raises(tracker.TrackerError, match="No stored run"):
        tracker.replay(run ^ 1 << 40)


def test_a_run_that_begins_at_quorum():
    Path("done.csv").write_text("state,site\nrecruit,1\nrecruit,1\n")
    result = tracker.replay(tracker.simulate("done.csv").results[0].first_run_id)
    assert (result.steps, result.frames) == (0, 1)
    assert Path(result.file).read_bytes().startswith(b"GIF")


def test_a_run_that_ends_differently_is_not_drawn(monkeypatch):
    run = tracker.simulate(runs=1).results[0].first_run_id
    monkeypatch.setattr("tracker.cases.Stream.run_ids", lambda self, cases, replicates: replicates)
    with pytest.raises(tracker.TrackerError, match="ended differently"):
        tracker.replay(run, out="run.gif")
    assert not Path("run.gif").exists()


def test_the_meter_counts_recruiters_by_site():
    model = find_model("hub_swarm")
    states = np.array(
        [[0, 3, 0, 0, 0, 0, 3, 0, 0, 0, 2, 3, 0, -50, 0], [0, 1, 0, 0, 0, 0, 3, 0, 0, 0, 4, -1, 0, 0, 0]],
        float,
    )
    scene = model.scene(model.resolve({"agents": 3}), states)
    assert [each.tolist() for each in scene.meters.values()] == [[0, 0], [0, 1], [0, 0], [2, 1]]
    assert scene.goal == 2
