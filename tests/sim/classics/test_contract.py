"""What every classic model owes the runner."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

from tracker.sim.classics import CLASSICS
from tracker.sim.contract import Batch, Status
from tracker.sim.inputs import TrackerError

each_model = pytest.mark.parametrize("model", CLASSICS, ids=lambda model: model.name)

# The outputs of seed 0, two fifths of the way along each range. If they change, so must the version.
PINNED = {
    ("fire", "1"): [0.1048899756],
    ("schelling", "1"): [182.0],
    ("turbulence", "1"): [0.4034079602],
    ("eum", "1"): [0.5103713988, 0.5104171162],
    ("aids", "1"): [234.1244477, 57.9904271],
    ("flocking", "1"): [67001.04545, 3495.977364],
    ("civil_violence", "1"): [93.72727273, 1.909090909, 412.3636364],
    ("sine", "1"): [0.6938926261],
    ("arm", "1"): [0.09549150281, -0.8816778784],
}

# The ends of what each model allows, beyond its default ranges.
EXTREMES = {
    "fire": {"size": (1, 2), "neighbours": (4, 8)},
    "schelling": {"size": (3,), "like_neighbours": (0, 8), "like_share": (None, 0, 1)},
    "turbulence": {"size": (3,), "roughness": (0, 1)},
    "aids": {
        "people": (1, 20),
        "infected": (0, 1),
        "size": (2,),
        "test_frequency": (0, 52),
        "commitment": (0, 10_000),
        "coupling_tendency": (0, 10),
    },
    "flocking": {
        **dict.fromkeys(["align", "cohere", "separate"], (0, 180)),
        **dict.fromkeys(["vision", "min_separation"], (0, 1000)),
        "birds": (1, 9),
        "size": (5,),
    },
    "civil_violence": {"size": (3, 9), "max_jail_term": (0, 100_000), "round_ratio": (False, True)},
    "sine": {"x": (-1e6, 1e6)},
    "arm": {"a": (-1e6, 1e6), "b": (-1e6, 1e6)},
}


def along(model, part):
    return {name: low + part * (high - low) for name, (low, high) in model.ranges.items()}


def batch(parameters, case, seeds):
    return Batch(
        parameters, np.empty((len(parameters), 0)), np.array(case, np.int64), np.array(seeds, np.int64)
    )


@each_model
def test_results_change_only_with_the_version(model, mean):
    assert mean(model.name, **along(model, 0.4)) == pytest.approx(PINNED[model.name, model.version], rel=1e-8)


@each_model
def test_a_run_depends_on_nothing_else_in_its_batch_or_on_other_threads(model):
    short = {"steps": 30} if model.steps_parameter else {}
    cases = [model.resolve(along(model, part) | short) for part in (0.3, 0.45, 0.6)]
    case, seeds = [0, 0, 1, 2], [5, 2**63 - 1, -7, 5]
    together = model.run(batch(cases, case, seeds))
    with ThreadPoolExecutor(4) as pool:
        alone = list(
            pool.map(lambda run: model.run(batch([cases[case[run]]], [0], [seeds[run]])), [3, 2, 1, 0])
        )
    assert together.outputs.tolist() == [each.outputs[0].tolist() for each in reversed(alone)]
    assert together.steps.tolist() == [each.steps[0] for each in reversed(alone)]
    deterministic = model.name in ("eum", "sine", "arm")
    assert len(np.unique(together.outputs, axis=0)) == (3 if deterministic else 4)


@each_model
def test_corners_give_finite_outputs(model):
    ends = {**model.ranges, **EXTREMES.get(model.name, {})} | (
        {"steps": (1, 30)} if model.steps_parameter else {}
    )
    cases = [model.resolve(dict(zip(ends, values, strict=True))) for values in product(*ends.values())]
    done = model.run(batch(cases, range(len(cases)), range(len(cases))))
    assert done.outputs.shape == (len(cases), len(model.outputs))
    assert np.isfinite(done.outputs).all()
    assert (done.status == Status.DONE).all()


@pytest.mark.parametrize(
    ("name", "given", "steps", "outputs"),
    [
        ("fire", {"density": 0}, 0, [0]),
        ("fire", {"density": 1}, 100, [1]),
        ("schelling", {"density": 0}, 1010, [0]),
        ("schelling", {"density": 1, "minority": 1}, 1010, [400]),
        ("turbulence", {"roughness": 1}, 200, [1]),
        ("aids", {"infected": 0}, 0, [300, 0]),
        ("aids", {"coupling_tendency": 0, "infected": 300, "test_frequency": 0, "steps": 1}, 1, [0, 0]),
        ("civil_violence", {"citizen_density": 0, "cop_density": 1}, 1010, [0, 0, 0]),
    ],
)
def test_corners_with_known_answers(results, name, given, steps, outputs):
    done = results(name, **given)
    assert (done.steps[0], list(done.outputs[0])) == (steps, outputs)


@each_model
def test_resolved_parameters_are_canonical(model):
    assert model.resolve(json.loads(json.dumps(model.defaults))) == model.defaults
    typed = {name.upper(): str(value) for name, value in model.defaults.items() if value is not None}
    assert model.resolve(typed) == model.defaults
    assert model.steps_parameter == ("steps" if "steps" in model.defaults else None)


def test_an_overridden_parameter_does_not_tell_cases_apart(models):
    resolve = models["schelling"].resolve
    by_share = resolve({"like_share": 0.3})
    assert resolve({"like_share": 0.3, "like_neighbours": 2}) == by_share == resolve(by_share)


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("fire", {"density": 60}, "density cannot be 60"),
        ("fire", {"densty": 0.5}, "Did you mean density"),
        ("fire", {"neighbours": "6"}, "must be 4 or 8"),
        ("fire", {"size": 10**6}, "size cannot be"),
        ("schelling", {"like_neighbours": 9}, "like_neighbours cannot be 9"),
        ("schelling", {"like_neighbours": None}, "Give one"),
        ("schelling", {"size": 500, "steps": 10**6}, "past the limit"),
        ("turbulence", {"size": 10_000, "steps": 10_000}, "past the limit"),
        ("eum", {"steps": 0}, "steps cannot be 0"),
        ("aids", {"people": 5}, "Lower infected"),
        ("aids", {"people": 100_000, "steps": 10**6}, "past the limit"),
        ("flocking", {"align": -1}, "align cannot be -1"),
        ("flocking", {"birds": 4000, "steps": 10**5}, "past the limit"),
        ("civil_violence", {"citizen_density": 0.7, "cop_density": 0.4}, "more than 1"),
        ("civil_violence", {"vision": 20}, "below half the size"),
        ("civil_violence", {"size": 500, "vision": 50, "steps": 1}, "past the limit"),
        ("civil_violence", {"size": 500, "steps": 10**6}, "past the limit"),
        ("sine", {"x": "nan"}, "x cannot be"),
        ("arm", {"a": 1e308, "b": 1e308}, "a cannot be"),
    ],
)
def test_bad_parameters(models, name, given, message):
    with pytest.raises(TrackerError, match=message):
        models[name].resolve(given)


def test_listing_the_models_loads_no_compiler():
    code = (
        "import sys; from tracker.sim.classics import CLASSICS; [model.defaults for model in CLASSICS]; "
        "print(sorted({'numba', 'cv2'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
