import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from tracker.cases import Cases, Stream, World, identify
from tracker.sim.registry import find_model

MODEL = find_model("Hub-Swarm")


def world(**given):
    return World(MODEL, MODEL.resolve(given))


def test_ids_never_change():
    """Stored runs are found by these."""
    origin = Cases.of(world(), MODEL.default_start(world().parameters)[None])
    assert (world().id, int(origin.ids[0]), Stream(0, "train").id) == (
        3918727087350045400,
        3133657482351102625,
        1009246663910801201,
    )


def test_identity_ignores_key_order_and_number_type():
    assert identify({"a": 1, "b": [2.0, -0.0]}) == identify({"b": (2, 0), "a": 1.0})
    assert identify({"a": 1}) != identify({"a": 1.5})


@pytest.mark.parametrize(
    "given",
    [
        {"agents": "10"},
        {"agents": 10.0},
        {"agents": np.int64(10)},
        {"Site-Distance": 150},
        {"give_up": "Paper"},
        {"site_qualities": "0.913, 0.196,0.388,.693"},
        {"site_qualities": np.array([0.913, 0.196, 0.388, 0.693])},
    ],
)
def test_the_defaults_spelt_out_are_the_default_world(given):
    assert world(**given).id == world().id


def test_positions_override_the_distance():
    flat = world(site_qualities=[1, 0.5], site_positions="100,0,0,90", site_distance=70)
    assert flat.id == world(site_qualities=[1, 0.5], site_positions=[[100, 0], [0, 90]]).id
    assert flat.id == world(site_qualities=[1, 0.5], site_positions=np.array([[100, 0], [0, 90]])).id
    assert str(flat) == "site_qualities=[1,0.5] site_positions=[[100,0],[0,90]]"


def test_every_parameter_tells_worlds_apart():
    numbers = {name: value for name, value in world().parameters.items() if isinstance(value, int | float)}
    changed = [world(**{name: value / 2}) for name, value in numbers.items()]
    changed += [world(give_up="authors"), world(site_qualities=[1]), world()]
    assert len({each.id for each in changed}) == len(changed) == 14


LEAVES = st.integers(-(2**40), 2**40) | st.floats(-1e6, 1e6) | st.text(max_size=4) | st.none()
CONTENTS = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=8,
)


def respelt(value, random):
    if isinstance(value, dict):
        return {key: respelt(value[key], random) for key in random.sample(list(value), len(value))}
    if isinstance(value, list):
        return random.choice([list, tuple])(respelt(each, random) for each in value)
    return float(value) if isinstance(value, int) else value


@hypothesis.given(CONTENTS, CONTENTS, st.randoms())
def test_an_id_follows_content_and_not_its_spelling(one, other, random):
    assert identify(one) == identify(respelt(one, random))
    assert (identify(one) == identify(other)) == (one == other)


@hypothesis.given(st.integers(2, 40), st.floats(0.01, 1), st.integers(0, 2**32 - 1), st.data())
def test_a_case_is_its_world_and_its_start_alone(agents, chance, seed, data):
    typed, given = (
        world(**{"P-Recruit": repr(chance), "AGENTS": f"{agents}"}),
        world(agents=agents, p_recruit=chance),
    )
    starts = MODEL.random_starts(given.parameters, seed + np.arange(3))
    ids = Cases.of(given, starts).ids
    assert Cases.of(typed, starts[::-1]).ids.tolist() == ids[::-1].tolist()
    assert not set(Cases.of(world(agents=agents, p_recruit=chance / 2), starts).ids) & set(ids)
    starts[0, data.draw(st.integers(0, starts.shape[1] - 1))] += 1e-9
    assert Cases.of(given, starts).ids[0] != ids[0]
