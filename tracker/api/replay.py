"""`tracker.replay`"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tracker.cases import Cases, Stream
from tracker.files import check_target, whole_file
from tracker.limits import MAX_FRAMES, whole_number
from tracker.running.session import StateSession
from tracker.showing.blocks import Result
from tracker.showing.summaries import simulation as summaries
from tracker.sim.contract import Parameters, PictureModel
from tracker.sim.inputs import TrackerError
from tracker.sim.registry import DRAWN
from tracker.store.database import Store
from tracker.store.runs import find_run
from tracker.workspace import PathLike, Workspace


@dataclass(frozen=True)
class Replay(Result):
    run_id: int
    file: str
    steps: int
    frames: int

    describe = summaries.replay


def replay(
    run: int | str, *, out: PathLike | None = None, frames: int = 200, workspace: PathLike | None = None
) -> Replay:
    """Animate a stored run as a GIF. `run` is a `run_id` from the view `runs`."""
    text = str(run).strip().replace(",", "")  # tables print ids with commas
    if not (text.isdecimal() and len(text) < 20 and int(text) < 2**63):
        raise TrackerError(
            f"{run!r} is not a run's id. Give all the digits of a run_id from the view `runs`."
        )
    run_id, frames = int(text), whole_number("frames", frames, 2, MAX_FRAMES)
    path = check_target(out or f"run-{run_id}.gif", ".gif")
    with Store(Workspace(workspace).store).reading() as transaction:
        found = find_run(transaction, run_id)
    if found is None:
        raise TrackerError(
            f'No stored run has the id {run_id}. See: tracker sql "SELECT run_id, steps FROM runs"'
        )

    # Only by name: a workspace never causes code to be loaded.
    model, parameters = DRAWN.get(found["model"]), json.loads(found["parameters"])
    if model is None:
        raise TrackerError(f"That is a run of {found['model']}. Only {', '.join(DRAWN)} can be drawn.")
    if model.version != found["version"]:
        raise TrackerError(
            f"Version {found['version']} of {model.name} made that run, and this is {model.version}."
        )
    with whole_file(path) as draft:
        if isinstance(model, PictureModel):
            count = _show_pictures(model, parameters, found, frames, draft)
        else:
            with StateSession(
                "replay", workspace, model.name, parameters=parameters, progress=False
            ) as session:
                count = _animate(session, found, frames, draft)
    return Replay(run_id, str(path), found["steps"], count)


def _show_pictures(
    model: PictureModel, parameters: Parameters, run: dict[str, Any], most: int, path: Path
) -> int:
    from PIL import Image

    pictures = model.pictures(parameters, run["run_id"])
    if model.measure(parameters, pictures).tolist() != [value for _, value in run["outputs"]]:
        raise TrackerError(f"Run {run['run_id']} ended differently on replay. Use the machine that made it.")
    first, *rest = map(Image.fromarray, pictures[-most:])
    first.save(path, "GIF", save_all=True, append_images=rest, duration=100, loop=0)
    return 1 + len(rest)


def _animate(session: StateSession, run: dict[str, Any], most: int, path: Path) -> int:
    case = Cases.of(session.world, np.array([run["start"]]))
    stream, replicate = Stream(run["seed"], run["purpose"]), np.array([run["replicate"]])
    steps = np.append(np.arange(0, run["steps"], -(-max(run["steps"], 1) // (most - 1))), run["steps"])
    [states] = session.runner.states_at(session.model, case, stream, replicate, steps[None])

    from tracker.showing.animation import write_gif

    ending = "chose the best site" if dict(run["outputs"])["success"] else "chose a worse site"
    scene = session.model.scene(session.world.parameters, states)
    write_gif(scene, steps, ending if run["status"] == "done" else "timed out", path)
    return len(steps)
